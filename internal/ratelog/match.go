package ratelog

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"
)

// match is what a shape's pattern found in a line.
type match struct {
	pattern *regexp.Regexp
	groups  []string
	// before and after are the line's text on either side of the groups.
	before, after string
	// malformed is a group that should have been a number.
	malformed string
}

func findMatch(pattern *regexp.Regexp, line string) *match {
	at := pattern.FindStringSubmatchIndex(line)
	if at == nil {
		return nil
	}
	m := &match{pattern: pattern, groups: make([]string, len(at)/2), after: line[at[1]:]}
	first := at[1]
	for i := 1; i < len(m.groups); i++ {
		if start := at[2*i]; start >= 0 {
			m.groups[i] = line[start:at[2*i+1]]
			first = min(first, start)
		}
	}
	m.before = line[:first]
	return m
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

// count is zero where the group is absent.
func (m *match) count(name string) int { return parseCount(m.text(name)) }

func (m *match) figure(name string) figure { return m.parse(m.text(name)) }

func (m *match) parse(text string) figure {
	text = strings.TrimSpace(text)
	f, ok := parseFigure(text)
	if !ok && text != "" && text != "inf" && text != "nan" {
		m.malformed = text
	}
	return f
}

// seconds reads a time that may have a unit, such as "250ms".
func (m *match) seconds(name string) figure {
	text := m.text(name)
	number := strings.TrimRightFunc(text, unicode.IsLetter)
	unit := secondsIn(text[len(number):])
	if unit == 0 {
		number = text
	}
	return m.parse(number).times(cmp.Or(unit, 1))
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
