// Package meter times iobound's pipeline: with its decoding, reading alone, or behind a consumer at the GPU's pace.
package meter

import (
	"context"
	"time"

	"github.com/iobound/iobound/bench/internal/pagecache"
	"github.com/iobound/iobound/bench/internal/pipeline"
	"github.com/iobound/iobound/bench/internal/repack"
	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/loader"
)

// maxSideTrials is what a rate gets that does not decide the verdict.
const maxSideTrials = 3

// Harness is what the measurements of one data set share. Copy it to try a change.
type Harness struct {
	pipeline.Workload
	Cache    *pagecache.Cache
	Loop     trial.Loop
	Progress trial.Reporter
	// Duration is the length of a deciding trial, and Trials how many are planned.
	Duration time.Duration
	Trials   int
	Seed     uint64
	Origin   repack.Origin
}

// Repacking is the data set with the cache's sample, for the fixes that write it again.
func (h Harness) Repacking() repack.Source {
	return repack.Source{Origin: h.Origin, Data: h.Data, Samples: h.Cache.Samples}
}

// Plan is the length and the number of a rate's trials.
type Plan struct {
	Length time.Duration
	Trials int
	// Longest, if set, is how long a trial may get for the sake of spanning several batches.
	Longest time.Duration
}

// Deciding is for a rate that decides the verdict, with trials of Duration over a divisor.
func (h Harness) Deciding(divisor int) Plan {
	return Plan{Length: max(h.Duration/time.Duration(divisor), 1), Trials: h.Trials, Longest: h.Duration}
}

// Side is for any other rate.
func (h Harness) Side(divisor int) Plan {
	return Plan{Length: h.Deciding(divisor).Length, Trials: min(h.Trials, maxSideTrials)}
}

// Decoding is a meter of the whole pipeline.
func (h Harness) Decoding(name string, workers int, state pagecache.State, plan Plan) *Meter {
	return h.newMeter(name, h.layout(workers), state, h.Cache.Order(state), plan)
}

// layout follows the order over the whole data set, so that the readers are the same in every state of the cache.
func (h Harness) layout(workers int) pipeline.Layout {
	return h.Layout(workers, h.Cache.Order(pagecache.AsFound))
}

// Reading is a meter of storage alone.
func (h Harness) Reading(name string, state pagecache.State, o *pipeline.Order, plan Plan) *Meter {
	return h.newMeter(name, h.ReadLayout(o), state, o, plan)
}

// WithReaders is for reading alone with some reads in flight, in batches of one wave of them. Zero readers suit the data.
func (h Harness) WithReaders(readers int) Harness {
	h.Readers = readers
	h.BatchSize = 1
	return h
}

// OtherOrder is a new order of the data set, which starts at a random place.
func (h Harness) OtherOrder(name string) *pipeline.Order {
	o := pipeline.NewOrder(name, h.Data.Info(), h.Data.Units(), h.Seed+1)
	o.Jump()
	return o
}

// Measure gives one meter all of its trials, and closes it.
func (h Harness) Measure(ctx context.Context, m *Meter) error {
	defer m.Close()
	return h.Loop.Finish(ctx, m.Part)
}

// start enters a state of the cache, and begins to read in it.
func (h Harness) start(ctx context.Context, p *pipeline.Pipeline, state pagecache.State, o *pipeline.Order, requests *requestLog) (*pipeline.Stream, error) {
	if err := h.Cache.Enter(ctx, state); err != nil {
		return nil, err
	}
	return p.Start(ctx, o, func() loader.ReadOptions { return h.Cache.ReadOptions(state, requests.newObserver()) })
}
