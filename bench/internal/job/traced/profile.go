package traced

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/iobound/iobound/bench/internal/ranks"
	"github.com/iobound/iobound/bench/result"
)

// profile sums up batches whose steps were timed.
type profile struct {
	steps []result.Step
	// helperShare is the CPU time of thread pools over the workers' own time.
	helperShare   float64
	opensPerImage float64
}

// timeSteps runs a copy of the loader with timers in its workers, and returns the batches that all ranks timed.
// That is a copy of its own, so that the timers slow no rate.
func (j *job) timeSteps(ctx context.Context, length time.Duration) (events, error) {
	v := variant{change: "profile", options: arguments{"every": 1}}
	if j.hellos[0].Workers > 0 {
		v.settings = arguments{"persistent_workers": true}
	}
	s, _, err := j.open(ctx, "profile", v)
	if err != nil {
		return nil, err
	}
	// A worker spends its first batch on finding the steps. Opening took those, and the first that was timed.
	const most = 1e4
	timed := max(2, s.round(), int(min(length.Seconds()/s.aloneSeconds, most)))
	if _, err := j.drain(ctx, s, window{count: timed - 1}); err != nil {
		return nil, err
	}
	if err := j.closeCopy(ctx, s); err != nil {
		return nil, err
	}
	each, err := ranks.Gather(j.group, "the loader's steps", j.hook.events().of("steps"))
	return slices.Concat(each...), err
}

// ofRank leaves the batches as they are if the rank has none.
func (all events) ofRank(rank int) events {
	if own := all.byLabel()[strconv.Itoa(rank)]; len(own) > 0 {
		return own
	}
	return all
}

// delegatedSeconds is the least time that the worker can have waited for threads and programs to compute.
// Threads that it does not wait for are left out: native pools spin while it waits for something else.
func (e event) delegatedSeconds(cpusPerWorker float64) float64 {
	if e.AwaitedThreads <= 0 {
		return e.ProgramSeconds
	}
	atOnce := min(float64(e.AwaitedThreads), cpusPerWorker)
	if len(e.CPUs) > 0 {
		atOnce = min(atOnce, float64(len(e.CPUs)))
	}
	return (e.ProgramSeconds + e.HelperSeconds) / max(1, atOnce)
}

func newProfile(batches events, cpusPerWorker float64) (p profile) {
	var sum stepSum
	var images, helpers, delegated, opens float64
	for _, b := range batches {
		images += float64(b.Images)
		helpers += b.HelperSeconds
		delegated += b.delegatedSeconds(cpusPerWorker)
		opens += float64(b.Opens)
		for _, s := range b.Steps {
			sum.add(s)
		}
		sum.add(timedStep{Name: sendStep, Kind: "other", CPUSeconds: b.SendSeconds})
	}
	sum.countAsComputing(delegated)
	sum = sum.withWaitingApart()
	total := sum.seconds()
	if !(images > 0 && total > 0 && total < 1e12) {
		return p
	}
	for _, s := range sum {
		if seconds := s.CPUSeconds + s.WaitSeconds; seconds > 0 {
			p.steps = append(p.steps, result.Step{
				Name: s.Name, Kind: s.Kind, File: s.File, Line: s.Line,
				MillisPerImage: 1000 * seconds / images, WaitMillis: 1000 * s.WaitSeconds / images, Share: seconds / total,
			})
		}
	}
	slices.SortStableFunc(p.steps, func(a, b result.Step) int { return cmp.Compare(b.Share, a.Share) })
	p.helperShare, p.opensPerImage = helpers/total, opens/images
	return p
}

// waitShare is the share of the workers' time that they are asleep.
func (p profile) waitShare() (share float64) {
	for _, s := range p.steps {
		share += s.Share * s.WaitMillis / s.MillisPerImage
	}
	return share
}

// busyCPUs is how many CPUs the workers keep busy at some rate.
func (p profile) busyCPUs(imagesPerSec float64) (cpus float64) {
	for _, s := range p.steps {
		cpus += imagesPerSec * (s.MillisPerImage - s.WaitMillis) / 1000
	}
	return cpus
}

// countCPUs counts the CPUs that any worker may run on.
func (all events) countCPUs() int {
	var cpus []int
	for _, e := range all {
		cpus = append(cpus, e.CPUs...)
	}
	slices.Sort(cpus)
	return len(slices.Compact(cpus))
}
