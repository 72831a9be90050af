package traced

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/iobound/iobound/bench/result"
)

const (
	// firstSteps fill the replay.
	firstSteps = 4
	// The job is warm once two windows in a row agree to within steadyRatio, or after maxWarmUps of them.
	steadyRatio = 1.15
	maxWarmUps  = 8
	// A loader's queues are filling while its workers make fillingRatio times what the job takes. That is waited out for up to maxFillingRounds.
	fillingRatio     = 1.1
	maxFillingRounds = 4
)

// training lets the job take steps, on any source's batches.
type training struct {
	*job
	// stepsPerBatch is above 1 for a job with several backward passes, and below for one that puts batches together.
	stepsPerBatch float64
	// stepSeconds is its latest time for a batch that costs nothing.
	stepSeconds float64
}

// train runs a window. Every rank stops at the same step, or their collectives would hang.
func (t *training) train(ctx context.Context, source string, w window) (replies, error) {
	steps := func(batches int) int { return max(1, int(math.Round(float64(batches)*t.stepsPerBatch))) }
	for range 3 {
		first := t.step + steps(w.skip)
		all, err := t.ask(ctx, "train", arguments{"source": source, "first_step": first, "last_step": first + steps(w.count), "room": w.room})
		if err != nil || all.seconds() > 0 && all.images() > 0 {
			return all, err
		}
		w.count *= 4 // a validation fell into every step
	}
	return nil, errors.New("the job validates after every step, so its training cannot be timed; give it more data, or validate less often")
}

// warmUp lets kernels be tuned and compiled, and finds the job's pace.
func (t *training) warmUp(ctx context.Context, own *source, length time.Duration) error {
	t.stepsPerBatch = 1
	all, err := t.train(ctx, own.name, window{count: firstSteps})
	if err != nil {
		return err
	}
	t.stepsPerBatch = float64(all[0].Steps) / float64(all[0].Batches)
	t.stepSeconds = max(all[0].Seconds-all[0].WaitSeconds, 1e-6) / float64(all[0].Batches)
	for range maxWarmUps {
		before := t.stepSeconds
		if _, err := t.replay(ctx, length/4); err != nil {
			return err
		}
		if t.stepSeconds*steadyRatio > before {
			break
		}
	}
	return nil
}

// replay times the job on batches that it has had before.
func (t *training) replay(ctx context.Context, length time.Duration) (result.Trial, error) {
	const most = 1e5
	all, err := t.train(ctx, "replay", window{skip: 2, count: int(min(max(2, length.Seconds()/t.stepSeconds), most))})
	if err != nil {
		return result.Trial{}, err
	}
	t.stepSeconds = all.seconds() / float64(all.batches())
	return result.Trial{Images: all.images(), Seconds: all.seconds()}, nil
}

// settle feeds the job from a source, untimed, until its queues have their lasting length. While they fill, the job
// is slower than later: the workers take more CPU time, and further batches may need new pinned memory.
func (t *training) settle(ctx context.Context, s *source) error {
	if s.isSettled || s.Workers == 0 {
		return nil
	}
	s.isSettled = true
	for range maxFillingRounds {
		all, err := t.train(ctx, s.name, window{count: max(2, s.round())})
		if err != nil || !slices.ContainsFunc(all, func(r reply) bool { return r.MadeBatches > fillingRatio*float64(r.Batches) }) {
			return err
		}
	}
	return nil
}

// live times the job on a source's batches.
func (t *training) live(ctx context.Context, s *source, length time.Duration) (result.Trial, replies, error) {
	if err := t.settle(ctx, s); err != nil {
		return result.Trial{}, nil, err
	}
	w := s.plan(length, max(s.liveSeconds, s.aloneSeconds, t.stepSeconds))
	all, err := t.train(ctx, s.name, w)
	if err != nil {
		return result.Trial{}, nil, err
	}
	s.learnEpoch(all)
	s.liveSeconds = all.seconds() / float64(all.batches())
	return s.trial(w, all, t.stepSeconds), all, nil
}
