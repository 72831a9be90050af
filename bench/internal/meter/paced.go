package meter

import (
	"context"
	"time"

	"github.com/iobound/iobound/bench/internal/pipeline"
	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/result"
)

const (
	// The consumer runs for pacedTrials times Duration, or up to longestPaced times where its steps are long.
	pacedTrials, longestPaced = 2, 6
	fewestSteps               = 3
	timelineSlices            = 60
	// pacedBatches is one in the GPU's hands and two prefetched.
	pacedBatches = 3
)

// stall is a wait for a batch, in time since the consumer started.
type stall struct{ from, to time.Duration }

// PacedLayout is that of the pipeline behind Paced.
func (h Harness) PacedLayout(workers int) pipeline.Layout {
	l := h.layout(workers)
	l.Batches = max(l.Batches, pacedBatches)
	return l
}

// Paced plays the GPU: it holds each batch for as long as a step at the rate of demand would.
// It returns nil if there is time for too few steps to tell anything.
func (h Harness) Paced(ctx context.Context, workers int, demand float64) (*result.Paced, error) {
	stepSeconds := float64(h.BatchSize) / demand
	if fewestSteps*stepSeconds > longestPaced*h.Duration.Seconds() {
		return nil, nil
	}
	step := time.Duration(stepSeconds * float64(time.Second))
	p, err := pipeline.Open(ctx, h.Workload, h.PacedLayout(workers))
	if err != nil {
		return nil, err
	}
	defer p.Close()
	stream, err := h.start(ctx, p, h.Cache.State, h.Cache.Order(h.Cache.State), nil)
	if err != nil {
		return nil, err
	}
	defer stream.Stop()
	var warmUp time.Duration
	if p.Engine().OnGPU {
		warmUp = min(firstGPUWarmUp, h.Duration)
	}
	if _, err := (&consumer{stream: stream}).warmUp(warmUp); err != nil {
		return nil, err
	}
	return h.pace(ctx, stream, step, max(pacedTrials*h.Duration, fewestSteps*step))
}

// batchSource is a stream.
type batchSource interface {
	Next(cancel <-chan struct{}) (*pipeline.Batch, error)
	Release(*pipeline.Batch)
}

// pace runs the steps on a clock of their own, so that oversleeping is not taken for work.
func (h Harness) pace(ctx context.Context, batches batchSource, step, length time.Duration) (*result.Paced, error) {
	var start time.Time
	var now time.Duration
	var stalls []stall
	for now < length {
		b, err := batches.Next(nil)
		if err != nil {
			return nil, err
		}
		if start.IsZero() {
			start = b.Finished
		}
		if ready := b.Finished.Sub(start); ready > now {
			stalls = append(stalls, stall{now, ready})
			now = ready
		}
		now += step
		select {
		case <-time.After(time.Until(start.Add(now))):
		case <-ctx.Done():
		}
		batches.Release(b)
		h.Progress.Report(trial.Progress{Stage: "at the GPU's pace", Done: min(1, now.Seconds()/length.Seconds()), Images: h.BatchSize})
	}
	return summarise(stalls, now), nil
}

func summarise(stalls []stall, length time.Duration) *result.Paced {
	paced := &result.Paced{Seconds: length.Seconds(), Timeline: make([]float64, timelineSlices)}
	slice := length.Seconds() / timelineSlices
	for _, s := range stalls {
		from, to := s.from.Seconds(), s.to.Seconds()
		paced.WaitShare += (to - from) / paced.Seconds
		paced.LongestStallSeconds = max(paced.LongestStallSeconds, to-from)
		for i := int(from / slice); i < timelineSlices && float64(i)*slice < to; i++ {
			paced.Timeline[i] += (min(to, float64(i+1)*slice) - max(from, float64(i)*slice)) / slice
		}
	}
	return paced
}
