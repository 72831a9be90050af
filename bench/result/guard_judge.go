package result

import (
	"fmt"
	"math"
	"slices"

	"github.com/aclements/go-moremath/stats"
	"golang.org/x/perf/benchmath"

	"github.com/iobound/iobound/internal/student"
)

const (
	fewestTrials = 3
	mostTrials   = 1000
	// finestShare is the part of the tolerance that trials are asked to resolve. Right at the limit, no number would do.
	finestShare = 0.25
)

// sample copies, since benchmath sorts.
func sample(logs []float64) *benchmath.Sample {
	return benchmath.NewSample(slices.Clone(logs), &benchmath.DefaultThresholds)
}

// halfWidth is that of the interval around the mean of some logarithms.
func halfWidth(logs []float64, level float64) float64 {
	if len(logs) < 2 {
		return math.Log1p(loneTrialSpread)
	}
	return student.HalfWidth(logs, level)
}

// halfWidthWith is what it would be with another number of such trials.
func halfWidthWith(trials int, logs []float64, level float64) float64 {
	deviation := math.Log1p(loneTrialSpread) / 2
	if len(logs) > 1 {
		deviation = stats.StdDev(logs)
	}
	return student.Critical(trials, level) * deviation / math.Sqrt(float64(trials))
}

// enoughTrials is the fewest, and more than there are, at which an interval is narrower than a margin.
func enoughTrials(have int, margin float64, width func(trials int) float64) int {
	low, high := max(have+1, fewestTrials), max(mostTrials, have+1)
	for low < high {
		if middle := (low + high) / 2; width(middle) < margin {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

// judge holds a ratio of speeds against the least that is tolerated.
func (g *Guard) judge(name string, d difference, limit float64) Finding {
	f := Finding{Name: name, Value: new(math.Exp(d.centre)), Limit: limit, Trials: len(d.after)}
	if d.machine != 0 {
		f.Machine = math.Exp(d.machine)
	}
	before, after := d.before, make([]float64, len(d.after))
	// The test is of the difference that is reported, so the trials are moved to show that one.
	for i, log := range d.after {
		after[i] = log - stats.Mean(d.after) + stats.Mean(d.before) + d.centre
	}
	if d.paired && len(before) > 1 {
		for i := range after {
			after[i] -= before[i]
		}
		before = make([]float64, len(after))
	}
	// Each side keeps its own degrees of freedom. That is a little wider than Welch's interval, as trials in a row deserve.
	fromBaseline := halfWidth(before, g.Confidence)
	noise := math.Hypot(fromBaseline, halfWidth(after, g.Confidence))
	f.Interval = [2]float64{math.Exp(d.centre - noise - d.doubt), math.Exp(d.centre + noise + d.doubt)}
	significant := f.Interval[1] < 1 && len(after) > 1
	if test := benchmath.AssumeNormal.Compare(sample(before), sample(after)); test.Warnings == nil && !math.IsNaN(test.P) {
		f.P, significant = &test.P, significant && test.P < 1-g.Confidence
	}
	switch {
	case f.Interval[0] >= limit:
		f.Outcome = passed
		return f
	case significant && math.Exp(d.centre+d.doubt) < limit:
		// A failure near the limit is worth more trials, which may yet clear it.
		if f.Outcome = failed; math.Exp(d.centre+d.doubt+noise/2) < limit {
			return f
		}
	default:
		f.Outcome, f.Reason = undecided, doubtReason(d, limit, noise)
	}
	margin := max(math.Abs(d.centre-math.Log(limit))-d.doubt, -finestShare*math.Log(limit))
	// No number of the candidate's trials makes up for a baseline that takes most of the margin alone.
	if f.BaselineTooNoisy = fromBaseline > 0.9*margin; f.BaselineTooNoisy {
		f.TrialsNeeded = enoughTrials(len(before), margin, func(trials int) float64 {
			return math.Hypot(halfWidthWith(trials, before, g.Confidence), halfWidthWith(trials, after, g.Confidence))
		})
	} else {
		f.TrialsNeeded = enoughTrials(f.Trials, margin, func(trials int) float64 { return math.Hypot(fromBaseline, halfWidthWith(trials, after, g.Confidence)) })
	}
	return f
}

func doubtReason(d difference, limit, noise float64) string {
	distance := math.Abs(d.centre - math.Log(limit))
	switch {
	case min(len(d.before), len(d.after)) == 1:
		return "one trial is too few to estimate the noise"
	case d.doubt > max(distance, noise) && math.Abs(d.machine) > noticeable:
		return fmt.Sprintf("the machine ran at %.2f times its speed in the baseline, which is too different to correct exactly, so more trials may not help", math.Exp(d.machine))
	case distance < d.doubt-finestShare*math.Log(limit) && noise < -math.Log(limit):
		return "it is close to the limit"
	}
	return "the trials are too few or too noisy"
}
