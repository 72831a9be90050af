// Package stop has the rules that say when a run has enough trials: for its verdict, for the gain of a fix, or for a guard.
package stop

import (
	"slices"

	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/rates"
)

// earlyLevel is the confidence that ends trials at any look but the last, which is at 95%. A wrong
// answer lies on one side only, so over three looks its chance is at most 0.5% + 0.5% + 2.5%.
const earlyLevel = 0.99

// verdictLooks are the trials of the pipeline at the second look and at the last.
var verdictLooks = []int{8, 12}

// UntilVerdict adds rounds of trials to the parts for as long as they could make the verdict clear.
// The first of the parts is the pipeline. One that is planned to have a single trial gets no more.
func UntilVerdict(r *result.Result, parts []*trial.Part) trial.StopRule {
	return func() map[*trial.Part]int {
		taken := len(parts[0].Trials)
		next := slices.IndexFunc(verdictLooks, func(trials int) bool { return trials > taken })
		if next < 0 || parts[0].TooSlow {
			return nil
		}
		settled := !hinderedByNoise(r, func(rate result.Rate) result.Rate { return rates.AtLevel(rate, earlyLevel) })
		hopeless := hinderedByNoise(r, rates.WithoutScatter)
		if settled || hopeless {
			return nil
		}
		more := map[*trial.Part]int{}
		for _, p := range parts {
			if p.Planned > 1 {
				more[p] = verdictLooks[next] - taken
			}
		}
		return more
	}
}

// hinderedByNoise reports whether the intervals would keep the verdict unclear, once those of the rates that get trials are restated.
func hinderedByNoise(r *result.Result, restate func(result.Rate) result.Rate) bool {
	restated := *r
	restated.Pipeline.Rate = restate(r.Pipeline.Rate)
	restated.Pipeline.Sweep = slices.Clone(r.Pipeline.Sweep)
	for i := range restated.Pipeline.Sweep {
		restated.Pipeline.Sweep[i].Rate = restate(r.Pipeline.Sweep[i].Rate)
	}
	if r.Storage.Rate() != nil {
		restated.Storage = new(*r.Storage)
		if rate := new(restate(*r.Storage.Rate())); r.Storage.State == "cold" {
			restated.Storage.Cold = rate
		} else {
			restated.Storage.Warm = rate
		}
	}
	if r.Loader != nil && r.Loader.Source != "log" {
		restated.Loader = new(*r.Loader)
		restated.Loader.Rate = restate(r.Loader.Rate)
	}
	if r.Demand.Source == "probe" {
		restated.Demand = new(*r.Demand)
		restated.Demand.Rate = restate(r.Demand.Rate)
	}
	if s := r.Sharing; s != nil {
		restated.Sharing = &result.Sharing{Decoding: restate(s.Decoding), Training: restate(s.Training)}
	}
	why := result.Judge(&restated).Unclear
	return why == "overlap" || why == "noisy"
}
