package ratelog

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

const (
	// Trials is how many a log's windows are joined into.
	Trials = 6
	// nominalBatch weighs a trial where the log does not say how many images a step has.
	nominalBatch = 1000
	// Malformed numbers are an error from this share of the lines on. Below it they are ranks that wrote over each other.
	malformedShare = 0.1
	// With less of a step left than this, subtracting the data time gives mostly rounding.
	minComputeShare = 0.01
	// A log whose ends differ by this factor holds no one rate.
	changedFactor = 1.5
)

// Scope is what a log's lines may leave unsaid. Zero is unknown.
type Scope struct {
	// BatchSize is over all GPUs.
	BatchSize int
	// GPUs is how many the job uses, and VisibleGPUs a guess at that.
	GPUs, VisibleGPUs int
}

// Reading is what a log says, over all GPUs.
type Reading struct {
	Shape string
	// Rate includes any waiting for data.
	Rate result.Rate
	// WaitShare is set if the log has a data timer, and Fed, the rate without that time, if it can be derived.
	WaitShare *float64
	Fed       *result.Rate
	// Synthetic is set if the log shows that no data was loaded.
	Synthetic bool
	// Warnings go on from the log's name, as in "train.log: ...".
	Warnings []string
}

func (r *Reading) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

// Reading sums up the lines so far.
func (p *Parser) Reading(scope Scope) (*Reading, error) {
	s, err := p.choose()
	if err != nil {
		return nil, err
	}
	f, r := p.found[s], &Reading{Shape: s.name, Synthetic: p.synthetic}
	if float64(f.malformed) > malformedShare*float64(f.lines) {
		return nil, fmt.Errorf("the number %s could be read in two ways, or none; print it like 1234.5, or pick the figure out with --rate-regex", f.firstMalformed)
	} else if f.malformed > 0 {
		r.warn("left out %s with a broken number, such as %s.", human.Count(f.malformed, "line"), f.firstMalformed)
	}
	windows, sample := r.combine(s, f)
	// images is how many a unit of cost stands for, and weight how many to count for a step.
	images, weight := 1.0, float64(cmp.Or(scope.BatchSize, nominalBatch))
	switch {
	case sample.perBatch && scope.BatchSize == 0:
		return nil, fmt.Errorf("its lines (%s) count batches and do not say how many images one has; give --batch-size, the total over all GPUs", s.name)
	case sample.perBatch:
		if images = weight; s.general && s != p.typed {
			r.warn("the rate is that of the bar %q, taken to count batches of %d. If that is not the right bar, use --rate-regex.", clip(f.example), scope.BatchSize)
		}
	case s.perRank:
		images = float64(r.ranks(scope, p.rankBatch))
	}
	r.rates(regroup(windows, min(len(windows), Trials)), images, weight, sample.timed)
	return r, nil
}

// steadyCount is how many windows a reading would rest on.
func (p *Parser) steadyCount() int {
	s, err := p.choose()
	if err != nil || p.found[s].lines == 0 {
		return 0
	}
	windows, _ := new(Reading).combine(s, p.found[s])
	return len(windows)
}

// combine gives the windows of the whole job, and one of the lines behind them.
func (r *Reading) combine(s *shape, f *findings) (windows []window, sample point) {
	// A training bar has more lines than a validation bar, or else more steps.
	names := slices.SortedFunc(maps.Keys(f.streams), func(a, b string) int {
		return cmp.Or(len(f.streams[b])-len(f.streams[a]), len(b)-len(a), cmp.Compare(b, a))
	})
	longest := f.streams[names[0]]
	windows, lastResort := steadyWindows(longest)
	if lastResort != "" {
		r.warn("its only rates are for %s, so the steady rate is higher.", lastResort)
	}
	if s.addUp && len(names) > 1 {
		r.warn("the rates of its %d nodes or labs were added up. If they ran on several machines, give one machine's lines alone.", len(names))
		for _, name := range names[1:] {
			other, _ := steadyWindows(f.streams[name])
			count := min(len(windows), len(other), Trials)
			windows, other = regroup(windows, count), regroup(other, count)
			for i := range windows {
				windows[i] = inParallel(windows[i], other[i])
			}
		}
	}
	return windows, longest[len(longest)-1]
}

// ranks is how many processes train beside the one that prints.
func (r *Reading) ranks(scope Scope, rankBatch float64) int {
	switch {
	case scope.GPUs > 0:
		return scope.GPUs
	case scope.BatchSize > 0 && rankBatch >= 0.5:
		return max(1, int(math.Round(float64(scope.BatchSize)/rankBatch)))
	}
	ranks := max(1, scope.VisibleGPUs)
	r.warn("its img/s is that of one GPU, and the job was taken to use %d. If it does not, give --gpus or --batch-size.", ranks)
	return ranks
}

func (r *Reading) rates(windows []window, images, weight float64, timed bool) {
	var all window
	var whole, fed []result.Trial
	for _, w := range windows {
		all = all.plus(w)
		count, seconds := int(w.steps*weight), weight/images
		whole = append(whole, result.Trial{Images: count, Seconds: w.cost * seconds})
		fed = append(fed, result.Trial{Images: count, Seconds: max(w.cost-w.wait, minComputeShare*w.cost) * seconds})
	}
	r.Rate = widened(result.Measured(whole), all.slack/all.cost)
	if first, last := windows[0].cost/windows[0].steps, windows[len(windows)-1].cost/windows[len(windows)-1].steps; max(first/last, last/first) > changedFactor {
		r.warn("its rate goes from %s to %s img/s, and all of it was averaged. To judge one part, give only those lines.", human.Number(images/first), human.Number(images/last))
	}
	if !timed {
		return
	}
	r.WaitShare = new(min(max(all.wait/all.cost, 0), 1))
	if compute := all.cost - all.wait; compute > minComputeShare*all.cost {
		r.Fed = new(widened(result.Measured(fed), all.slack/compute))
		r.Fed.Basis = "derived"
	}
}

// widened makes room in an interval for the rounding of the log's figures.
func widened(rate result.Rate, share float64) result.Rate {
	if rate.Interval[1] > 0 {
		rate.Interval = [2]float64{min(rate.Interval[0], rate.ImagesPerSec/(1+share)), max(rate.Interval[1], rate.ImagesPerSec*(1+share))}
	}
	return rate
}
