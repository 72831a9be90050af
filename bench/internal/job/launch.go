package job

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/iobound/iobound/bench/internal/calibrate"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/internal/ratelog"
)

// In a launch under briefLaunch, starting its processes takes enough CPU time to pass for the loader's own work.
const briefLaunch = time.Second

// launch runs a loader's command once, and follows its rates for a span.
func (j *Job) launch(ctx context.Context, source Source, workers int, span time.Duration) (*result.Loader, *ratelog.Reading, error) {
	source.Command = strings.ReplaceAll(source.Command, WorkersMark, strconv.Itoa(workers))
	// Nothing reads the calibration of one rank among several.
	startSampler := calibrate.Idle
	if j.Group == nil {
		startSampler = calibrate.StartBeside
	}
	clock := startLaunchClock(startSampler())
	defer clock.sampler.Stop()
	gpus := len(j.Demand.GPUs.IDs)
	p, cpus, err := j.parse(ctx, source, ratelog.Command{Span: span, Scope: j.scope(source, gpus), Watch: clock.watch})
	if err != nil {
		return nil, nil, err
	}
	calibration := clock.calibration()
	r, err := j.reading(source, p, gpus)
	if err != nil {
		return nil, nil, err
	}
	l := newLoader(source, r, workers)
	l.CPUsUsed = cpus
	if clock.toFirstRate > 0 {
		// A line does not say when its window was, so they all get the launch's calibration.
		l.Calibration = calibrate.Whole(slices.Repeat([]result.Calibration{calibration}, len(l.Trials)))
		l.StartSeconds = []float64{clock.toFirstRate.Seconds()}
		l.LaunchSeconds = span.Seconds()
	}
	return l, r, nil
}

// launchClock follows one launch of a command.
type launchClock struct {
	sampler               *calibrate.Sampler
	began                 time.Time
	childCPU, toFirstRate time.Duration
	// first and last are at the command's first and latest rate, by when it had used some CPU time.
	atLaunch, first, last calibrate.Mark
	used                  time.Duration
}

func startLaunchClock(sampler *calibrate.Sampler) *launchClock {
	return &launchClock{sampler: sampler, began: time.Now(), childCPU: host.ChildCPUTime(), atLaunch: sampler.MarkOther(0)}
}

func (c *launchClock) watch(cpuSeconds float64) {
	used := time.Duration(cpuSeconds * float64(time.Second))
	if used < c.used {
		return // it is ending, and its processes are no longer all there
	}
	c.used = used
	c.last = c.sampler.MarkOther(used)
	if c.toFirstRate == 0 {
		c.first = c.last
		c.toFirstRate = time.Since(c.began)
	}
}

// calibration is for the time in which rates came or, if they came at once, for the whole launch.
func (c *launchClock) calibration() result.Calibration {
	whileRatesCame := c.last.Since(c.first)
	if time.Since(c.began) < briefLaunch {
		return whileRatesCame
	}
	used := max(c.used, host.ChildCPUTime()-c.childCPU)
	return cmp.Or(whileRatesCame, c.sampler.MarkOther(used).Since(c.atLaunch))
}

// wholeLaunch is a launch's windows as one trial.
func wholeLaunch(l *result.Loader) (whole result.Trial) {
	for _, window := range l.Trials {
		whole.Images += window.Images
		whole.Seconds += window.Seconds
	}
	return whole
}

// oneTrialEach joins launches of a command. Windows of one launch share its luck, so only whole launches are independent.
func oneTrialEach(launches []*result.Loader) *result.Loader {
	if len(launches) < 2 {
		return cmp.Or(launches...)
	}
	all := *launches[0]
	all.Calibration, all.StartSeconds, all.CPUsUsed = nil, nil, 0
	all.LinesUsed = 0
	all.LinesLeftOut = 0
	var trials []result.Trial
	rounding := 1.0
	for _, l := range launches {
		if l.Interval != result.Measured(l.Trials).Interval {
			rounding = max(rounding, l.Interval[1]/l.ImagesPerSec) // it was widened for the rounding of its figures
		}
		trials = append(trials, wholeLaunch(l))
		all.LinesUsed += l.LinesUsed
		all.LinesLeftOut += l.LinesLeftOut
		all.Unfinished = cmp.Or(all.Unfinished, l.Unfinished)
		all.StartSeconds = append(all.StartSeconds, l.StartSeconds...)
		all.Calibration = append(all.Calibration, cmp.Or(l.Calibration...))
		all.CPUsUsed += l.CPUsUsed / float64(len(launches))
	}
	all.Rate = result.Measured(trials)
	all.Calibration = calibrate.Whole(all.Calibration)
	all.Interval = [2]float64{min(all.Interval[0], all.ImagesPerSec/rounding), max(all.Interval[1], all.ImagesPerSec*rounding)}
	return &all
}
