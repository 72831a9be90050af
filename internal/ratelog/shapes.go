package ratelog

import (
	"cmp"
	"math"
	"regexp"
	"strings"
)

// shape is a way of printing a rate that is not one of named fields.
type shape struct {
	traits
	// hint, or one of several with | between, is in every such line. It is far cheaper to look for than the pattern.
	hint    string
	pattern *regexp.Regexp
	// read fills in the entry, and leaves it without a cost to skip the line.
	read func(m *match, c *memory, e *entry)
}

var countField, numberField = regexp.MustCompile(`#\{([a-z]+)\}`), regexp.MustCompile(`\{([a-z]+)\}`)

// pattern expands {name} to a group that takes a number, well formed or not, and #{name} to one that takes a count.
func pattern(text string) *regexp.Regexp {
	text = countField.ReplaceAllString(text, `\s*(?P<$1>\d+)`)
	return regexp.MustCompile(numberField.ReplaceAllString(text, `\s*(?P<$1>\.?\d[\d.,]*?(?:[eE][+-]?\d+)?)`))
}

func trainer(program string, s scope) traits {
	return traits{program: program, source: fromProgram, role: training, scope: s}
}

const (
	node       = `(?:Node\[(?P<stream>\d+)\].*?)?`
	mxnetSpeed = `Batch ?\[(?:\d+-)?#{step}\]\s+Speed:{rate} samples/sec`
	labShare   = `(?:.*\[#{mine}/#{all}\])?`
)

// shapes are in the order in which a line is tried.
var shapes = []*shape{
	{
		traits: trainer("MXNet's Speedometer", oneNode), hint: "Speed:", read: readWindow,
		pattern: pattern(node + `(?:Epoch|Iter)\[(?P<epoch>\d+)\] ` + mxnetSpeed),
	},
	{
		traits: traits{program: "MXNet's --test-io", source: fromProgram, role: loading, scope: oneNode}, hint: "Speed:", read: readWindow,
		pattern: pattern(node + mxnetSpeed),
	},
	{traits: trainer("gluon-cv", allGPUs), hint: "] speed:", read: readGluonEpoch, pattern: pattern(`\[Epoch \d+\] speed:{rate} samples/sec`)},
	{
		traits: trainer("MatConvNet", allGPUs), hint: "data/s", read: readLabWindow,
		pattern: pattern(`train(?:ing)?: epoch#{epoch}: batch#{step}/.*\({rate} data/s\)`),
	},
	{
		traits: trainer("MatConvNet beta14 to 16", oneNode), hint: " Hz", read: readOneLab,
		pattern: pattern(`train(?:ing)?: epoch#{epoch}: batch#{step}/\s*\d+:{rate} Hz` + labShare),
	},
	{
		traits: trainer("MatConvNet", allGPUs), hint: " Hz", read: readLabMean,
		pattern: pattern(`train(?:ing)?: epoch#{epoch}:#{step}/\s*\d+:{rate}(?P<last> \([^)]*\))? Hz`),
	},
	{
		traits: trainer("timm", allGPUs), hint: "Train:", read: readTimm,
		pattern: pattern(`Train:#{epoch} \[#{step}/.*Time:[^(]*\({time}s,{rate}/s\).*Data:[^(]*\({data}\)`),
	},
	{traits: trainer("darknet", allGPUs), hint: "Loaded:", read: readDarknetWait, pattern: pattern(`^\s*Loaded:{data} seconds`)},
	{
		traits: trainer("darknet", allGPUs), hint: " rate,", read: readDarknet,
		pattern: pattern(`^#{step}(?:, [\d.]+)?: .* avg(?: loss)?, \S+ rate,{time} seconds, \d+ images`),
	},
	{traits: trainer("BasicSR", allGPUs), hint: "time (data):", read: readGroups, pattern: pattern(`time \(data\):{time} \({data}\)`)},
	kerasBar, kerasCounter, ultralyticsBar, tqdmBar, richBar,
}

// find gives nil for a line of another shape.
func (s *shape) find(line string) *match {
	for hint := range strings.SplitSeq(s.hint, "|") {
		if strings.Contains(line, hint) {
			return findMatch(s.pattern, line)
		}
	}
	return nil
}

// readWindow is for a rate in images, over the time since the line before.
func readWindow(m *match, _ *memory, e *entry) {
	e.point = point{stream: m.text("stream"), epoch: m.text("epoch"), step: m.count("step"), cost: m.figure("rate").inverse()}
}

func readGluonEpoch(m *match, c *memory, e *entry) {
	readWindow(m, c, e)
	e.source = fromSummary
	e.lastResort = "whole epochs, with their start-up"
}

// Each of MatConvNet's labs prints the rate of all of them.
func readLabWindow(m *match, c *memory, e *entry) {
	readWindow(m, c, e)
	e.stream = c.lab
}

func readLabMean(m *match, c *memory, e *entry) {
	readLabWindow(m, c, e)
	e.point = e.running()
	if m.has("last") && e.step < 4 {
		e.lastResort = "the first three batches, whose mean includes start-up"
	}
}

// readOneLab is for the versions in which a lab prints its own rate. Its share of the batch says how many labs there are.
func readOneLab(m *match, c *memory, e *entry) {
	readLabWindow(m, c, e)
	e.point = e.running()
	mine := m.count("mine")
	if mine == 0 || m.count("all") < mine {
		return
	}
	c.firstLab = cmp.Or(c.firstLab, c.lab)
	e.point = e.times(1 / math.Round(float64(m.count("all"))/float64(mine)))
	if c.lab != c.firstLab {
		e.point = point{}
	}
}

func readTimm(m *match, c *memory, e *entry) {
	readWindow(m, c, e)
	e.step++
	e.timed = true
	e.wait = e.cost.value * m.figure("data").value / m.figure("time").value
	e.point = e.running()
}

// darknet prints the wait for a batch on a line of its own, and then a step's time without it.
func readDarknetWait(m *match, c *memory, _ *entry) { c.darknetWait = new(m.figure("data").value) }

func readDarknet(m *match, c *memory, e *entry) {
	e.point = point{step: m.count("step"), cost: m.figure("time")}
	e.perBatch = true
	if c.darknetWait != nil {
		e.timed = true
		e.waitApart = true
		e.wait = *c.darknetWait
	} else {
		e.lastResort = `steps without their "Loaded:" lines, and so without the wait for data`
	}
}
