package meter

import (
	"context"
	"errors"
	"time"

	"github.com/iobound/iobound/bench/internal/pipeline"
	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/loader"
)

// FirstBatch is a meter whose trials each open the data set again, and fill one batch.
func (h Harness) FirstBatch(workers int, reopen func(context.Context) (*loader.Dataset, error)) trial.Meter {
	return trial.Once(func(ctx context.Context) (result.Trial, error) {
		took, err := h.timeFirstBatch(ctx, workers, reopen)
		return result.Trial{Images: h.BatchSize, Seconds: took.Seconds()}, err
	})
}

func (h Harness) timeFirstBatch(ctx context.Context, workers int, reopen func(context.Context) (*loader.Dataset, error)) (time.Duration, error) {
	state := h.Cache.State
	if err := h.Cache.Enter(ctx, state); err != nil {
		return 0, err
	}
	start := time.Now()
	data, err := reopen(ctx)
	if err != nil {
		return 0, err
	}
	defer data.Close()
	if data.Units() != h.Data.Units() {
		return 0, errors.New("the data set changed during the run; run again once nothing writes to it")
	}
	h.Data = data
	p, err := pipeline.Open(ctx, h.Workload, h.layout(workers))
	if err != nil {
		return 0, err
	}
	defer p.Close()
	stream, err := h.start(ctx, p, state, h.Cache.Order(state), nil)
	if err != nil {
		return 0, err
	}
	defer stream.Stop()
	first, err := (&consumer{stream: stream}).warmUp(0)
	return first.Sub(start), err
}
