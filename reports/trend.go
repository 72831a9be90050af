package reports

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

const (
	// A trend takes this many results. Over mostSideBySide, it is all that is drawn.
	fewestInTrend  = 3
	mostSideBySide = 6
)

// trend is results in the order of their runs.
type trend struct {
	runs  Comparison
	lines []trendLine
	// breaks are the runs whose settings are unlike those before.
	breaks []int
}

// trendLine is one guarded rate, in the runs that hold it.
type trendLine struct {
	part   string
	points []trendPoint
}

type trendPoint struct {
	run      int
	measured result.Rate
	// steady is that rate on the machine as it was at the start of the point's stretch of like runs.
	steady float64
	// joined is set if the point before is in the same stretch, and slower if the guard fails against it.
	joined, slower bool
}

func guardedRate(r *result.Result, part string) *result.Rate {
	switch {
	case r.Interrupted, r.Trace != nil && part != "loader":
		return nil
	case part == "pipeline":
		return &r.Pipeline.Rate
	case part == "storage":
		return r.Storage.Rate()
	case r.Loader != nil && r.Loader.Source != "torch":
		return &r.Loader.Rate
	}
	return nil
}

// partFinding holds one run's part against another's. It is nil if they cannot be compared.
func partFinding(baseline, candidate *result.Result, part string) *result.Finding {
	if l := candidate.Loader; l != nil && l.Baseline != nil {
		candidate = new(*candidate)
		candidate.Loader = new(*l)
		candidate.Loader.Baseline = nil
	}
	for _, f := range result.Check(baseline, candidate, result.Limits{}).Findings {
		if f.Name == part && f.Value != nil {
			return &f
		}
	}
	return nil
}

func (c Comparison) trend() *trend {
	if len(c) < fewestInTrend {
		return nil
	}
	t := &trend{runs: slices.Clone(c)}
	slices.SortStableFunc(t.runs, func(a, b Named) int { return a.Started.Compare(b.Started) })
	for _, part := range []string{"pipeline", "loader", "storage"} {
		line := trendLine{part: part}
		var first, previous *result.Result
		for i, r := range t.runs {
			rate := guardedRate(r.Result, part)
			if rate == nil || !(rate.ImagesPerSec > 0) {
				continue
			}
			p := trendPoint{run: i, measured: *rate, steady: rate.ImagesPerSec}
			if f := partFinding(first, r.Result, part); f != nil {
				step := partFinding(previous, r.Result, part)
				p.steady, p.joined, p.slower = *f.Baseline**f.Value, true, step != nil && step.Outcome == "fail"
			} else if first = r.Result; previous != nil && part == "pipeline" {
				t.breaks = append(t.breaks, i)
			}
			line.points, previous = append(line.points, p), r.Result
		}
		if line.points != nil {
			t.lines = append(t.lines, line)
		}
	}
	return t
}

func (t *trend) title() string {
	return fmt.Sprintf("%s from %s to %s", human.Count(len(t.runs), "run"), t.runs[0].Started.Format(time.DateOnly), t.runs[len(t.runs)-1].Started.Format(time.DateOnly))
}

const trendKey = "The line is corrected for changes in the machine's speed, where the runs are calibrated. Grey dots are not corrected. " +
	"A cross is a run that fails the guard against the one before, and a gap a change of settings."

// events are the latest steps down and changes of settings.
func (t *trend) events() (events []string) {
	const most = 8
	for i, r := range t.runs {
		var what []string
		for _, line := range t.lines {
			if at, found := line.find(i); found && line.points[at].slower {
				what = append(what, fmt.Sprintf("%s slowed by %s", partNames[line.part], human.Percent(1-line.points[at].steady/line.points[at-1].steady)))
			}
		}
		if slices.Contains(t.breaks, i) {
			what = append(what, "the settings changed")
		}
		if what != nil {
			events = append(events, fmt.Sprintf("Run %d (%s): %s.", i+1, r.Name, strings.Join(what, ", and ")))
		}
	}
	return events[max(0, len(events)-most):]
}

func (l trendLine) find(run int) (at int, found bool) {
	return slices.BinarySearchFunc(l.points, run, func(p trendPoint, run int) int { return p.run - run })
}

// table has a row a run, after its head.
func (t *trend) table() [][]string {
	rows := [][]string{{"run", "result", "date", "verdict"}}
	for _, line := range t.lines {
		rows[0] = append(rows[0], line.part+" img/s", "without drift")
	}
	for i, r := range t.runs {
		row := []string{fmt.Sprint(i + 1), r.Name, r.Started.Format("2006-01-02 15:04"), notMeasured}
		if r.Verdict != nil {
			row[3] = r.Verdict.Bound
		}
		for _, line := range t.lines {
			if at, found := line.find(i); found {
				p := line.points[at]
				row = append(row, strings.TrimSpace(human.Number(p.measured.ImagesPerSec)+" "+margin(p.measured)), human.Number(p.steady))
			} else {
				row = append(row, notMeasured, notMeasured)
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// top is the most that a line's chart has to show.
func (l trendLine) top() (top float64) {
	for _, p := range l.points {
		top = max(top, p.steady, p.measured.ImagesPerSec)
	}
	return 1.1 * top
}

// labelled are the runs that get a label on an axis with room for so many.
func (t *trend) labelled(most int) (runs []int) {
	for run, step := 0, (len(t.runs)+most-1)/most; run < len(t.runs); run += step {
		runs = append(runs, run)
	}
	return runs
}
