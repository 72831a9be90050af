package ratelog

import (
	"cmp"
	"regexp"
	"strings"
)

const (
	barCounter = `#{step}(?:/(?:#{total}|\?|--)| ?[a-z]+)`
	barRate    = `(?:{batches} ?(?:it|iter|batch(?:es)?|steps?)/s|{time} ?s/(?:it|iter|batch|step)|` +
		`{rate} ?(?i:` + imageWords + `)/s|{each} ?s/(?i:` + imageWords + `))`
)

var (
	tqdmBar = &shape{
		traits: traits{program: "a progress bar", source: fromBar}, hint: "/s|s/", read: readTitledBar,
		pattern: pattern(`(?:\||^|:|\d%)` + barCounter + ` \[(?P<elapsed>[\d:]+)(?:<[^,]*)?,` + barRate),
	}
	richBar = &shape{
		traits: traits{program: "Lightning's rich bar", source: fromBar}, hint: "•", read: readTitledBar,
		pattern: pattern(`[━╸╺] ` + barCounter + ` (?P<elapsed>[\d:]+) • \S+` + barRate),
	}
	ultralyticsBar = &shape{
		traits: trainer("Ultralytics", allGPUs), hint: "%", read: readBar,
		pattern: pattern(`^#{epoch}/\d+\s+[\d.]+G\s.*?\d% \D*` + barCounter + ` ` + barRate + ` (?P<elapsed>[\d:.]+)`),
	}

	barStart = regexp.MustCompile(`\d+%\||\||[━╸╺]`)
	// YOLOv5's bar has no words, and starts with its epoch and its memory.
	titleEpoch   = regexp.MustCompile(`(?i)epoch\D{0,3}(\d+)|^\s*(\d+)/\d+\s+[\d.]+G\s`)
	titleFigures = regexp.MustCompile(`(?i)[-+]?\d[\d.,]*(e[-+]?\d+)?|\bnan\b|\s`)
	countsEpochs = regexp.MustCompile(`(?i)^\W*((total|train(ing)?) )?epochs?\W*$`)
)

// readTitledBar is for the bars that a program may draw for any work.
func readTitledBar(m *match, c *memory, e *entry) {
	title := m.before
	if at := barStart.FindStringIndex(title); at != nil {
		title = title[:at[0]]
	}
	e.label = titleFigures.ReplaceAllString(title, "") + m.text("total")
	readBar(m, c, e)
	if epoch := titleEpoch.FindStringSubmatch(title); epoch != nil {
		e.epoch = cmp.Or(epoch[1], epoch[2])
	}
	e.trains = e.epoch != "" || showsTraining(title+m.after)
	e.other = c.isOtherWork(title) || c.isOtherTitle(strings.TrimSpace(title)) || countsEpochs.MatchString(title)
}

// readBar goes by the bar's clock, since its rate may be smoothed or a mean.
func readBar(m *match, c *memory, e *entry) {
	readGroups(m, c, e)
	if m.has("each") {
		e.cost = m.figure("each")
	}
	e.epoch = m.text("epoch")
	e.step = m.count("step")
	e.length = m.count("total")
	e.total = m.clock("elapsed")
	if e.step == 0 {
		e.point = point{}
		return
	}
	if e.stalled() {
		e.cost = e.total.times(1 / float64(e.step))
	}
	before := c.bar
	c.bar = *e
	// A clock that has just moved on did so within the steps since the line before.
	gap := float64(e.step-before.step) * e.cost.value
	if e.label == before.label && e.total.value > before.total.value && gap > 0 && gap < 2*e.total.slack {
		e.total = figure{e.total.value - e.total.slack + gap/2, gap / 2}
	}
}
