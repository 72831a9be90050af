package result

import (
	"math"
	"slices"
)

// soundSupply are the reasons for an unclear verdict that leave the rate of supply in no doubt.
var soundSupply = []string{"overlap", "lower_bound", "noisy", "cpus_unused", "uneven_reads"}

func (c comparison) gates(limits Limits) {
	r := c.candidate
	if limits.MinRate > 0 {
		rate, name := r.paceOf("pipeline", func(r *Result) *Rate { return &r.Pipeline.Rate }), "iobound's pipeline"
		if r.Loader != nil {
			rate, name = r.loaderPace(), r.Loader.Name()
		}
		if r.Ranks != nil {
			name += ", at the slowest rank's pace"
		}
		f := c.gate("min_rate", rate, Rate{ImagesPerSec: 1}, limits.MinRate)
		if f.Outcome != undecided {
			f.Reason = "the rate is that of " + name
		}
		c.add(f)
	}
	if limits.MinHeadroom > 0 {
		c.add(c.headroom(limits.MinHeadroom))
	}
}

func (c comparison) headroom(least float64) Finding {
	r := c.candidate
	d := r.Demand
	if d == nil {
		return Finding{Name: "min_headroom", Outcome: undecided, Limit: least, Reason: "the result has no demand; run without --test-io"}
	}
	if r.Trace != nil {
		return c.tracedHeadroom(least)
	}
	f := c.gate("min_headroom", r.throughCopy(r.supply(r.machine())).Rate, d.Rate, least)
	// The verdict knows when supply cannot be trusted.
	unclear := ""
	if v := Judge(r); v != nil && !slices.Contains(soundSupply, v.Unclear) {
		unclear = v.Unclear
	}
	switch {
	case f.Value == nil:
		return f
	case d.Source == "reference":
		f.Reason = "demand is only assumed, from a reference card; give --gpu-rate, --gpu-log or --gpu-cmd, or run where the GPUs are"
	case d.NetworkDefaulted:
		f.Reason = "demand is only assumed, since no network was named; give --network"
	case d.LowerBound && f.Outcome != failed:
		f.Reason = "demand is only a lower bound, so the headroom may be less"
	case unclear != "":
		f.Reason = "the verdict is unclear (" + unclear + "); iobound report says why"
	case r.Pipeline.Engine == "go" && r.Loader == nil && f.Outcome == failed:
		f.Reason = "engine go is slower than a real loader; use engine turbo"
	default:
		return f
	}
	f.Outcome, f.TrialsNeeded = undecided, 0
	return f
}

// gate holds one rate over another against the least that is asked. Both are as measured: a limit is in real seconds.
func (c comparison) gate(name string, rate, over Rate, least float64) Finding {
	logs, noise, sound := c.spread(rate)
	_, otherNoise, otherSound := c.spread(over)
	if !sound || !otherSound {
		return damagedFinding(name)
	}
	value, width := rate.ImagesPerSec/over.ImagesPerSec, math.Hypot(noise, otherNoise)
	f := Finding{
		Name: name, Candidate: &rate.ImagesPerSec, Value: &value, Interval: [2]float64{value * math.Exp(-width), value * math.Exp(width)},
		Limit: least, Trials: len(rate.Trials),
	}
	switch {
	case f.Interval[0] >= least:
		f.Outcome = passed
	case f.Interval[1] < least:
		f.Outcome = failed
	default:
		f.Outcome, f.Reason = undecided, "its interval includes the limit"
		margin := max(math.Abs(math.Log(value/least)), finestShare*defaultTolerance)
		if otherNoise < margin {
			f.TrialsNeeded = enoughTrials(f.Trials, margin, func(trials int) float64 { return math.Hypot(otherNoise, halfWidthWith(trials, logs, c.Confidence)) })
		} else {
			f.Reason = "demand's own interval includes the limit; raise --duration, or state it with --gpu-rate"
		}
	}
	return f
}

// spread gives the logarithms of a rate's trials, and the half width of its interval. A gate is
// about this run and not the next, so drift is left out.
func (c comparison) spread(rate Rate) (logs []float64, half float64, sound bool) {
	sound = positive(rate.ImagesPerSec)
	for _, trial := range rate.Trials {
		logs, sound = append(logs, math.Log(float64(trial.Images)/trial.Seconds)), sound && trial.Images > 0 && positive(trial.Seconds)
	}
	if logs != nil && sound {
		half = halfWidth(logs, c.Confidence)
	}
	return logs, max(half, rate.reach()), sound
}
