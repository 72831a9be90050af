package ratelog

import (
	"regexp"
	"strings"
)

// counters say where in training a line is.
type counters struct {
	epoch, rank  string
	step, length int
	hasStep      bool
}

var (
	// A fraction counts steps or epochs if it stands in brackets, alone, or behind the word "train".
	fractionName = regexp.MustCompile(`(?i)\[\s*$|^\W*$|train(ing)?\W*$`)
	mpiRank      = regexp.MustCompile(`^\[\d+,(\d+)\]<std|^\W*(?:GPU|gpu|default) ?(\d+)[\]:]`)
)

func countersOf(fields []field) (at counters) {
	var fractions []field
	for _, f := range fields {
		// "batch 256" may well be a size.
		isSize := f.length == "" && strings.HasSuffix(strings.ToLower(strings.TrimRight(f.name, " :=\"'")), "batch")
		switch {
		case f.quantity == epochCounter && at.epoch == "":
			at.epoch, _, _ = strings.Cut(f.number, ".")
		case f.quantity == rankNumber && at.rank == "":
			at.rank = f.number
		case f.quantity == stepCounter && !at.hasStep && !isSize:
			at.setStep(f)
		case f.length != "" && fractionName.MatchString(f.name):
			fractions = append(fractions, f)
		}
	}
	if at.epoch == "" && (len(fractions) > 1 || len(fractions) == 1 && at.hasStep) && !strings.HasSuffix(fractions[0].name, "(") {
		at.epoch = fractions[0].number
		fractions = fractions[1:]
	}
	if len(fractions) > 0 && !at.hasStep {
		at.setStep(fractions[len(fractions)-1])
	}
	return at
}

func (at *counters) setStep(f field) {
	at.step = parseCount(f.number)
	at.length = parseCount(f.length)
	at.hasStep = true
}

// launcherRank is the rank that mpirun or torchrun put before a line.
func launcherRank(line string) string {
	if m := mpiRank.FindStringSubmatch(line); m != nil {
		return m[1] + m[2]
	}
	return ""
}

var (
	timeOfDay  = regexp.MustCompile(`^(\d\d):(\d\d):(\d\d)(?:[.,](\d+))?`)
	dateBehind = regexp.MustCompile(`(?:(?:\d{2,4}[-/]\d\d(?:[-/]\d{2,4})?|[IWEF]\d{4})[ T,_]+|^\W*)$`)
)

// cutStamp blanks a line's date and time, whose numbers are no fields, and gives its seconds since midnight.
func cutStamp(line string) (rest string, seconds float64) {
	for at := 0; at+len("00:00:00") <= len(line); at++ {
		if line[at+2] != ':' || line[at+5] != ':' {
			continue
		}
		clock := timeOfDay.FindStringSubmatch(ahead(line, at))
		from := max(0, at-reach)
		date := dateBehind.FindStringIndex(line[from:at])
		if clock == nil || date == nil {
			continue
		}
		fraction, _ := parseFigure("0." + clock[4])
		seconds = float64(3600*parseCount(clock[1])+60*parseCount(clock[2])+parseCount(clock[3])) + fraction.value
		start := from + date[0]
		end := at + len(clock[0])
		return line[:start] + strings.Repeat(" ", end-start) + line[end:], seconds
	}
	return line, 0
}
