package traced

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/iobound/iobound/bench/internal/ranks"
	"github.com/iobound/iobound/bench/internal/warnings"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/internal/human"
)

// A run should end within three minutes of the job's first batch. After exactSeconds, no fix gets more trials than it needs
// to be listed. After longShotSeconds, none is begun that is unlikely to gain.
const exactSeconds, longShotSeconds = 100, 130

// TryFixes feeds the job from changed copies of its loader, each in turns with its own. A failure costs the advice, and not the run.
func (s *Session) TryFixes(ctx context.Context) error {
	all, err := s.allCandidates(ctx)
	if err == nil {
		err = s.tryAll(ctx, all)
	}
	if err != nil && ctx.Err() == nil && s.Group == nil {
		warnings.Add(s.out, "Not all fixes were tried, since %v.", err)
		return nil
	}
	return err
}

func (s *Session) tryAll(ctx context.Context, all []candidate) error {
	likely, longShots := splitLongShots(all, s.out.Trace, s.profile.busyCPUs(s.out.Loader.ImagesPerSec))
	for i, c := range slices.Concat(likely, longShots) {
		if i >= len(likely) && s.Trials == 0 && s.spent() > longShotSeconds {
			warnOfUntried(s.out, longShots[i-len(likely):])
			break
		}
		if err := s.tryOrPassOver(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

func warnOfUntried(out *result.Result, left []candidate) {
	var codes []string
	for _, c := range left {
		codes = append(codes, c.Code)
	}
	warnings.Add(out, "There was no time to try %s. The workers already keep the CPUs busy, so expect no gain; --trials 4 tries every fix.",
		strings.Join(codes, " or "))
}

// tryOrPassOver gives an error only if the job cannot go on.
func (s *Session) tryOrPassOver(ctx context.Context, c candidate) error {
	s.Progress.Wait("trying a fix: " + c.Name)
	err := s.try(ctx, c)
	if s.failedBeyondEpoch() {
		err = s.tryAfterRestart(ctx, c)
	}
	switch {
	case errors.Is(err, errInapplicable):
		return nil
	case errors.As(err, &refusal{}):
		warnings.Add(s.out, "The fix %s could not be tried: %v.", c.Name, err)
		return s.training.closeCopy(ctx, &source{name: c.Name})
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
		// It comes after the other likely ones, since a job that cannot take batches on its GPU fails with it.
		all = append(all, pipeline(s.Program))
	}
	return all, cmp.Or(err, ctx.Err())
}

func (s *Session) tryAfterRestart(ctx context.Context, c candidate) error {
	if err := s.restart(ctx); err != nil {
		return err
	}
	if err := s.warmUp(ctx); err != nil {
		return err
	}
	return s.try(ctx, c)
}

func (s *Session) try(ctx context.Context, c candidate) error {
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
		err = s.compare(ctx, &c.Tried, newLive(s.training, s.own, s.Length).Part, newLive(s.training, changed, s.Length).Part)
	}
	if errors.Is(err, errEnded) {
		c.Alone = true
		err = s.compare(ctx, &c.Tried, newAlone(s.training.job, s.loader.source, s.Length, 0).Part, newAlone(s.training.job, changed, s.Length, 0).Part)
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
