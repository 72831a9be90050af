package ratelog

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

// figure is a printed number, and how far rounding may have moved it.
type figure struct{ value, slack float64 }

func (f figure) times(factor float64) figure { return figure{f.value * factor, f.slack * factor} }

func (f figure) inverse() figure { return figure{1 / f.value, f.slack / (f.value * f.value)} }

var wellFormed = regexp.MustCompile(`^(?:\d+|[1-9]\d{0,2}(?:,\d{3})+|)(?:\.(\d*))?(?:[eE]([+-]?\d{1,3}))?$`)

// match is what a shape's pattern found in a line.
type match struct {
	pattern *regexp.Regexp
	groups  []string
	// malformed is a field that should have been a number, such as one with a decimal comma.
	malformed string
}

// text is the first group of that name that is not empty.
func (m *match) text(name string) string {
	for i, group := range m.pattern.SubexpNames() {
		if group == name && m.groups[i] != "" {
			return m.groups[i]
		}
	}
	return ""
}

func (m *match) has(name string) bool { return m.text(name) != "" }

// count is zero where the field is absent.
func (m *match) count(name string) int {
	n, _ := strconv.ParseInt(m.text(name), 10, 32)
	return int(n)
}

func (m *match) figure(name string) figure { return m.parse(m.text(name)) }

func (m *match) parse(text string) figure {
	text = strings.TrimSpace(text)
	parts := wellFormed.FindStringSubmatch(text)
	value, err := strconv.ParseFloat(strings.ReplaceAll(text, ",", ""), 64)
	if parts == nil || err != nil {
		if text != "" && text != "inf" && text != "nan" {
			m.malformed = text
		}
		return figure{value: math.NaN()}
	}
	exponent, _ := strconv.Atoi(parts[2])
	return figure{value, math.Pow10(exponent-len(parts[1])) / 2}
}

// clock reads "1:02:03", "02:03" or "3.5". Whole seconds are cut off, not rounded.
func (m *match) clock(name string) (seconds figure) {
	for field := range strings.SplitSeq(m.text(name), ":") {
		part := m.parse(field)
		seconds = figure{60*seconds.value + part.value, part.slack}
	}
	if seconds.slack == 0.5 {
		seconds.value += 0.5
	}
	return seconds
}
