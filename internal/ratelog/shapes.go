package ratelog

import (
	"regexp"
	"strings"
)

// shape is one program's way of printing its rate.
type shape struct {
	name string
	// hint, or one of several with | between, is in every such line. It is far cheaper to look for than the pattern.
	hint    string
	pattern *regexp.Regexp
	// read gives the zero point for a line to skip.
	read func(m *match, p *Parser) point
	role role
	// addUp is set if the streams are parts of one job. Otherwise the longest is taken.
	addUp bool
	// perRank is set if the images are those of one process of several.
	perRank bool
	// general is set if nothing in the pattern tells training from validation.
	general bool
}

type role int

const (
	training role = iota
	loading
	either
)

var countField, numberField = regexp.MustCompile(`#\{([a-z]+)\}`), regexp.MustCompile(`\{([a-z]+)\}`)

// pattern expands {name} to a group that takes a number, well formed or not, and #{name} to one that takes a count.
func pattern(text string) *regexp.Regexp {
	text = countField.ReplaceAllString(text, `\s*(?P<$1>\d+)`)
	return regexp.MustCompile(numberField.ReplaceAllString(text, `\s*(?P<$1>\.?\d[\d.,]*?(?:[eE][+-]?\d+)?)`))
}

const (
	node       = `(?:Node\[(?P<stream>\d+)\].*?)?`
	mxnetSpeed = `Batch ?\[(?:\d+-)?#{step}\]\s+Speed:{rate} samples/sec`
	// ended follows a number that has no unit.
	ended      = `,?(?:\s|$)`
	labShare   = `(?:.*\[#{mine}/#{all}\])?`
	imageUnit  = `(?i:(?:images?|imgs?|samples|examples) ?(?:/| per ) ?s(?:ec(?:ond)?)?)\b`
	barCounter = `#{step}(?:/#{total}|it|batch)`
	barRate    = `(?:{batches} ?(?:it|batch(?:es)?|steps?)/s|{time} ?s/(?:it|batch|step)|{rate} ?` + imageUnit + `)`
)

// shapes are in the order in which a line is tried. In a log with several, a framework's own
// lines win over a general shape, and then the earlier shape does.
var shapes = []*shape{
	{
		name: "MXNet's Speedometer", hint: "Speed:", addUp: true, read: readWindow,
		pattern: pattern(node + `(?:Epoch|Iter)\[(?P<epoch>\d+)\] ` + mxnetSpeed),
	},
	{name: "MXNet's --test-io", hint: "Speed:", role: loading, addUp: true, read: readWindow, pattern: pattern(node + mxnetSpeed)},
	{name: "gluon-cv", hint: "] speed:", read: readGluonEpoch, pattern: pattern(`\[Epoch \d+\] speed:{rate} samples/sec`)},
	{
		name: "MatConvNet", hint: "data/s", read: readLabWindow,
		pattern: pattern(`train(?:ing)?: epoch#{epoch}: batch#{step}/.*\({rate} data/s\)`),
	},
	{
		name: "MatConvNet beta14 to 16", hint: " Hz", addUp: true, read: readOneLab,
		pattern: pattern(`train(?:ing)?: epoch#{epoch}: batch#{step}/\s*\d+:{rate} Hz` + labShare),
	},
	{
		name: "MatConvNet", hint: " Hz", read: readLabMean,
		pattern: pattern(`train(?:ing)?: epoch#{epoch}:#{step}/\s*\d+:{rate}(?P<last> \([^)]*\))? Hz`),
	},
	{
		name: "timm", hint: "Train:", read: readTimm,
		pattern: pattern(`Train:#{epoch} \[#{step}/.*Time:[^(]*\({time}s,{rate}/s\).*Data:[^(]*\({data}\)`),
	},
	{
		name: "torchvision's references", hint: "img/s:", perRank: true, read: readTorchvision,
		pattern: pattern(`Epoch: \[#{epoch}\]\s+\[#{step}/.*img/s:{rate}\s.*\btime:{time}\s+data:{data}` + ended),
	},
	{
		name: "torchvision's references", hint: "eta:", read: readStepTimes,
		pattern: pattern(`Epoch: \[#{epoch}\]\s+\[#{step}/.*\btime:{time}\s+data:{data}` + ended),
	},
	{
		name: "pytorch/examples", hint: "Data", read: readExamples,
		pattern: pattern(`Epoch: \[#{epoch}\]\[#{step}/\s*\d+\]\s+Time[^(]*\({time}\)\s+Data[^(]*\({data}\)(?:.*(?P<old>Prec@))?`),
	},
	{
		name: "mmengine", hint: "data_time:", read: readStepTimes,
		pattern: pattern(`(?:Epoch|Iter)(?:\(train\))?\s+(?:\[#{epoch}\])?\[#{step}/.*\btime:{time},?\s+data_time:{data}` + ended),
	},
	{
		name: "detectron2", hint: "data_time:", read: readDetectron,
		pattern: pattern(`\biter:#{step}\s.*\btime:{time}\s.*\bdata_time:{data}` + ended),
	},
	{
		name: "Keras", hint: "s/step", read: readKeras,
		pattern: pattern(`^#{step}/(?:#{total}|Unknown) [^\d|]*(?P<left>[\d:]+)s? (?:- )?(?:\d+s/epoch - )?{time}(?P<unit>s|ms|us)/step(?P<val>.* val_)?`),
	},
	{
		name: "Ultralytics", hint: "%", read: readBar,
		pattern: pattern(`^#{epoch}/\d+\s+[\d.]+G\s.*?\d% \D*` + barCounter + ` ` + barRate + ` (?P<elapsed>[\d:.]+)`),
	},
	{
		name: "a progress bar", hint: "/s|s/", role: either, general: true, read: readBar,
		pattern: pattern(`(?:\d%\|.*\| |^|: )` + barCounter + ` \[(?P<elapsed>[\d:]+)(?:<[^,]*)?,` + barRate),
	},
	{
		name: "plain rates", hint: "/s|/S|/ | per | Per | PER ", role: either, general: true, read: readWindow,
		pattern: regexp.MustCompile(imageUnit + `\s*[:=]\s*(?P<rate>` + looseNumber + `)(?:[,;]?(?:\s|$)|[)\]])|` +
			`(?:(?:^|[:=])\s*(?P<rate>\d{1,3}(?: \d{3})+(?:[.,]\d+)?)|(?:^|[^\pL\d.,_'’+\x{a0}\x{202f}-])(?P<rate>` + looseNumber + `))[\s\x{a0}]*` +
			imageUnit + `(?:$|[^:=\s]|\s+[^:=\s]|\s*[:=]\s*(?:$|[^\d\s]))`),
	},
}

// looseNumber takes digits that are grouped in any way, so that a part of them is never read as the whole.
const looseNumber = `\.?\d(?:[\d.,_'’\x{a0}\x{202f}]*\d)?(?:[eE][+-]?\d+)?`

func (s *shape) hinted(line string) bool {
	for hint := range strings.SplitSeq(s.hint, "|") {
		if strings.Contains(line, hint) {
			return true
		}
	}
	return false
}

// find also returns the text before the first figure.
func (s *shape) find(line string) (m *match, before string) {
	if !s.hinted(line) {
		return nil, ""
	}
	at := s.pattern.FindStringSubmatchIndex(line)
	if at == nil {
		return nil, ""
	}
	m = &match{pattern: s.pattern, groups: make([]string, len(at)/2)}
	first := at[1]
	for i := range m.groups {
		if at[2*i] >= 0 {
			if m.groups[i] = line[at[2*i]:at[2*i+1]]; i > 0 {
				first = min(first, at[2*i])
			}
		}
	}
	return m, line[:first]
}
