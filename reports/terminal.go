package reports

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

const (
	defaultColumns, screenLines = 80, 30
	barCells                    = 20
)

// Terminal says how results are printed. The zero value gives plain text of 80 columns.
type Terminal struct {
	Columns int
	Colour  bool
	// Verbose adds every figure and warning, and so takes more than a screen.
	Verbose bool
	// Page is the path of the HTML report, if one was written.
	Page string
}

// Text writes a summary of one screen, which opens with the answer.
func Text(w io.Writer, r *result.Result) error { return Terminal{}.Result(w, r) }

// layout is how much of each part of a summary is shown.
type layout struct {
	fixes, warnings, steps, tableRows int
	timeline, context                 bool
}

var (
	everything = layout{math.MaxInt, math.MaxInt, math.MaxInt, math.MaxInt, true, true}
	// layouts go from the roomiest to the tightest. The first that fits a screen is used.
	layouts = []layout{
		{fixes: 3, warnings: 4, steps: 7, tableRows: 8, timeline: true, context: true},
		{fixes: 3, warnings: 4, steps: 4, tableRows: 4, timeline: true},
		{fixes: 2, warnings: 3, steps: 4, tableRows: 4, timeline: true},
		{fixes: 1, warnings: 3, steps: 3, tableRows: 4, timeline: true},
		{fixes: 1, warnings: 2, steps: 3, tableRows: 2},
		{fixes: 1, warnings: 1, steps: 2},
	}
)

func (t Terminal) newScreen() *screen {
	return &screen{columns: cmp.Or(t.Columns, defaultColumns), colour: t.Colour}
}

// Result writes a result's summary.
func (t Terminal) Result(w io.Writer, r *result.Result) error {
	choices := layouts
	if t.Verbose {
		choices = []layout{everything}
	}
	var s summary
	for _, one := range choices {
		s = summary{screen: t.newScreen(), layout: one, overview: newOverview(r), r: r}
		s.write(t)
		if s.lines() <= screenLines {
			break
		}
	}
	_, err := io.WriteString(w, s.text())
	return err
}

// summary is a result on a screen.
type summary struct {
	*screen
	layout
	overview
	r *result.Result
}

func (s summary) write(t Terminal) {
	s.writeAnswer()
	s.writeRates()
	if s.r.Trace != nil {
		s.writeJob()
	} else if !t.Verbose {
		s.writeContext()
	}
	s.writeFixes()
	if t.Verbose {
		s.writeDetails()
		s.Warnings = s.r.Warnings
	}
	s.writeWarnings()
	if s.r.Guard != nil {
		s.gap()
		s.writeGuard(s.r.Guard, t.Verbose)
	}
	if t.Page != "" {
		s.gap()
		s.line("Full report: %s", t.Page)
	}
}

func (s summary) writeAnswer() {
	as := bold
	if v := s.r.Verdict; v != nil && v.Bound == "gpu" {
		as = green
	} else if v != nil && v.Bound != "unclear" {
		as = red
	}
	s.wrapAs(as, "", s.Answer)
	s.wrap("", s.Reason)
	s.wrap("", s.Caveat)
}

// writeRates draws no bar for a rate that would dwarf the others.
func (s summary) writeRates() {
	limit, _ := scaleOf(s.Rates)
	var longest float64
	var labels, figures, notes int
	for _, one := range s.Rates {
		if one.rate.ImagesPerSec <= limit {
			longest = max(longest, one.rate.ImagesPerSec)
		}
		labels = max(labels, width(one.caption))
		figures = max(figures, width(human.Number(one.rate.ImagesPerSec)))
		notes = max(notes, width(rateNote(one.rate)))
	}
	s.gap()
	for _, one := range s.Rates {
		start := fmt.Sprintf("  %-*s  %*s img/s  ", labels, one.caption, figures, human.Number(one.rate.ImagesPerSec))
		cells := min(barCells, s.columns-width(start)-notes-2)
		switch {
		case cells < 0:
			s.styled(unstyled, start)
		case len(s.Rates) == 1 || cells < barCells/4:
			s.styled(unstyled, start+rateNote(one.rate))
		default:
			s.styled(unstyled, start+barGlyphs(one.rate.ImagesPerSec/longest, cells)+"  "+rateNote(one.rate))
		}
	}
}

// barGlyphs ends in an arrow if the bar is longer than its cells.
func barGlyphs(share float64, cells int) string {
	if share > 1 {
		return strings.Repeat("█", cells-1) + "»"
	}
	filled := 0
	if share > 0 {
		filled = max(1, int(math.Round(share*float64(cells))))
	}
	return strings.Repeat("█", filled) + strings.Repeat("░", cells-filled)
}

// writeContext shows what a user should check: how the data and the logs were read, and what the run cost.
func (s summary) writeContext() {
	r := s.r
	s.gap()
	if s.context && len(r.Dataset.Paths) > 0 {
		s.wrap("Data: ", dataLine(r.Dataset))
	}
	if r.Demand == nil {
		s.wrap("Recipe: ", recipeLine(r.Settings))
	}
	s.wrap("Read as: ", r.Dataset.Understood)
	for _, log := range usedLogs(r) {
		s.line("%s: %s", capitalised(log.name), shortened(strings.TrimSpace(log.Line), s.columns-len(log.name+": ")))
		s.wrap("  read as ", log.ReadAs)
	}
	s.wrap("", slowFirstEpoch(r))
	s.wrap("Object storage: ", trafficLine(r.ObjectStorage))
}

func (s summary) writeFixes() {
	s.gap()
	if s.Fixes != nil || s.NoGain != "" {
		s.styled(bold, s.FixesTitle)
	}
	shown := min(len(s.Fixes), s.fixes)
	for i, fix := range s.Fixes[:shown] {
		s.writeFix(fmt.Sprintf("  %d. ", i+1), fix)
	}
	if more := len(s.Fixes) - shown; more > 0 {
		s.line("  --verbose shows %d more.", more)
	}
	s.wrap("  ", s.NoGain)
	if s.context {
		s.wrap("  ", s.NotOffered)
	}
	s.gap()
	s.wrap("", s.Advice)
	if s.NextCommand != "" {
		s.gap()
		s.wrap("", s.NextStep)
		s.code("  ", s.NextCommand)
	}
}

// writeFix never breaks the figures of a gain apart to fill a line.
func (s summary) writeFix(number string, fix fixView) {
	indent := strings.Repeat(" ", len(number))
	if whole := number + fix.Setting + ": " + fix.Gain; width(whole) <= s.columns {
		s.styled(unstyled, whole)
	} else {
		s.wrap(number, fix.Setting+":")
		s.wrap(indent, fix.Gain)
	}
	s.code(indent+"  ", fix.Code)
}

func (s summary) writeWarnings() {
	s.gap()
	shown := min(len(s.Warnings), s.warnings)
	for _, warning := range s.Warnings[:shown] {
		s.wrapAs(yellow, "Warning: ", warning)
	}
	if more := len(s.Warnings) - shown; more > 0 {
		s.styled(yellow, "--verbose shows "+human.Count(more, "more warning")+".")
	}
}

// writeRows shows the first and the last rows of a long table.
func (s summary) writeRows(rows [][]string) {
	if rows == nil || s.tableRows == 0 {
		return
	}
	if half := s.tableRows / 2; len(rows)-2 > s.tableRows {
		gap := make([]string, len(rows[0]))
		gap[0] = "..."
		rows = slices.Concat(rows[:1+half], [][]string{gap}, rows[len(rows)-half:])
	}
	s.gap()
	s.table(rows)
}
