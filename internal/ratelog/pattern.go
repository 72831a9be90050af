package ratelog

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
)

// costGroups are the names of the groups that give a rate.
var costGroups = []string{"rate", "gpu_rate", "batches", "time", "time_ms", "image_time", "span"}

// CompilePattern checks a user's regular expression.
func CompilePattern(text string) (*regexp.Regexp, error) {
	p, err := regexp.Compile(text)
	if err != nil {
		return nil, fmt.Errorf("%w; the syntax is Go's, which has no look-around", err)
	}
	names := p.SubexpNames()
	named := func(name string) bool { return slices.Contains(names, name) }
	switch {
	case named("data") && !named("time"):
		return nil, errors.New("a group named data needs one named time, for the seconds of the whole step")
	case !slices.ContainsFunc(costGroups, named) && (len(names) < 2 || names[1] != ""):
		return nil, errors.New(`put a group around the images/sec, as in 'fps=([\d.]+)', or name a group rate, batches or time`)
	}
	return p, nil
}

func usersShape(pattern *regexp.Regexp) *shape {
	return &shape{traits: traits{program: "--rate-regex", source: fromUser, scope: allGPUs}, pattern: pattern, read: readUsersGroups}
}

func readUsersGroups(m *match, c *memory, e *entry) {
	e.other = c.isOtherWork(m.before)
	if !m.has("span") {
		readGroups(m, c, e)
		return
	}
	// The line's own counter says how many steps the span holds.
	at := countersOf(c.fields(c.line))
	e.perBatch = true
	e.epoch = at.epoch
	e.step = at.step
	if steps := at.step - c.spanStep; steps > 0 && c.spanStep > 0 {
		e.cost = m.seconds("span").times(1 / float64(steps))
	}
	c.spanStep = at.step
}

// readGroups is for a pattern whose groups say what they hold.
func readGroups(m *match, _ *memory, e *entry) {
	switch {
	case m.has("rate"):
		e.cost = m.figure("rate").inverse()
	case m.has("gpu_rate"):
		e.cost = m.figure("gpu_rate").inverse()
		e.scope = oneGPU
	case m.has("image_time"):
		e.cost = m.seconds("image_time")
	case m.has("batches"):
		e.cost = m.figure("batches").inverse()
		e.perBatch = true
	case m.has("time"):
		e.cost = m.seconds("time")
		e.perBatch = true
	case m.has("time_ms"):
		e.cost = m.figure("time_ms").times(1e-3)
		e.perBatch = true
	case m.pattern.SubexpNames()[1] == "":
		e.cost = m.parse(m.groups[1]).inverse()
	}
	e.timed = m.has("data") && m.has("time")
	if e.timed {
		e.wait = e.cost.value * m.seconds("data").value / m.seconds("time").value
	}
}
