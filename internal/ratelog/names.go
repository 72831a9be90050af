package ratelog

import (
	"regexp"
	"strings"
)

// quantity is what a field measures.
type quantity int

const (
	unknown quantity = iota
	imageRate
	stepRate
	// unitlessRate is a "speed" or a "throughput".
	unitlessRate
	imageTime
	stepTime
	// unnamedTime is only called "time".
	unnamedTime
	dataTime
	// computeTime is a step's time without the wait for data.
	computeTime
	epochCounter
	stepCounter
	rankNumber
	// metric is any other figure that surely has a name, such as a loss.
	metric
)

// meaning is what a field's name, or its unit, says.
type meaning struct {
	quantity quantity
	// seconds is the unit of a time, or zero if that is not said.
	seconds float64
	// perOther is set for the share of a worker or a node, of which there are an unknown number.
	perGPU, perOther bool
	mean             bool
	// part is set for a figure of less than the whole step, such as the loader's rate, or of no usual one, such as the peak.
	part bool
	// ofData and ofCompute say which part.
	ofData, ofCompute bool
	ofValidation      bool
}

const (
	imageWords   = `images?|imgs?|ims?|samples?|examples?|pics|frames`
	stepWords    = `its?|iters?|iterations?|steps?|batch(?:es)?|updates?`
	secondWords  = `s|secs?|seconds?`
	timeUnits    = secondWords + `|ms|msecs?|milliseconds?|us|µs`
	deviceWords  = `gpus?|cards?|devices?|ranks?|replicas?|process`
	shareWords   = `workers?|nodes?|hosts?|cores?|chips?|threads?`
	timeWords    = `time|cost|t|timing|duration|latency`
	dataWords    = `data|load|loading|loader|dataloader|dataloading|dataload|reader|read|io|fetch|wait|input`
	computeWords = `compute|model|net|network|gpu`
)

// ending matches the last words of a name. Others may stand before them, such as a logger's.
func ending(words string) *regexp.Regexp { return regexp.MustCompile(`(?:^| )(?:` + words + `)$`) }

var (
	camelCase  = regexp.MustCompile(`([a-z])([A-Z])`)
	perUnit    = regexp.MustCompile(`/ ?(` + secondWords + `|` + stepWords + `|` + imageWords + `|` + deviceWords + `|` + shareWords + `|kimg)\b`)
	notLetters = regexp.MustCompile(`[^\pL]+`)

	perDevice = regexp.MustCompile(` (?:(?:per|on each|for each) (?:` + deviceWords + `)|device) `)
	perShare  = regexp.MustCompile(` (?:per|on each|for each) (?:` + shareWords + `) `)
	averaged  = regexp.MustCompile(` (?:avg|average|mean) `)
	filler    = regexp.MustCompile(` (?:train|training|running|curr|current|smoothed|median) `)
	timeUnit  = regexp.MustCompile(`(?: in)? (` + timeUnits + `)$`)
	unitPer   = ending(`(` + timeUnits + `) per \pL+`)
	otherPart = regexp.MustCompile(`(?:^| )(?:last|max|min|peak|best|std|forward|backward|fwd|bwd|optimizer|optim|scheduler|decode|decoding|transform)(?: |$)`)
	dataPart  = regexp.MustCompile(`(?:^| )(?:` + dataWords + `)(?: |$)`)
	modelPart = regexp.MustCompile(`(?:^| )(?:compute|net)(?: |$)`)

	// rateNames are tried before a unit of time is taken off a name's end, and otherNames after.
	rateNames = []name{
		{imageRate, ending(`(?:` + imageWords + `)(?: per)? (?:` + secondWords + `)|ips|fps`)},
		{stepRate, ending(`(?:` + stepWords + `) per (?:` + secondWords + `)`)},
	}
	otherNames = []name{
		{imageTime, ending(`(?:` + timeUnits + `|time) per (?:` + imageWords + `|kimg)`)},
		{dataTime, ending(`(?:` + dataWords + `) (?:` + timeWords + `)|^data(?: wait| load| loading| fetch)?|^dataloading|^(?:time|t|dt) (?:data|load)`)},
		{computeTime, ending(`(?:` + computeWords + `) (?:` + timeWords + `)|^(?:time|t|dt) (?:` + computeWords + `)`)},
		{stepTime, ending(`(?:` + stepWords + `) (?:` + timeWords + `)|(?:` + timeUnits + `|time|cost) per (?:` + stepWords + `)|^bt|btime|batchtime|steptime|^(?:time|t) (?:step|batch|iter)`)},
		{unnamedTime, ending(`^time|^dt`)},
		{unitlessRate, ending(`speed|throughput|^rate`)},
		{epochCounter, ending(`epochs?|ep`)},
		{stepCounter, ending(`(?:` + stepWords + `)(?: id| idx)?`)},
		{rankNumber, ending(`rank`)},
		{metric, ending(`loss|lr|acc|accuracy|err|error|norm|mem|memory|top`)},
	}
)

type name struct {
	quantity quantity
	pattern  *regexp.Regexp
}

// plainWords gives "avg img per s" for "avgImg/s" and "avg_img_per_s".
func plainWords(text string) string {
	text = strings.ToLower(camelCase.ReplaceAllString(text, "$1 $2"))
	text = perUnit.ReplaceAllString(strings.ReplaceAll(text, "_", " "), " per $1")
	return strings.TrimSpace(notLetters.ReplaceAllString(text, " "))
}

// cutOut removes words from the middle or either end of a name.
func cutOut(words string, pattern *regexp.Regexp) (rest string, found bool) {
	padded := " " + words + " "
	rest = pattern.ReplaceAllString(padded, " ")
	return strings.TrimSpace(rest), rest != padded
}

func meaningOf(text string) (m meaning) {
	words := plainWords(text)
	words, m.perGPU = cutOut(words, perDevice)
	words, m.perOther = cutOut(words, perShare)
	words, m.mean = cutOut(words, averaged)
	words, _ = cutOut(words, filler)
	m.part = otherPart.MatchString(words)
	m.ofData = dataPart.MatchString(words)
	m.ofCompute = modelPart.MatchString(words)
	m.ofValidation = validation.MatchString(text)
	if m.quantity = lookUp(rateNames, words); m.quantity != unknown {
		return m
	}
	if unit := timeUnit.FindStringSubmatch(" " + words); unit != nil && !strings.HasSuffix(words, "per "+unit[1]) {
		m.seconds = secondsIn(unit[1])
		words = strings.TrimSpace(strings.TrimSuffix(" "+words, unit[0]))
	} else if unit := unitPer.FindStringSubmatch(words); unit != nil {
		m.seconds = secondsIn(unit[1])
	}
	if strings.HasSuffix(words, "kimg") {
		m.seconds /= 1000
	}
	m.quantity = lookUp(otherNames, words)
	return m
}

func lookUp(names []name, words string) quantity {
	for _, n := range names {
		if n.pattern.MatchString(words) {
			return n.quantity
		}
	}
	return unknown
}

func (q quantity) isRate() bool { return q == imageRate || q == stepRate || q == unitlessRate }

func (q quantity) isCounter() bool { return q == epochCounter || q == stepCounter || q == rankNumber }
