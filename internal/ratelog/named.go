package ratelog

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Two fields that differ by less than this factor say the same.
const sameFigure = 1.05

// record is a line of named fields.
type record struct {
	line   string
	fields []field
	counters
	// problem says why it cannot be read.
	problem string
}

// measure is a field's figure, in seconds or per second.
type measure struct {
	field
	last figure
	// soFar is the mean over the steps so far, if the line has one.
	soFar *figure
}

func (m *measure) best() figure { return *cmp.Or(m.soFar, &m.last) }

// readFields reads any line that has a rate or a step time under a usual name. It reports whether there is one.
func readFields(line string, c *memory) (e entry, found bool) {
	text, stamp := cutStamp(line)
	r := record{line: line, fields: c.fields(text)}
	r.counters = countersOf(r.fields)
	r.tellDataFromStep()
	e = entry{
		traits: traits{program: "named fields", source: fromFields},
		point:  point{stream: cmp.Or(r.rank, launcherRank(line)), epoch: r.epoch, step: r.step, stamp: stamp},
	}
	used := r.read(&e, c)
	if used == nil {
		return entry{}, false
	}
	if used.perOther {
		r.refuse("gives the rate of one worker or node, and not how many there are; print the total, or pick that out with --rate-regex")
	}
	e.problem = r.problem
	// A loop of another length, or without a loss, is another loop.
	e.label += "|" + strconv.Itoa(r.length)
	e.hasLoss = hasWord(line, []string{"loss", "lr"})
	e.trains = showsTraining(line)
	e.other = c.isOtherWork(line[:used.start+len(used.name)])
	if e.timed && e.trains {
		e.role = training
	}
	if used.soFar != nil {
		r.makeRunning(&e, c)
	}
	speakDialect(&e, c)
	return e, true
}

// tellDataFromStep is for "BT 0.3 DT 0.1", where DT is the data time. By itself, dt is a step's.
func (r *record) tellDataFromStep() {
	if !slices.ContainsFunc(r.fields, func(f field) bool { return f.quantity == stepTime }) {
		return
	}
	for i, f := range r.fields {
		if f.quantity == unnamedTime && strings.TrimSpace(f.name) == "DT" {
			r.fields[i].quantity = dataTime
		}
	}
}

// read fills in the cost from the fields that tell most, and returns the chief of them.
func (r *record) read(e *entry, c *memory) *measure {
	isWhole := func(f field) bool { return !f.part && (c.loader || !f.ofData && !f.ofCompute) }
	rate := r.pick(imageRate, isWhole)
	data := r.pick(dataTime, func(f field) bool { return !f.part })
	if step := r.pickStep(e, isWhole, data != nil, rate != nil); step != nil {
		e.readTimes(step, data, rate)
		return step
	}
	if rate != nil {
		e.readRate(rate)
		return rate
	}
	if each := r.pick(imageTime, isWhole); each != nil && each.seconds > 0 {
		e.readRate(each)
		e.cost = each.best()
		return each
	}
	if steps := r.pick(stepRate, isWhole); steps != nil {
		e.readRate(steps)
		e.perBatch = true
		return steps
	}
	if speed := r.pick(unitlessRate, isWhole); speed != nil && showsTraining(r.line) {
		e.readRate(speed)
		e.doubt = noRateUnit
		return speed
	}
	return nil
}

// pickStep finds the time of a step, and notes in the entry what else that may be.
func (r *record) pickStep(e *entry, isWhole func(field) bool, hasData, hasRate bool) *measure {
	if step := r.pick(stepTime, isWhole); step != nil {
		if step.mayBeSum {
			e.doubt = bareTime
		}
		return step
	}
	step := r.pick(unnamedTime, isWhole)
	switch {
	case step != nil && (r.hasStep || r.epoch == "") && (hasData || step.soFar != nil || step.mean):
		e.doubt = likelyStep
		return step
	case hasData:
		step = r.pick(computeTime, func(f field) bool { return !f.part })
		e.waitApart = step != nil
		return step
	case step != nil && r.hasStep && !hasRate && !r.has(stepRate) && !r.has(imageTime):
		e.doubt = bareTime
		return step
	}
	return nil
}

func (r *record) has(q quantity) bool {
	return slices.ContainsFunc(r.fields, func(f field) bool { return f.quantity == q })
}

func (e *entry) readRate(rate *measure) {
	e.label = plainWords(rate.name) + "|" + plainWords(rate.unit)
	e.rateRegex = rate.regex()
	e.cost = rate.best().inverse()
	if rate.perGPU {
		e.scope = oneGPU
	}
}

func (e *entry) readTimes(step, data, rate *measure) {
	if rate != nil {
		e.readRate(rate)
		e.images = rate.last.value * step.last.value
	}
	e.label += "|" + plainWords(step.name)
	e.timeRegex = step.regex()
	e.perBatch = true
	e.cost = step.best()
	if step.seconds == 0 {
		e.doubt |= noTimeUnit
	}
	if data == nil {
		return
	}
	e.timed = true
	e.wait = data.last.value
	if step.soFar != nil {
		e.wait = data.best().value
	}
	if rate != nil {
		e.imagesInWait = rate.last.value * data.last.value
	}
}

// pick finds the one field of a quantity. Of several, a total wins over one GPU's share, and a mean joins the latest value.
func (r *record) pick(q quantity, wanted func(field) bool) *measure {
	var found []measure
	for _, f := range r.fields {
		if f.quantity == q && f.length == "" && wanted(f) {
			found = append(found, r.measure(f))
		}
	}
	found = preferNot(found, func(m measure) bool { return m.ofValidation })
	found = preferNot(found, func(m measure) bool { return m.perGPU || m.perOther })
	if len(found) == 0 {
		return nil
	}
	if len(found) == 2 && found[0].mean != found[1].mean {
		if found[0].mean {
			slices.Reverse(found)
		}
		found[0].soFar = &found[1].last
		return &found[0]
	}
	for _, other := range found[1:] {
		if q == dataTime {
			found[0] = slices.MaxFunc(found, func(a, b measure) int { return cmp.Compare(a.last.value, b.last.value) }) // the others are its parts
		} else if !within(sameFigure, other.last.value, found[0].last.value) {
			r.refuse(twoWays(found[0].option(), other.option()))
		}
	}
	return &found[0]
}

// preferNot leaves out some measures, unless they are all there is.
func preferNot(found []measure, isWorse func(measure) bool) []measure {
	if better := slices.DeleteFunc(slices.Clone(found), isWorse); len(better) > 0 {
		return better
	}
	return found
}

func (r *record) measure(f field) measure {
	unit := 1.0
	if !f.quantity.isRate() {
		unit = cmp.Or(f.seconds, 1)
	}
	m := measure{field: f, last: r.parse(f.number).times(unit)}
	if f.runningMean != "" {
		m.soFar = new(r.parse(f.runningMean).times(unit))
	}
	if f.rival != "" {
		rival := field{meaning: f.meaning, name: f.unit + " ", number: f.rival}
		f.name = ""
		r.refuse(twoWays(f.option(), rival.option()))
	}
	return m
}

func (r *record) parse(number string) figure {
	f, ok := parseFigure(number)
	if !ok {
		r.refuse(brokenNumber(number))
	}
	return f
}

func (r *record) refuse(problem string) { r.problem = cmp.Or(r.problem, problem) }

// makeRunning is for a mean since the epoch began. That of a resumed job covers fewer steps than its counter shows.
func (r *record) makeRunning(e *entry, c *memory) {
	if !r.hasStep {
		return
	}
	c.countsFromZero = c.countsFromZero || r.step == 0 || strings.Contains(r.line, "Prec@")
	if c.countsFromZero {
		e.step++
	}
	e.point = e.running()
	if r.epoch == "" || r.length == 0 {
		c.sinceStart.limit(e)
	}
}

var spaces = regexp.MustCompile(`\s+`)

// regex picks the field's number out of lines like its own, with %s for the name of the group.
func (f field) regex() string {
	quote := func(text string) string {
		return strings.ReplaceAll(spaces.ReplaceAllLiteralString(regexp.QuoteMeta(text), `\s*`), "%", "%%")
	}
	name := quote(strings.TrimLeft(f.name, " )"))
	unit := strings.TrimSpace(f.unit)
	if secondsIn(unit) > 0 {
		return name + `(?P<%s>[\d.,]+ ?` + unit + `)`
	}
	if f.runningMean != "" && name != "" {
		unit = ""
	}
	if unit != "" {
		unit = `\s*` + quote(unit)
	}
	return name + `(?P<%s>[\d.,]*\d)` + unit
}

// option is the reading in which this field is the line's figure.
func (f field) option() option {
	group := "time"
	switch f.quantity {
	case imageRate, unitlessRate:
		group = "rate"
	case stepRate:
		group = "batches"
	case imageTime:
		group = "image_time"
	default:
		if f.seconds == 1e-3 && secondsIn(strings.TrimSpace(f.unit)) == 0 {
			group = "time_ms"
		}
	}
	return option{fmt.Sprintf("%q", strings.TrimSpace(f.name+f.number+f.unit)), f.regex(), group}
}
