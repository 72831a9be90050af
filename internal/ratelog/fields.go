package ratelog

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// field is a number in a line, with the name before it and the unit after it.
type field struct {
	meaning
	// name and unit are as printed. The name includes what leads to the number, such as ": ".
	name, unit string
	// number is as printed too, as are a mean in brackets behind it and the length in "120/500".
	number, runningMean, length string
	// rival is a number behind the unit, which might be its name just as well.
	rival string
	// mayBeSum is set for a time behind a count, as in "100 iters: 40 s".
	mayBeSum bool
	// start is where the name begins, and end where the field ends.
	start, end int
}

const (
	per          = `(?: ?/ ?| per |_per_)`
	compoundUnit = `(?:(?:` + imageWords + `|` + stepWords + `)` + per + `(?:` + secondWords + `)|(?:` + timeUnits + `)` + per + `(?:` + imageWords + `|` + stepWords + `|kimg)|ips|fps)`
	deviceSuffix = `(?:(?:` + per + `| \(?(?:per|(?:on|for) each)[ -])(?:` + deviceWords + `|` + shareWords + `)\b\)?)?`
	// foreignUnits show that a figure is no time in seconds, and no rate in images.
	foreignUnits = `%|/ ?s\b` + deviceSuffix + `|(?:[kmgt]i?b|min|mins|minutes|h|hrs|hours|days?|tokens|` + imageWords + `)(?:/\w+)?\b`
	// reach bounds a name, and the text that is searched behind a number.
	reach = 64
)

var (
	numberAhead = regexp.MustCompile(`^` + looseNumber)
	clockAhead  = regexp.MustCompile(`^\d+(?::\d\d)+(?:\.\d+)?`)
	groupAhead  = regexp.MustCompile(`^(?: \d{3})+(?:[.,]\d+)?\b`)
	lengthAhead = regexp.MustCompile(`^\s*/\s*(\d[\d,]*\d|\d|\?)`)
	spreadAhead = regexp.MustCompile(`^\s*(?:±|\+/?-)\s*[\d.]+%?`)
	meanAhead   = regexp.MustCompile(`^\s*\(\s*(?:(?:avg|mean):?\s*)?(` + looseNumber + `) ?(` + timeUnits + `)?\)`)
	unitAhead   = regexp.MustCompile(`(?i)^[\s\x{a0}]*(?:[\[(]?(` + compoundUnit + `)\b` + deviceSuffix + `|\[?(?:` + timeUnits + `)\b|` + foreignUnits + `)\]?`)
	// valueAhead follows a unit that is the next field's name, surely so if it has a sign.
	valueAhead    = regexp.MustCompile(`^(?:['"]?\s*([:=])\s*['"]?|\s+)(` + looseNumber + `)`)
	stepsAhead    = regexp.MustCompile(`(?i)^ ?(?:` + stepWords + `)\b`)
	durationAhead = regexp.MustCompile(`^(?:[hms]\d+)+m?s\b`)
	unitAsName    = regexp.MustCompile(`\pL/\pL+ +$`)
	nameStart     = regexp.MustCompile(`^.*(?:[,;|\t{}\[\]:=]|  | - |\bnan\b|\binf\b)`)
)

// fields splits a line at its numbers.
func (c *memory) fields(line string) (fields []field) {
	from := 0
	for at := 0; at < len(line); {
		if !startsNumber(line, at) {
			at++
			continue
		}
		if clock := clockAhead.FindString(ahead(line, at)); clock != "" {
			at += len(clock)
			from = at
			continue
		}
		f := c.field(line, from, at)
		if len(fields) > 0 {
			f.mayBeSum = fields[len(fields)-1].counts(f)
		}
		fields = append(fields, f)
		at = f.end
		from = at
	}
	return fields
}

// counts reports whether a field is a bare number, whose unit the next one has taken for its name.
func (f field) counts(next field) bool {
	return f.quantity == unknown && f.unit == "" && f.length == "" && next.start == f.end && stepsAhead.MatchString(next.name) && parseCount(f.number) > 1
}

// startsNumber is false for the digits in "top1", "Acc@5" and "top-1", and for a negative number.
func startsNumber(line string, at int) bool {
	isDigit := func(i int) bool { return i < len(line) && '0' <= line[i] && line[i] <= '9' }
	if !isDigit(at) && (line[at] != '.' || !isDigit(at+1)) {
		return false
	}
	before, _ := utf8.DecodeLastRuneInString(line[:at])
	isInWord := unicode.IsLetter(before) || unicode.IsDigit(before) || strings.ContainsRune("_@.-", before)
	return !isInWord || strings.HasSuffix(line[:at], "rank")
}

func ahead(line string, at int) string { return line[at:min(len(line), at+reach)] }

// field reads the number at a place, whose name begins no earlier than from.
func (c *memory) field(line string, from, at int) field {
	f := field{start: max(from, at-reach)}
	words := strings.TrimRight(line[f.start:at], " \t\u00a0:=#[(\"'")
	f.start += c.nameStarts.get(words, func(words string) int { return len(nameStart.FindString(words)) })
	f.name = line[f.start:at]
	f.meaning = c.meanings.get(f.name, meaningOf)
	f.number = numberAhead.FindString(line[at:])
	if len(f.number) <= 3 && !f.quantity.isCounter() && f.quantity != metric && !strings.Contains(f.number, ".") {
		f.number += groupAhead.FindString(ahead(line, at+len(f.number))) // "1 234" is never read as 1, or as 234
	}
	f.end = at + len(f.number)
	if m := f.take(line, lengthAhead); m != nil {
		f.length = m[1]
		return f
	}
	f.take(line, spreadAhead)
	c.takeUnit(&f, line)
	f.take(line, spreadAhead)
	if m := f.take(line, meanAhead); m != nil {
		f.runningMean = m[1]
		if f.unit == "" {
			c.takeUnit(&f, line)
		}
	}
	return f
}

// take makes what follows a part of the field, if it matches.
func (f *field) take(line string, pattern *regexp.Regexp) []string {
	m := pattern.FindStringSubmatch(ahead(line, f.end))
	if m != nil {
		f.end += len(m[0])
	}
	return m
}

func (c *memory) takeUnit(f *field, line string) {
	unit := c.units.get(zeroed(ahead(line, f.end)), unitAhead.FindStringSubmatch)
	if unit == nil {
		if !f.takeDuration(line) {
			f.takeLetters(line)
		}
		return
	}
	behind := f.end + len(unit[0])
	isApart := unicode.IsSpace(rune(unit[0][0]))
	isCompound := unit[1] != ""
	value := valueAhead.FindStringSubmatch(ahead(line, behind))
	switch {
	case !isApart:
	case value != nil && (value[1] != "" || isCompound && f.ownsNumber()):
		return // the unit is the name of the next field
	case isCompound && f.quantity.isCounter() && !strings.ContainsAny(f.name+f.number, ":."):
		return // "step 10 img/s" has lost its rate
	case value != nil && isCompound && f.quantity != unitlessRate && standsAlone(ahead(line, behind+len(value[0]))):
		f.rival = value[2]
	}
	f.unit = unit[0]
	f.end = behind
	f.meaning = f.withUnit(c.meanings.get(f.unit, meaningOf))
}

// takeDuration is for a time such as "1s234ms".
func (f *field) takeDuration(line string) bool {
	rest := durationAhead.FindString(ahead(line, f.end))
	duration, err := time.ParseDuration(f.number + rest)
	if rest == "" || err != nil {
		return false
	}
	f.end += len(rest)
	f.number = strconv.FormatInt(duration.Milliseconds(), 10)
	f.unit = "ms"
	f.meaning = f.withUnit(meaning{seconds: secondsIn(f.unit)})
	return true
}

// takeLetters is for a number such as "1.2k", which must not pass for 1.2.
func (f *field) takeLetters(line string) {
	rest := line[f.end:]
	letters := len(rest) - len(strings.TrimLeftFunc(rest, unicode.IsLetter))
	if letters == 0 {
		return
	}
	f.number += rest[:letters]
	f.end += letters
	if !f.quantity.isRate() {
		f.quantity = unknown
	}
}

// ownsNumber reports whether the name before a number surely belongs to it.
func (f *field) ownsNumber() bool {
	return f.quantity != unknown && f.quantity != unitlessRate || unitAsName.MatchString(f.name)
}

// standsAlone reports whether what follows a number gives it no meaning of its own.
func standsAlone(rest string) bool {
	return !strings.HasPrefix(rest, ":") && !strings.HasPrefix(rest, "/") && !unitAhead.MatchString(rest)
}

// withUnit joins what a name says to what the unit says.
func (m meaning) withUnit(unit meaning) meaning {
	m.perGPU = m.perGPU || unit.perGPU
	m.perOther = m.perOther || unit.perOther
	m.seconds = cmp.Or(unit.seconds, m.seconds)
	isTime := unit.quantity == stepTime || unit.quantity == unknown && unit.seconds > 0
	switch {
	case isTime && (m.quantity == dataTime || m.quantity == unknown && m.ofData):
		m.quantity = dataTime
	case isTime && (m.quantity == computeTime || m.quantity == unknown && m.ofCompute):
		m.quantity = computeTime
	case isTime && m.quantity == stepCounter:
		m.quantity = stepTime
	case unit.quantity != unknown:
		m.quantity = unit.quantity
	case m.quantity == unitlessRate, unit.seconds == 0 && !m.quantity.isRate():
		m.quantity = unknown
	}
	return m
}
