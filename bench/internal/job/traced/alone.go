package traced

import (
	"context"
	"time"

	"github.com/iobound/iobound/bench/internal/calibrate"
	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/rates"
)

// alone times a copy of a job's loader with no training step.
type alone struct {
	*trial.Part
	job    *job
	source *source
	// calibrated is set if a guard may read the trials.
	calibrated  bool
	calibration []result.Calibration
	// perRank sums up each rank's trials, and cpuSeconds the CPU time of its training process in them.
	perRank    []result.Trial
	cpuSeconds []float64
}

func newAlone(j *job, s *source, length time.Duration, planned int) *alone {
	a := &alone{job: j, source: s, perRank: make([]result.Trial, len(j.hellos)), cpuSeconds: make([]float64, len(j.hellos))}
	a.Part = &trial.Part{Meter: trial.Once(a.take), Length: length, Planned: planned, Patient: true}
	return a
}

func (a *alone) take(ctx context.Context) (result.Trial, error) {
	if a.calibrated {
		defer a.calibrate()()
	}
	w := a.source.plan(a.Length, a.source.aloneSeconds)
	all, err := a.job.drain(ctx, a.source, w)
	if err != nil {
		return result.Trial{}, err
	}
	for rank, r := range all {
		a.perRank[rank].Images += r.Images
		a.perRank[rank].Seconds += replies{r}.pacedSeconds()
		a.cpuSeconds[rank] += r.CPUSeconds
	}
	return a.source.trial(w, all, 0), nil
}

// calibrate follows the machine's speed until the function that it returns is called.
func (a *alone) calibrate() (stop func()) {
	sampler := calibrate.StartBeside()
	mark := func() calibrate.Mark {
		return sampler.MarkOther(time.Duration(a.job.family.CPUSeconds() * float64(time.Second)))
	}
	before := mark()
	return func() {
		a.calibration = append(a.calibration, mark().Since(before))
		sampler.Stop()
	}
}

// loader needs a trial.
func (a *alone) loader() *result.Loader {
	h, ranks := a.job.hellos[0], len(a.job.hellos)
	return &result.Loader{
		Rate: rates.WithDrift(a.Rate()), Source: "job", Workers: h.Workers * ranks, Processes: ranks, BatchSize: max(h.BatchSize, h.BatchImages),
		Pinned: h.PinMemory && h.GPUs != nil, Software: h.Software, Calibration: calibrate.Whole(a.calibration),
	}
}

func (a *alone) receiveShare() (share float64) {
	for rank, seconds := range a.cpuSeconds {
		share = max(share, seconds/a.perRank[rank].Seconds)
	}
	return share
}
