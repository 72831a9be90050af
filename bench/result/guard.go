package result

import (
	"cmp"
	"math"
	"slices"
)

// The outcomes of a guard and of its findings. Only a finding can be unchecked.
const (
	passed    = "pass"
	failed    = "fail"
	undecided = "undecided"
	unchecked = "unchecked"
)

const (
	defaultTolerance = 0.1
	mostLooks        = 100
)

// Limits say what a guard accepts.
type Limits struct {
	// Tolerance is the share of its speed that a part may lose. The default is 0.1.
	Tolerance float64
	// MinRate, in images a second, and MinHeadroom, which is supply over demand, need no baseline.
	MinRate, MinHeadroom float64
	// Skip names findings that are shown, and do not count.
	Skip []string
}

// Guard says whether a result is slower than its baseline, or below a limit.
type Guard struct {
	// Outcome is "fail" if any finding is. Or else it is "pass", or "undecided" if there is an Obstacle or such a finding.
	Outcome string `json:"outcome"`
	// Obstacle says why nothing, or nothing but the gates, could be judged.
	Obstacle  string  `json:"obstacle,omitempty"`
	Tolerance float64 `json:"tolerance"`
	// Confidence is that of the intervals. It is above 0.95 for a run that chose its number of trials.
	Confidence float64   `json:"confidence"`
	Findings   []Finding `json:"findings"`
	// Unlike are the settings that keep the results from being compared, and Changes what else differs.
	Unlike  []Change `json:"unlike,omitempty"`
	Changes []Change `json:"changes,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

// Finding is the judgement of one part.
type Finding struct {
	// Name is "pipeline", "synchronous", "storage", "loader", "first_batch", "loader_start", "failed_share", "min_rate" or "min_headroom".
	Name string `json:"name"`
	// Outcome is "pass", "fail", "undecided" or "unchecked".
	Outcome string `json:"outcome"`
	// Baseline and Candidate are as measured: images a second, seconds, or a share.
	Baseline  *float64 `json:"baseline,omitempty"`
	Candidate *float64 `json:"candidate,omitempty"`
	// Value is what is held against Limit: the candidate's speed over the baseline's on a like
	// machine, the rise in the share of failures, or a gate's own figure.
	Value    *float64   `json:"value,omitempty"`
	Interval [2]float64 `json:"interval,omitzero"`
	Limit    float64    `json:"limit,omitempty"`
	// P is the chance of so large a difference between runs of the same speed, by Welch's test.
	P *float64 `json:"p,omitempty"`
	// Machine is the factor in speed that was put down to the machine, and so left out of Value.
	Machine float64 `json:"machine,omitempty"`
	// Trials are the candidate's. TrialsNeeded is about how many would settle a doubt; the
	// baseline needs as many if BaselineTooNoisy.
	Trials           int    `json:"trials,omitempty"`
	TrialsNeeded     int    `json:"trials_needed,omitempty"`
	BaselineTooNoisy bool   `json:"baseline_too_noisy,omitempty"`
	Reason           string `json:"reason,omitempty"`
}

// Change is something that differs between two results.
type Change struct {
	What      string `json:"what"`
	Baseline  string `json:"baseline"`
	Candidate string `json:"candidate"`
}

// comparison is what the findings of one guard share. Its baseline may be nil.
type comparison struct {
	baseline, candidate *Result
	*Guard
}

// Check holds a candidate against a baseline and against limits. The baseline may be nil. A loader
// that took turns with an older command is held against that one.
func Check(baseline, candidate *Result, limits Limits) *Guard {
	// Each look is a chance to be wrong, so they share the 5% between them.
	g := &Guard{Tolerance: cmp.Or(limits.Tolerance, defaultTolerance), Confidence: 1 - (1-confidence)/float64(min(max(1, candidate.Looks), mostLooks)), Findings: []Finding{}}
	c := comparison{baseline, candidate, g}
	switch {
	case candidate.Interrupted:
		g.Outcome, g.Obstacle = undecided, "the candidate's run was interrupted"
		return g
	case baseline == nil:
	case baseline.Interrupted:
		g.Obstacle, c.baseline = "the baseline's run was interrupted", nil
	default:
		if g.Unlike, g.Changes = unlikeSettings(baseline, candidate), changes(baseline, candidate); g.Unlike != nil {
			g.Obstacle, c.baseline = "the two runs have different settings", nil
		}
	}
	// A traced job's pipeline is a brief look at the machine, and holds none of the user's code.
	if c.baseline != nil && candidate.Trace == nil {
		c.compareMachineStages()
	}
	c.compareLoaders()
	c.gates(limits)
	c.doubtUnfinished()
	for i, f := range g.Findings {
		if slices.Contains(limits.Skip, f.Name) {
			f.Outcome, f.Reason, f.TrialsNeeded, f.BaselineTooNoisy = unchecked, "it was skipped", 0, false
			g.Findings[i] = f
		}
	}
	g.conclude()
	return g
}

// doubtUnfinished keeps a finding from passing on the rate of a command that may have hung.
func (c comparison) doubtUnfinished() {
	r := c.candidate
	ofLoader := r.Loader != nil && r.Loader.Unfinished != ""
	for i, f := range c.Findings {
		restsOnIt := f.Name == "min_headroom" && r.unfinishedLog() != nil || ofLoader && (f.Name == "loader" || f.Name == "min_rate")
		if restsOnIt && f.Outcome != failed {
			f.Outcome = undecided
			f.Reason = "the command fell silent or reached --cmd-timeout, so its rate may hide a stall"
			f.TrialsNeeded = 0
			f.BaselineTooNoisy = false
			c.Findings[i] = f
		}
	}
}

func (g *Guard) conclude() {
	some := func(outcome string) bool {
		return slices.ContainsFunc(g.Findings, func(f Finding) bool { return f.Outcome == outcome })
	}
	switch {
	case some(failed):
		g.Outcome = failed
	case some(undecided) || g.Obstacle != "":
		g.Outcome = undecided
	case some(passed):
		g.Outcome = passed
	default:
		g.Outcome, g.Obstacle = undecided, "there is nothing left to check"
	}
}

func (g *Guard) add(f Finding) {
	for _, figure := range []*float64{f.Baseline, f.Candidate, f.Value, f.P, &f.Machine, &f.Interval[0], &f.Interval[1]} {
		// JSON has no place for what absurd figures add up to.
		if figure != nil && (math.IsNaN(*figure) || math.IsInf(*figure, 0)) {
			f = damagedFinding(f.Name)
		}
	}
	g.Findings = append(g.Findings, f)
}

func (g *Guard) note(text string) {
	if !slices.Contains(g.Notes, text) {
		g.Notes = append(g.Notes, text)
	}
}
