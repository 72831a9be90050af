// Package ratelog reads images a second from what a training program or a loader prints.
//
// A line becomes an entry, through a shape or as named fields. Entries with the same traits form a series, and
// one series is chosen. Its figures are given their unit and scope, and are joined into windows and trials.
package ratelog

import (
	"regexp"
	"slices"
)

// maxSeries bounds the memory for a log whose lines are all unlike.
const maxSeries = 256

// Options say what kind of log is expected.
type Options struct {
	// Loader is set for a loader's log, and unset for a training job's.
	Loader bool
	// Pattern, if set, is used in place of the known lines. It comes from CompilePattern.
	Pattern *regexp.Regexp
	// OrKnown falls back on the known lines if Pattern finds nothing, as it may be meant for another log.
	OrKnown bool
}

// Parser collects the rates in a log's lines.
type Parser struct {
	options Options
	shapes  []*shape
	memory  memory
	series  []*series

	// Of all lines, some have a rate, and some of those are of other work than training.
	lines, rateLines, otherLines int
	// pauses counts the signs of other work.
	pauses int
	// openBar is the series of the latest rate, if that is a bar's which is not full.
	openBar *series
	// unfinished says why a command's lines may show it faster than it is.
	unfinished string
}

// NewParser returns a parser with no lines.
func NewParser(options Options) *Parser {
	p := &Parser{options: options, memory: memory{loader: options.Loader}}
	if options.Pattern != nil {
		p.shapes = []*shape{usersShape(options.Pattern)}
	}
	if p.readsKnown() {
		p.shapes = append(p.shapes, shapes...)
	}
	return p
}

func (p *Parser) readsKnown() bool { return p.options.Pattern == nil || p.options.OrKnown }

// addLine takes one line, and reports whether it held a new rate.
func (p *Parser) addLine(line string) bool {
	p.lines++
	p.memory.note(line)
	e, found := p.read(line)
	switch {
	case !found:
		p.noteAside(line)
		return false
	case e.cost.value == 0 && e.problem == "":
		return false
	case e.other:
		p.rateLines++
		p.otherLines++
		p.pauses++
		return false
	}
	p.rateLines++
	s := p.seriesOf(e.traits)
	if s == nil {
		return false
	}
	e.line = line
	e.paused = !p.options.Loader && p.pauses > s.pauses
	isNew := s.add(e)
	p.openBar = nil
	if e.source == fromBar && e.step < e.length {
		p.openBar = s
	}
	if e.source == fromBar {
		p.pauses++ // to any other series, a bar is other work
	}
	if isNew || !e.paused {
		s.pauses = p.pauses
	}
	return isNew
}

// noteAside takes a line without a rate. A loss that is printed under a bar shows that the bar is of training.
func (p *Parser) noteAside(line string) {
	if showsPause(line) {
		p.pauses++
	} else if p.openBar != nil && hasWord(line, []string{"loss"}) {
		p.openBar.trains = true
	}
}

func (p *Parser) read(line string) (e entry, found bool) {
	for _, s := range p.shapes {
		if m := s.find(line); m != nil {
			e.traits = s.traits
			s.read(m, &p.memory, &e)
			if m.malformed != "" {
				e.problem = brokenNumber(m.malformed)
			}
			return e, true
		}
	}
	if !p.readsKnown() {
		return e, false
	}
	return readFields(line, &p.memory)
}

func (p *Parser) seriesOf(t traits) *series {
	if i := slices.IndexFunc(p.series, func(s *series) bool { return s.traits == t }); i >= 0 {
		return p.series[i]
	}
	if len(p.series) == maxSeries {
		// Lines that came only once make room, so that they cannot crowd training out.
		p.series = slices.DeleteFunc(p.series, func(s *series) bool { return s.lines <= 1 })
	}
	if len(p.series) == maxSeries {
		return nil
	}
	s := &series{traits: t, streams: map[string][]point{}, pauses: p.pauses}
	p.series = append(p.series, s)
	return s
}
