package stop

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/result"
)

const (
	// GuardLooks is how often a run may judge its trials. It is fixed, so that the intervals can allow for it.
	GuardLooks = 5
	// mostForUnchecked is how many trials are worth spending on a doubt that holds up no build.
	mostForUnchecked = 18
	// A baseline is exact enough once it would pass against itself at this share of the tolerance.
	baselineShare = 0.6
	// A look adds at least fewestAdded trials to a part. Unless it is the last, it adds at most mostAdded, or as many as there are.
	fewestAdded, mostAdded = 3, 6
)

// Guard adds trials until a guard can tell, or its time is up.
type Guard struct {
	Result *result.Result
	// Judges is set if the result is held against Baseline, which may be nil, and Limits.
	Judges   bool
	Baseline *result.Result
	Limits   result.Limits
	// ForBaseline is set if the result will be a baseline. Trials is how many a part then gets on top of its own.
	ForBaseline bool
	Trials      int
	Budget      time.Duration

	// The parts that can get more trials. Any may be nil.
	Pipeline, AllCPUs, Storage, Loader, FirstBatch *trial.Part
}

// Parts are those that the guard may add trials to. It makes them patient, as its budget bounds them.
func (g Guard) Parts() (parts []*trial.Part) {
	for _, p := range []*trial.Part{g.Pipeline, g.AllCPUs, g.Storage, g.Loader, g.FirstBatch} {
		if p != nil && !slices.Contains(parts, p) {
			p.Patient, p.TooSlow = true, false
			parts = append(parts, p)
		}
	}
	return parts
}

// Warnings are about the finished result as a baseline.
func (g Guard) Warnings() []string {
	var warnings []string
	for _, f := range g.againstItself() {
		if f.Outcome == "undecided" && f.Name != "failed_share" && f.Interval[0] < 1-g.Limits.Tolerance {
			warnings = append(warnings, fmt.Sprintf(
				"As a baseline, this run's %s is too noisy to pass even against itself. Raise --time-budget or --tolerance, or give --skip %[1]s.", f.Name))
		}
	}
	return warnings
}

// Rule starts the budget's clock.
func (g Guard) Rule() trial.StopRule {
	deadline, look := time.Now().Add(g.Budget), 0
	return func() map[*trial.Part]int {
		look++
		if look >= GuardLooks {
			return nil
		}
		wanted := g.wanted(look == GuardLooks-1)
		if look == 1 && g.ForBaseline {
			g.wantForBaseline(wanted)
		}
		return g.affordable(wanted, time.Until(deadline))
	}
}

// affordable shares the time out evenly. What a cheap part leaves goes to the others.
func (g Guard) affordable(wanted map[*trial.Part]int, left time.Duration) map[*trial.Part]int {
	cost := func(p *trial.Part) float64 { return g.trialSeconds(p) * float64(wanted[p]) }
	seconds := left.Seconds()
	parts := slices.SortedFunc(maps.Keys(wanted), func(a, b *trial.Part) int { return cmp.Compare(cost(a), cost(b)) })
	for i, p := range parts {
		wanted[p] = int(min(float64(wanted[p]), seconds/float64(len(parts)-i)/g.trialSeconds(p)))
		seconds -= cost(p)
	}
	return wanted
}

// trialSeconds is what one more trial of a part would take.
func (g Guard) trialSeconds(p *trial.Part) float64 {
	if p == g.FirstBatch {
		return slices.Max(g.Result.Pipeline.FirstBatchSeconds)
	}
	return max(p.Spent, 1).Seconds() / float64(len(p.Trials))
}

// wantForBaseline doubles the trials whatever their spread: a few in a row can agree and all be off,
// and every later run would inherit that.
func (g Guard) wantForBaseline(wanted map[*trial.Part]int) {
	parts := map[string]*trial.Part{"pipeline": g.Pipeline, "first_batch": g.FirstBatch}
	if l := g.Result.Loader; l != nil && (l.Source == "command" || l.Source == "job") {
		parts["loader"] = g.Loader
	}
	for name, p := range parts {
		if p != nil && !slices.Contains(g.Limits.Skip, name) {
			wanted[p] = max(wanted[p], g.Trials, 2)
		}
	}
}

// sofar is the result as it would be judged if the run ended now.
func (g Guard) sofar() *result.Result {
	r := *g.Result
	r.Looks = GuardLooks
	return &r
}

// againstItself shows what the result is worth as a baseline.
func (g Guard) againstItself() []result.Finding {
	if !g.ForBaseline {
		return nil
	}
	r := g.sofar()
	if r.Loader != nil {
		r.Loader = new(*r.Loader)
		r.Loader.Baseline = nil
	}
	return result.Check(r, r, result.Limits{Tolerance: baselineShare * g.Limits.Tolerance, Skip: g.Limits.Skip}).Findings
}

// wanted is how many more trials each part should get.
func (g Guard) wanted(last bool) map[*trial.Part]int {
	findings := g.againstItself()
	if g.Judges {
		judged := result.Check(g.Baseline, g.sofar(), g.Limits).Findings
		// One sure failure settles the guard.
		if !slices.ContainsFunc(judged, func(f result.Finding) bool { return f.Outcome == "fail" && f.TrialsNeeded == 0 }) {
			findings = append(findings, judged...)
		}
	}
	wanted := map[*trial.Part]int{}
	for _, f := range findings {
		part := g.partOf(f.Name)
		if part == nil || f.TrialsNeeded <= f.Trials {
			continue
		}
		// Looks are few, so each asks for more than the least that might do.
		more := max((f.TrialsNeeded-f.Trials)*3/2, f.Trials/2, fewestAdded)
		// An early estimate is rough, and must not spend the whole budget.
		if !last {
			more = min(more, max(f.Trials, mostAdded))
		}
		if f.Outcome == "unchecked" {
			more = min(more, mostForUnchecked-f.Trials)
		}
		wanted[part] = max(wanted[part], more)
	}
	return wanted
}

// partOf is what to measure again for a finding, or nil if that cannot be done.
func (g Guard) partOf(finding string) *trial.Part {
	gate := finding == "min_rate" || finding == "min_headroom"
	if gate && g.Result.Loader != nil {
		return g.Loader
	}
	return map[string]*trial.Part{
		"pipeline": g.Pipeline, "failed_share": g.Pipeline, "min_rate": g.Pipeline, "min_headroom": g.AllCPUs,
		"storage": g.Storage, "loader": g.Loader, "loader_start": g.Loader, "first_batch": g.FirstBatch,
	}[finding]
}
