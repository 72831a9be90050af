package ratelog

import (
	"cmp"
	"fmt"
	"math"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

const (
	// Trials is how many a log's windows are joined into.
	Trials = 6
	// nominalBatch weighs a trial where the log does not say how many images a step has.
	nominalBatch = 1000
	// Unreadable lines are an error from this share on. Below it they are ranks that wrote over each other.
	unreadableShare = 0.1
	// With less of a step left than this, subtracting the data time gives mostly rounding.
	minComputeShare = 0.01
	// A log whose ends differ by this factor holds no one rate.
	changedFactor = 1.5
)

// Reading is what a log says, over all GPUs.
type Reading struct {
	// Log has all but the origin.
	Log result.Log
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
	s, err := p.choose(scope)
	if err != nil {
		return nil, err
	}
	r := &Reading{Log: result.Log{Shape: s.program, Unfinished: p.unfinished}, Synthetic: p.memory.synthetic}
	if float64(s.unreadable) > unreadableShare*float64(s.lines) {
		return nil, s.problem
	}
	if s.unreadable > 0 {
		r.warn("left out %s that could not be read, such as this one: %v.", human.Count(s.unreadable, "line"), s.problem)
	}
	m, err := r.measure(s, scope, p.memory.gpus)
	if err != nil {
		return nil, err
	}
	job := r.combine(m.streams)
	if sum(job.windows).steps == 0 {
		return nil, errAllZero
	}
	r.setRates(regroup(job.windows, min(len(job.windows), Trials)), m.images, float64(cmp.Or(scope.BatchSize, nominalBatch)), s.timed)
	r.describe(s, m, job, p.rateLines)
	return r, nil
}

// windowCount is about how many windows a reading would rest on.
func (p *Parser) windowCount(scope Scope) int {
	s, _ := p.choose(scope)
	if s == nil {
		return 0
	}
	if s.lines == 0 {
		return s.unreadable
	}
	return len(steadyWindows(s.longest()).windows)
}

// combine gives the windows of the whole job.
func (r *Reading) combine(streams [][]point) steady {
	job := steadyWindows(streams[0])
	if len(streams) > 1 {
		r.warn("the rates of its %d nodes or labs were added up. If they ran on several machines, give one machine's lines alone.", len(streams))
	}
	for _, points := range streams[1:] {
		other := steadyWindows(points).windows
		other = regroup(other, min(len(job.windows), len(other), Trials))
		job.windows = regroup(job.windows, len(other))
		other = regroup(other, len(job.windows))
		job.windows = regroup(job.windows, len(other))
		for i := range min(len(job.windows), len(other)) {
			job.windows[i] = inParallel(job.windows[i], other[i])
		}
	}
	return job
}

// setRates is told how many images a cost is for, and how many to count for a step.
func (r *Reading) setRates(windows []window, images, weight float64, timed bool) {
	var whole, fed []result.Trial
	for _, w := range windows {
		count := max(1, int(math.Round(w.steps*weight)))
		scale := float64(count) / w.steps / images
		whole = append(whole, result.Trial{Images: count, Seconds: w.cost * scale})
		fed = append(fed, result.Trial{Images: count, Seconds: max(w.cost-w.wait, minComputeShare*w.cost) * scale})
	}
	all := sum(windows)
	r.Rate = widened(result.Measured(whole), all.slack/all.cost)
	first := images / windows[0].pace()
	last := images / windows[len(windows)-1].pace()
	if !within(changedFactor, first, last) {
		r.warn("its rate goes from %s to %s img/s, and all of it was averaged. To judge one part, give only those lines.", human.Number(first), human.Number(last))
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
