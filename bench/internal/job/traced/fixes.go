package traced

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/iobound/iobound/bench/internal/ranks"
	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/internal/warnings"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/internal/student"
)

const (
	// A fix gets fewestFixPairs of trials. One that looks like a gain gets more, until its interval reaches no further than exactGain.
	fewestFixPairs, mostFixPairs = 2, 8
	promisingGain, exactGain     = 1.05, 1.1
	// fixSeconds is the time of all fixes' trials after which none gets more than it needs to be listed.
	fixSeconds = 60
	// A fix whose gain is in doubt, and below smallGain, is given up after doubtSeconds of its own trials.
	smallGain, doubtSeconds = 1.2, 15
)

// TryFixes feeds the job from changed copies of its loader, each in turns with its own. A failure costs the advice, and not the run.
func (s *Session) TryFixes(ctx context.Context) error {
	all, err := s.allCandidates(ctx)
	spent := 0.0
	for _, c := range all {
		if err != nil {
			break
		}
		s.Progress.Wait("trying a fix: " + c.Name)
		if err = s.try(ctx, c, &spent); s.failedBeyondEpoch() {
			err = s.tryAfterRestart(ctx, c, &spent)
		}
		switch {
		case errors.Is(err, errInapplicable):
			err = nil
		case errors.As(err, &refusal{}):
			warnings.Add(s.out, "The fix %s could not be tried: %v.", c.Name, err)
			err = s.training.closeCopy(ctx, &source{name: c.Name})
		}
	}
	if err != nil && ctx.Err() == nil && s.Group == nil {
		warnings.Add(s.out, "Not all fixes were tried, since %v.", err)
		return nil
	}
	return err
}

func (s *Session) allCandidates(ctx context.Context) ([]candidate, error) {
	t, onGPU := s.out.Trace, s.out.Demand.GPUs > 0
	switch bound := result.Judge(s.out).Bound; {
	case bound == "gpu" && onGPU && !t.DataLoader.PinMemory:
		return []candidate{pinning()}, nil
	case bound == "gpu" || bound == "unclear":
		return nil, nil
	case t.DataLoader.IsPipeline():
		return pipelineCandidates(t), nil
	}
	decoding, err := s.decodingCandidates(ctx)
	if err != nil && ctx.Err() == nil {
		warnings.Add(s.out, "Smaller images could not be tried: %v.", err)
	}
	// Each iobound has copies of its own, and all must try the same fixes.
	counts, err := ranks.Gather(s.Group, "the fixes", len(decoding))
	if err != nil || slices.Min(counts) != slices.Max(counts) {
		decoding = nil
	}
	all := append(candidates(t, s.profile, onGPU, s.own.turnsCount(s.Length)), decoding...)
	if s.Program != "" {
		// It comes last, since a job that cannot take batches on its GPU fails with it.
		all = append(all, pipeline(s.Program))
	}
	return all, cmp.Or(err, ctx.Err())
}

func (s *Session) tryAfterRestart(ctx context.Context, c candidate, spent *float64) error {
	if err := s.restart(ctx); err != nil {
		return err
	}
	if err := s.warmUp(ctx); err != nil {
		return err
	}
	return s.try(ctx, c, spent)
}

func (s *Session) try(ctx context.Context, c candidate, spent *float64) error {
	if err := s.checkRoom(c); err != nil {
		return err
	}
	changed, opened, err := s.training.open(ctx, c.Name, c.variant)
	if c.change == "pipeline" {
		s.out.Trace.PipelineObstacle = opened.Obstacle
	}
	if err != nil {
		return err
	}
	c.Code = cmp.Or(c.Code, opened.Code)
	err = errEnded
	if !s.training.hasEnded {
		err = s.compare(ctx, &c.Tried, newLive(s.training, s.own, s.Length).Part, newLive(s.training, changed, s.Length).Part, spent)
	}
	if errors.Is(err, errEnded) {
		c.Alone = true
		err = s.compare(ctx, &c.Tried, newAlone(s.training.job, s.loader.source, s.Length, 0).Part, newAlone(s.training.job, changed, s.Length, 0).Part, spent)
	}
	if err != nil {
		return err
	}
	s.out.Loader.Tried = append(s.out.Loader.Tried, c.Tried)
	return s.training.closeCopy(ctx, changed)
}

// checkRoom refuses a copy whose batches might not fit in shared memory, since a worker that dies takes the job with it.
func (s *Session) checkRoom(c candidate) error {
	h := s.training.hellos[0]
	if h.IsPipeline() || c.change == "pipeline" {
		return nil // it checks its own memory, and needs no /dev/shm
	}
	workers, _ := c.settings["num_workers"].(int)
	factor, _ := c.settings["prefetch_factor"].(int)
	need := int64(len(s.training.own)*cmp.Or(workers, h.Workers)*(cmp.Or(factor, h.PrefetchFactor)+1)) * int64(h.BatchBytes)
	room := host.AvailableMemory() / 2
	if shared, known := host.SharedMemoryBytes(); known {
		room = min(room, shared)
	}
	tooLarge, err := s.Group.Any("room for a fix", need > room)
	if tooLarge && err == nil {
		return refusal{fmt.Sprintf("its batches may need %s of /dev/shm and memory, and %s is free", human.Bytes(need), human.Bytes(room))}
	}
	return err
}

func (s *Session) compare(ctx context.Context, tried *result.Tried, before, after *trial.Part, spent *float64) error {
	rule := func() map[*trial.Part]int {
		if more := s.morePairs(before.Trials, after.Trials, *spent); more > 0 {
			return map[*trial.Part]int{before: more, after: more}
		}
		return nil
	}
	if err := (trial.Loop{}).Run(ctx, []*trial.Part{after, before}, rule); err != nil {
		return err
	}
	*spent += secondsOf(before.Trials, after.Trials)
	tried.Before, tried.After = before.Rate(), after.Rate()
	return nil
}

// morePairs goes by the trials alone, and not by a clock, so that every iobound of a run decides alike.
func (q Request) morePairs(before, after []result.Trial, spent float64) int {
	taken := len(after)
	if q.Trials > 0 || taken == 0 {
		return cmp.Or(q.Trials, fewestFixPairs) - taken
	}
	gain := result.Measured(after).ImagesPerSec / result.Measured(before).ImagesPerSec
	reach := math.Exp(student.PairedHalfWidth(logRates(before), logRates(after), 0.95))
	unsure := taken == fewestFixPairs && leaveDoubt(pairGain(before[0], after[0]), pairGain(before[1], after[1]))
	switch {
	case taken >= mostFixPairs || gain < promisingGain && !unsure:
		return 0
	case taken == fewestFixPairs:
		return 2
	case gain <= reach && gain < smallGain && secondsOf(before, after) > doubtSeconds:
		return 0
	case gain <= reach || reach > exactGain && spent < fixSeconds:
		return 2
	}
	return 0
}

// leaveDoubt is true of two pairs that disagree, unless both were losses. They are too few to say that there is no gain.
func leaveDoubt(first, second float64) bool {
	better, worse := max(first, second), min(first, second)
	return better > 1 && better > exactGain*worse
}

func secondsOf(before, after []result.Trial) (seconds float64) {
	for _, one := range slices.Concat(before, after) {
		seconds += one.Seconds
	}
	return seconds
}

func pairGain(before, after result.Trial) float64 {
	return float64(after.Images) / after.Seconds * before.Seconds / float64(before.Images)
}

func logRates(trials []result.Trial) (logs []float64) {
	for _, one := range trials {
		logs = append(logs, math.Log(float64(one.Images)/one.Seconds))
	}
	return logs
}
