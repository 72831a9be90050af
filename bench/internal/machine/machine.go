// Package machine measures what the storage and the decoders can deliver, whatever loader runs
// on them. Each measurement goes into the run's result as soon as it has a trial.
package machine

import (
	"context"
	"slices"
	"time"

	"github.com/iobound/iobound/bench/internal/meter"
	"github.com/iobound/iobound/bench/internal/pagecache"
	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/loader"
)

// A rate's trials are as long as a deciding one of the pipeline, divided by one of these.
const (
	full    = 1
	half    = 2
	short   = 4
	brief   = 8
	glimpse = 20
)

// Request says what to measure.
type Request struct {
	// Workers are the counts that were asked for, in rising order.
	Workers []int
	// AllCPUs adds a count with one worker per CPU, and FewerWorkers a sweep below it.
	AllCPUs, FewerWorkers bool
	// LoaderWorkers is the concurrency at which storage is measured for a loader.
	LoaderWorkers int
	// OpenTime is how long opening the data set took, if that is known.
	OpenTime time.Duration
}

// Machine holds the meters of one run. It must be closed.
type Machine struct {
	harness meter.Harness
	request Request
	out     *result.Result

	// sweep has a meter for each number of workers, in rising order. The verdict rests on two of them, which may be the same.
	sweep          []*meter.Meter
	asked, allCPUs *meter.Meter
	// storage is nil where reading is not measured alone.
	storage *meter.Meter
	// otherState is the pipeline in the cache state that the verdict is not for, once that is measured.
	otherState *result.Rate
}

// New measures storage too if the result has a place for it.
func New(h meter.Harness, q Request, out *result.Result) *Machine {
	m := &Machine{harness: h, request: q, out: out}
	m.addPipelines()
	if out.Storage != nil {
		m.storage = m.newReading(h.Cache.State, h.Deciding(short))
	}
	m.planLap()
	return m
}

func (m *Machine) planLap() {
	planned := 0
	for _, one := range m.sweep {
		planned += one.Planned
	}
	m.harness.Cache.Plan(planned)
}

// StartOver takes the pipeline's trials so far again, after pagecache.ErrNowCached.
func (m *Machine) StartOver(ctx context.Context) error {
	m.planLap()
	for _, one := range slices.Backward(m.sweep) {
		taken := len(one.Trials)
		one.Reset()
		if err := m.harness.Loop.Run(ctx, []*trial.Part{one.Part}, trial.AtLeast(taken, one.Part)); err != nil {
			return err
		}
	}
	return nil
}

// Close frees the engines.
func (m *Machine) Close() {
	for _, one := range m.sweep {
		one.Close()
	}
}

// Deciding are the parts that a verdict or a guard rests on.
func (m *Machine) Deciding() []*trial.Part {
	parts := []*trial.Part{m.allCPUs.Part}
	if m.asked != m.allCPUs {
		parts = append(parts, m.asked.Part)
	}
	if m.storage != nil {
		parts = append(parts, m.storage.Part)
	}
	return parts
}

// Pipeline is the part with the most workers that were asked for.
func (m *Machine) Pipeline() *trial.Part { return m.asked.Part }

// AllCPUs is the part that shows what the machine can do.
func (m *Machine) AllCPUs() *trial.Part { return m.allCPUs.Part }

// Storage is the part that only reads, or nil.
func (m *Machine) Storage() *trial.Part {
	if m.storage == nil {
		return nil
	}
	return m.storage.Part
}

// FirstBatch is a part that times the opening of the data set and its first batch.
func (m *Machine) FirstBatch(reopen func(context.Context) (*loader.Dataset, error)) *trial.Part {
	part := &trial.Part{Meter: m.harness.FirstBatch(m.asked.Workers(), reopen)}
	// Only the very first opening may have met a cold cache of names, so its time is not kept beside these.
	part.AfterTrial = func() {
		m.out.Pipeline.FirstBatchSeconds = nil
		for _, one := range part.Trials {
			m.out.Pipeline.FirstBatchSeconds = append(m.out.Pipeline.FirstBatchSeconds, one.Seconds)
		}
	}
	return part
}

// MeasurePaced feeds a consumer at the rate of demand.
func (m *Machine) MeasurePaced(ctx context.Context) (err error) {
	if m.harness.Loop.Group == nil {
		m.out.Paced, err = m.harness.Paced(ctx, m.allCPUs.Workers(), m.out.Demand.ImagesPerSec)
	}
	return err
}

// PacedBatches is how many that consumer's pipeline holds.
func (m *Machine) PacedBatches() int { return m.harness.PacedLayout(m.allCPUs.Workers()).Batches }

// MeasureOtherState gives the epochs that the verdict is not for rates of their own.
func (m *Machine) MeasureOtherState(ctx context.Context) error {
	h, state := m.harness, m.harness.Cache.Other
	if state == pagecache.AsFound {
		return nil
	}
	if m.storage != nil {
		reading := m.newReading(state, h.Side(brief))
		if err := h.Measure(ctx, reading); err != nil {
			return err
		}
		if err := m.describeStorage(ctx, state, reading); err != nil {
			return err
		}
	}
	other := h.Decoding("a "+string(state)+" cache", m.sweep[len(m.sweep)-1].Workers(), state, h.Side(brief))
	other.AfterTrial = func() {
		m.otherState = new(other.Rate())
		m.recordPipeline()
	}
	return h.Measure(ctx, other)
}
