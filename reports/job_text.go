package reports

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

const (
	columns, barCells, timelineCells = 80, 20, 72
	// Of a longer table, the first and the last rows are shown.
	shownRows       = 8
	stepNameColumns = 33
)

// screen is text for a terminal. The user's words in it cannot drive that.
type screen struct{ strings.Builder }

func (s *screen) line(format string, args ...any) {
	s.WriteString(strings.TrimRight(human.Plain(fmt.Sprintf(format, args...)), " ") + "\n")
}

// wrap breaks a text into lines. The first starts with a prefix, and the others are indented as far.
func (s *screen) wrap(prefix, text string) {
	for line := range strings.Lines(wordwrap.WrapString(human.Plain(text), uint(columns-len(prefix)))) {
		s.line("%s%s", prefix, strings.TrimSuffix(line, "\n"))
		prefix = strings.Repeat(" ", len(prefix))
	}
}

func (s *screen) table(rows [][]string) {
	if rows == nil {
		return
	}
	if len(rows) > shownRows+2 {
		rows = slices.Concat(rows[:1+shownRows/2], [][]string{append([]string{"..."}, make([]string, len(rows[0])-1)...)}, rows[len(rows)-shownRows/2:])
	}
	var table strings.Builder
	_ = writeTable(&table, rows) // a builder cannot fail
	s.line("")
	for line := range strings.Lines(table.String()) {
		s.line("  %s", strings.TrimSuffix(line, "\n"))
	}
}

// jobText is Text for a traced job.
func jobText(w io.Writer, r *result.Result) error {
	s, v := &screen{}, newJobView(r)
	s.wrap("", v.Answer)
	s.wrap("", v.Reason)
	s.line("")
	s.rates(v.Rates)
	if v.TimelineTitle != "" {
		s.line("")
		s.line("%s (█ training, ░ waiting)", v.TimelineTitle)
		s.line("  %s", timelineGlyphs(waitShares(r.Trace, timelineCells)))
		s.wrap("  ", v.TimelineNote)
	}
	s.table(v.Epochs)
	s.table(v.Ranks)
	s.steps(v)
	s.fixes(v)
	if r.ObjectStorage != nil {
		s.line("")
		s.wrap("Object storage: ", "beside the job's own, iobound made "+trafficLine(r.ObjectStorage))
	}
	if len(r.Warnings) > 0 {
		s.line("")
	}
	for _, warning := range r.Warnings[:min(len(r.Warnings), shownWarnings)] {
		s.wrap("Warning: ", warning)
	}
	if r.Guard != nil {
		s.line("")
		_ = GuardText(s, r.Guard) // a builder cannot fail
	}
	_, err := io.WriteString(w, s.String())
	return err
}

// rates gives the machine's limit no bar, as that would dwarf the job's.
func (s *screen) rates(rates []stageRate) {
	longest := 0.0
	for _, one := range rates {
		if one.name != "pipeline" {
			longest = max(longest, one.rate.ImagesPerSec)
		}
	}
	for _, one := range rates {
		rate := human.Number(one.rate.ImagesPerSec)
		if one.name == "pipeline" {
			s.line("  this machine's limit for reading and decoding: %s img/s", rate)
			continue
		}
		filled := int(math.Round(barCells * one.rate.ImagesPerSec / longest))
		s.line("  %-18s %7s img/s  %s%s  %s", one.caption, rate, strings.Repeat("█", filled), strings.Repeat("░", barCells-filled), margin(one.rate))
	}
}

func timelineGlyphs(waits []float64) string {
	glyphs := []rune("█▓▒░")
	var line []rune
	for _, share := range waits {
		at := int(math.Round(share * float64(len(glyphs)-1)))
		line = append(line, glyphs[min(max(at, 0), len(glyphs)-1)])
	}
	return string(line)
}

func (s *screen) steps(v jobView) {
	if v.Steps == nil {
		return
	}
	s.line("")
	s.wrap("", v.LoaderTitle)
	for _, step := range v.Steps {
		name := human.Clip(step.Name, stepNameColumns-len("..."))
		if len([]rune(step.Name)) <= stepNameColumns {
			name = step.Name
		}
		s.line("  %-*s %9s %3.0f%%  %s", stepNameColumns, name, step.Time, 100*step.Share, step.Note)
	}
}

// fixes leaves the lines to type whole, so that they can be pasted.
func (s *screen) fixes(v jobView) {
	if v.Fixes != nil || v.NoGain != "" {
		s.line("")
		s.line("%s", v.FixesTitle)
	}
	for i, fix := range v.Fixes[:min(len(v.Fixes), shownFixes)] {
		s.wrap(fmt.Sprintf("  %d. ", i+1), fix.Setting+": "+fix.Gain)
		for line := range strings.Lines(fix.Code) {
			s.line("       %s", strings.TrimSuffix(line, "\n"))
		}
	}
	if more := len(v.Fixes) - shownFixes; more > 0 {
		s.line("  The full report has %d more.", more)
	}
	s.wrap("  ", v.NoGain)
	s.wrap("  ", v.NotOffered)
	if v.Advice != "" {
		s.line("")
		s.wrap("", v.Advice)
	}
}
