package reports

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

var partNames = map[string]string{
	"pipeline": "the pipeline", "synchronous": "the synchronous rate", "storage": "storage", "loader": "your loader", "first_batch": "the first batch", "loader_start": "your loader's start",
	"failed_share": "the share of failed records", "min_rate": "the rate", "min_headroom": "the headroom",
}

// guardView is a guard in the words that all its formats share.
type guardView struct {
	Outcome, Headline string
	Head              []string
	Rows              []findingView
	// Remarks each start with a word that says what they are.
	Remarks []fact
}

type findingView struct {
	result.Finding
	// Cells go under Head.
	Cells []string
	// Sentence says what was found, and Detail why, or what to do.
	Sentence, Detail string
}

func newGuardView(g *result.Guard) *guardView {
	if g == nil {
		return nil
	}
	v := &guardView{Outcome: g.Outcome, Head: []string{"part", "outcome", "baseline", "candidate", "change", fmt.Sprintf("%.4g%% interval", 100*g.Confidence), "limit"}}
	for _, f := range g.Findings {
		row := newFindingView(f)
		if v.Rows = append(v.Rows, row); row.Detail != "" {
			v.Remarks = append(v.Remarks, fact{f.Name, row.Detail})
		}
	}
	v.Headline = guardHeadline(g, v.Rows)
	for _, f := range g.Findings {
		if math.Abs(f.Machine-1) >= 0.02 && f.Machine > 0 && !isStart(f) {
			v.Remarks = append(v.Remarks, fact{"Drift", fmt.Sprintf("for %s, %s came from the machine's own speed, and is not counted", partName(f), signed(f.Machine-1))})
		}
	}
	for _, c := range g.Unlike {
		v.Remarks = append(v.Remarks, fact{"Different", changeText(c)})
	}
	for _, c := range g.Changes {
		v.Remarks = append(v.Remarks, fact{"Changed", changeText(c)})
	}
	for _, note := range g.Notes {
		v.Remarks = append(v.Remarks, fact{"Note", strings.TrimSuffix(note, ".")})
	}
	return v
}

func partName(f result.Finding) string { return cmp.Or(partNames[f.Name], f.Name) }

func isStart(f result.Finding) bool { return f.Name == "first_batch" || f.Name == "loader_start" }

func isGate(f result.Finding) bool { return strings.HasPrefix(f.Name, "min_") }

// signed writes a relative change. A few noisy trials can put an interval's end at any height, where digits say nothing.
func signed(share float64) string {
	if share >= 100 {
		return "over +10,000%"
	}
	return fmt.Sprintf("%+.1f%%", 100*share)
}

func changeText(c result.Change) string {
	const most = 120
	return fmt.Sprintf("%s, from %s to %s", c.What, human.Clip(c.Baseline, most), human.Clip(c.Candidate, most))
}

func newFindingView(f result.Finding) findingView {
	perSec := func(rate float64) string { return human.Number(rate) + " img/s" }
	measured, judged := perSec, func(ratio float64) string { return signed(ratio - 1) }
	low, high := f.Interval[0], f.Interval[1]
	switch {
	case isStart(f):
		// A start is shown as the time that it gained, not the speed that it lost.
		measured, low, high = human.Seconds, high, low
		judged = func(ratio float64) string { return fmt.Sprintf("%+.2f s", *cmp.Or(f.Baseline, new(0.0))*(1/ratio-1)) }
	case f.Name == "failed_share":
		measured = func(share float64) string { return fmt.Sprintf("%.3g%%", 100*share) }
		judged = func(rise float64) string { return fmt.Sprintf("%+.2f points", 100*rise) }
	case f.Name == "min_rate":
		judged = perSec
	case f.Name == "min_headroom":
		judged = func(ratio float64) string { return human.Number(ratio) + "x" }
	}
	cell := func(value *float64, format func(float64) string) string {
		if value == nil {
			return notMeasured
		}
		return format(*value)
	}
	change, interval, limit := cell(f.Value, judged), notMeasured, notMeasured
	if f.Value != nil {
		interval, limit = judged(low)+" to "+judged(high), judged(f.Limit)
	}
	v := findingView{Finding: f, Cells: []string{f.Name, f.Outcome, cell(f.Baseline, measured), cell(f.Candidate, measured), change, interval, limit}, Detail: f.Reason}
	switch {
	case f.Value == nil:
		v.Sentence = partName(f) + " has no figure"
	case isGate(f):
		v.Sentence, v.Cells[3], v.Cells[4] = fmt.Sprintf("%s is %s, and the minimum is %s", partName(f), change, limit), change, notMeasured
	case f.Name == "failed_share" || isStart(f):
		v.Sentence = fmt.Sprintf("%s went from %s to %s", partName(f), v.Cells[2], v.Cells[3])
	case *f.Value < 1:
		v.Sentence = fmt.Sprintf("%s is %s slower", partName(f), human.Percent(1-*f.Value))
	default:
		v.Sentence = fmt.Sprintf("%s is %s faster", partName(f), human.Percent(*f.Value-1))
	}
	if f.TrialsNeeded > 0 && (f.Outcome == "undecided" || f.Outcome == "unchecked" && isStart(f)) {
		v.Detail += "; " + trialsAdvice(f)
	}
	return v
}

func trialsAdvice(f result.Finding) string {
	trials := human.Count(f.TrialsNeeded, "trial")
	if f.BaselineTooNoisy {
		return fmt.Sprintf("about %s in each run would be enough, so make the baseline again with --save-baseline", trials)
	}
	return fmt.Sprintf("about %s would be enough, and the new run has %d (run --baseline adds them, within --time-budget)", trials, f.Trials)
}

// list joins what is said of the findings with an outcome: of gates, of the others, or of both.
func list(rows []findingView, outcome string, say func(findingView) string, gates ...bool) string {
	var parts []string
	for _, row := range rows {
		if row.Outcome == outcome && slices.Contains(gates, isGate(row.Finding)) {
			parts = append(parts, say(row))
		}
	}
	return joinWithAnd(parts)
}

func guardHeadline(g *result.Guard, rows []findingView) string {
	sentence, name := func(row findingView) string { return row.Sentence }, func(row findingView) string { return partName(row.Finding) }
	switch {
	case g.Outcome == "fail":
		return "The guard fails: " + list(rows, "fail", sentence, false, true) + "."
	case g.Unlike != nil:
		var names []string
		for _, c := range g.Unlike {
			names = append(names, c.What)
		}
		return fmt.Sprintf("The guard cannot judge: %s (%s). Run both with the same settings, or make a new baseline.", g.Obstacle, strings.Join(names, ", "))
	case g.Obstacle != "":
		return "The guard cannot judge: " + g.Obstacle + "."
	case g.Outcome != "pass":
		return "The guard cannot judge " + list(rows, "undecided", name, false, true) + "."
	}
	var clauses []string
	if compared := list(rows, "pass", name, false); compared != "" {
		clauses = append(clauses, "no regression beyond the limits in "+compared)
	}
	if gates := list(rows, "pass", sentence, true); gates != "" {
		clauses = append(clauses, gates)
	}
	return "The guard passes: " + strings.Join(clauses, "; ") + "."
}
