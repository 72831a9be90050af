package traced

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/internal/warnings"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/internal/rates"
)

const (
	// The job and its replay get firstPairs of trials, and more for as long as those could make the verdict clear.
	firstPairs, addedPairs, mostPairs = 4, 3, 16
	// verdictSeconds is the time of the job's own trials after which no more are added.
	verdictSeconds = 25
	maxTimeline    = 120
	// gpuWindow is long enough for the driver's reading of a GPU's load, which lags by up to a second.
	gpuWindow = 2 * time.Second

	measuring = "measuring the job, with its own data and with replayed batches"
)

// live times the job on one source's batches.
type live struct {
	*trial.Part
	// waits, handovers and seconds are each rank's sums.
	waits, handovers, seconds []float64
	timeline                  []result.JobStep
	otherLoaders              int
}

func newLive(t *training, s *source, length time.Duration) *live {
	ranks := len(t.hellos)
	l := &live{waits: make([]float64, ranks), handovers: make([]float64, ranks), seconds: make([]float64, ranks)}
	l.Part = &trial.Part{Length: length, Patient: true, Meter: trial.Once(func(ctx context.Context) (result.Trial, error) {
		taken, all, err := t.live(ctx, s, length)
		if err == nil {
			l.add(all)
		}
		return taken, err
	})}
	return l
}

func (l *live) add(all replies) {
	for rank, r := range all {
		l.waits[rank] += r.WaitSeconds
		l.handovers[rank] += r.HandoverSeconds
		l.seconds[rank] += r.Seconds
	}
	// The other ranks do their waiting inside a collective.
	waitsMost := slices.MaxFunc(all, func(a, b reply) int { return cmp.Compare(a.WaitSeconds, b.WaitSeconds) })
	l.timeline = append(l.timeline, waitsMost.Timeline...)
	l.timeline = l.timeline[:min(len(l.timeline), maxTimeline)]
	l.otherLoaders = waitsMost.OtherLoaders
}

// MeasureJob times the job, its replay and its loader alone in turns, until the verdict is settled, and announces it.
func (s *Session) MeasureJob(ctx context.Context) error {
	err := s.measureJob(ctx)
	if s.failedBeyondEpoch() {
		if err := s.restart(ctx); err != nil {
			return err
		}
		err = s.measureJob(ctx)
	}
	if err == nil {
		s.announce()
	}
	return err
}

func (s *Session) warmUp(ctx context.Context) error {
	s.Progress.Wait("letting the job warm up")
	s.own = new(*s.loader.source)
	s.own.name = "own"
	return s.training.explain(s.training.warmUp(ctx, s.own, s.Length))
}

func (s *Session) measureJob(ctx context.Context) error {
	t := s.training
	if err := s.warmUp(ctx); err != nil {
		return err
	}
	s.Progress.Wait(measuring)
	s.live = newLive(t, s.own, s.Length)
	replay := &trial.Part{Patient: true, Meter: trial.Once(func(ctx context.Context) (result.Trial, error) { return t.replay(ctx, s.Length/2) })}
	replay.AfterTrial = func() {
		s.recordJob(replay)
		s.announceIfPlain()
	}
	s.live.Planned = cmp.Or(s.Trials, firstPairs)
	replay.Planned = s.live.Planned
	parts := []*trial.Part{s.live.Part, replay}
	// Every copy of an iterable data set may start at the same place, and a faster one would fill the page cache for the job.
	if !s.own.Iterable {
		parts = append(parts, s.loader.Part)
	}
	err := trial.Loop{}.Finish(ctx, parts...)
	if err == nil {
		err = s.MeasureLoader(ctx)
	}
	if err == nil && s.Trials == 0 {
		err = trial.Loop{}.Run(ctx, parts, s.untilVerdict(replay))
	}
	if errors.Is(err, errEnded) && len(replay.Trials) >= 2 {
		err = s.MeasureLoader(ctx)
	}
	if err != nil {
		return t.explain(err)
	}
	s.warnOfJob()
	return s.watchFedGPUs(ctx)
}

func (s *Session) untilVerdict(replay *trial.Part) trial.StopRule {
	return func() map[*trial.Part]int {
		if result.Judge(s.out).Bound != "unclear" || len(replay.Trials) >= mostPairs || s.live.seconds[0] > verdictSeconds {
			return nil
		}
		return map[*trial.Part]int{s.live.Part: addedPairs, replay: addedPairs}
	}
}

// recordJob comes after each pair of trials.
func (s *Session) recordJob(replay *trial.Part) {
	t, waitShare := s.out.Trace, 0.0
	for rank := range t.Ranks {
		t.Ranks[rank].WaitShare = s.live.waits[rank] / s.live.seconds[rank]
		t.Ranks[rank].HandoverShare = s.live.handovers[rank] / s.live.seconds[rank]
		waitShare = max(waitShare, t.Ranks[rank].WaitShare)
	}
	t.Timeline = slices.Clone(s.live.timeline)
	s.out.Achieved = &result.Achieved{Rate: rates.WithDrift(s.live.Rate()), DataWaitShare: &waitShare}
	s.out.Demand = newDemand(rates.WithDrift(replay.Rate()), "replay", s.training.hellos)
}

func (s *Session) warnOfJob() {
	const cachedFactor, starved = 1.5, 0.25
	if others := s.live.otherLoaders; others > 0 {
		warnings.Add(s.out, "The job also trains on %s. They were replayed too, but the rates, steps and fixes are those of the first.",
			human.Count(others, "other DataLoader"))
	}
	if h, ranks := s.training.hellos[0], len(s.training.hellos); h.WorldSize > ranks {
		warnings.Add(s.out, "Only %d of the job's %d ranks read from a DataLoader, so the rates count what those read.", ranks, h.WorldSize)
	}
	job := s.out.Achieved
	if s.own.Iterable && s.own.Workers > 0 && *job.DataWaitShare > starved && s.out.Loader.ImagesPerSec > cachedFactor*job.ImagesPerSec {
		warnings.Add(s.out, "Copies of the loader are far faster than the job's own. They may start the data set again, and find it in the page cache, "+
			"so storage may be the cause, and the gains of fixes too high.")
	}
}

// watchFedGPUs finds whether a job that does not wait for data keeps its GPUs busy.
func (s *Session) watchFedGPUs(ctx context.Context) error {
	if s.out.Demand.GPUs == 0 || s.training.hasEnded || result.Judge(s.out).Bound != "gpu" {
		return nil
	}
	_, err := s.training.replay(ctx, gpuWindow/2)
	if err == nil {
		stop := watchGPUs(ctx)
		_, err = s.training.replay(ctx, gpuWindow)
		if watched := stop(); err == nil {
			s.out.Trace.GPUBusyShare = busyShare(watched, s.training.hellos)
		}
	}
	if errors.Is(err, errEnded) {
		return nil
	}
	return err
}
