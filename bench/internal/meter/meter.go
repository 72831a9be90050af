package meter

import (
	"context"
	"time"

	"github.com/iobound/iobound/bench/internal/calibrate"
	"github.com/iobound/iobound/bench/internal/pagecache"
	"github.com/iobound/iobound/bench/internal/pipeline"
	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/result"
)

// The queues settle for a share of a trial's length. Later turns need less, as nothing is left to allocate.
const (
	firstWarmUpShare, maxFirstWarmUp = 4, 500 * time.Millisecond
	laterWarmUpShare, maxLaterWarmUp = 10, 200 * time.Millisecond
	// A GPU engine grows its buffers at first, and fills its lanes in every turn.
	firstGPUWarmUp, laterGPUWarmUp = 400 * time.Millisecond, 60 * time.Millisecond
)

// Meter times a pipeline. Each turn starts it anew, so nothing that was made during a pause is counted. It must be closed.
type Meter struct {
	*trial.Part
	// FirstBatch is how long the first turn took to fill one.
	FirstBatch time.Duration

	harness Harness
	name    string
	layout  pipeline.Layout
	state   pagecache.State
	order   *pipeline.Order
	longest time.Duration

	pipeline *pipeline.Pipeline
	isOpen   bool
	// consumer and sampler are there from Resume to Pause.
	consumer *consumer
	sampler  *calibrate.Sampler
	// fresh is set from Resume to the next trial.
	fresh bool

	usage usage
	// requests is nil unless the pipeline only reads.
	requests *requestLog
}

func (h Harness) newMeter(name string, l pipeline.Layout, state pagecache.State, o *pipeline.Order, plan Plan) *Meter {
	m := &Meter{harness: h, name: name, layout: l, state: state, order: o, longest: plan.Longest}
	m.Part = &trial.Part{Meter: m, Length: plan.Length, Planned: plan.Trials}
	if l.ReadOnly {
		m.requests = &requestLog{}
	}
	return m
}

// Resume starts the pipeline, and lets its queues settle.
func (m *Meter) Resume(ctx context.Context) error {
	// Warming the cache again is no part of the time to a first batch.
	if err := m.harness.Cache.Enter(ctx, m.state); err != nil {
		return err
	}
	began := time.Now()
	if err := m.open(ctx); err != nil {
		return err
	}
	m.requests.begin()
	stream, err := m.harness.start(ctx, m.pipeline, m.state, m.order, m.requests)
	if err != nil {
		return err
	}
	m.consumer = &consumer{stream: stream}
	m.sampler = m.startSampler()
	first, err := m.consumer.warmUp(m.warmUpTime())
	if err != nil {
		m.stop()
		return err
	}
	if m.FirstBatch == 0 {
		m.FirstBatch = first.Sub(began)
	}
	m.fresh = true
	m.consumer.keepBusy()
	return nil
}

func (m *Meter) open(ctx context.Context) error {
	if m.isOpen {
		return nil
	}
	p, err := pipeline.Open(ctx, m.harness.Workload, m.layout)
	if err == nil {
		m.pipeline, m.isOpen = p, true
	}
	return err
}

func (m *Meter) startSampler() *calibrate.Sampler {
	// The other ranks would count as other work, and every one of them would pay for the rounds.
	if m.harness.Loop.Group != nil {
		return calibrate.Idle()
	}
	return calibrate.Start()
}

func (m *Meter) warmUpTime() time.Duration {
	warmUp, onGPU := min(m.Length/laterWarmUpShare, maxLaterWarmUp), laterGPUWarmUp
	if len(m.Trials) == 0 {
		warmUp, onGPU = min(m.Length/firstWarmUpShare, maxFirstWarmUp), firstGPUWarmUp
	}
	if m.pipeline.Engine().OnGPU {
		// Trials of a few milliseconds are a test's, which needs no exact rate.
		return max(warmUp, min(onGPU, 2*m.Length))
	}
	return warmUp
}

// Trial runs from the end of one batch to the end of another, so nothing made beforehand is counted.
func (m *Meter) Trial(context.Context) (result.Trial, error) {
	if err := m.consumer.takeOver(); err != nil {
		return result.Trial{}, err
	}
	defer m.consumer.keepBusy()
	if m.fresh && m.harness.Loop.Group != nil {
		// The batch in hand was begun before every rank was reading.
		if err := m.consumer.take(nil); err != nil {
			return result.Trial{}, err
		}
	}
	m.fresh = false
	m.harness.Cache.BeforeTrial()
	before := readClocks(m.consumer.stream, m.sampler)
	timed, err := m.timeBatches(before.stream)
	if err != nil {
		return result.Trial{}, err
	}
	if err := m.harness.Cache.AfterTrial(m.order); err != nil {
		return result.Trial{}, err
	}
	m.usage.add(before, readClocks(m.consumer.stream, m.sampler))
	return timed, nil
}

// timeBatches goes on until the workers' clocks have moved. A trial of a few milliseconds could otherwise
// hold only batches that were already waiting, and so not say where the time went.
func (m *Meter) timeBatches(before pipeline.Clocks) (result.Trial, error) {
	c := m.consumer
	start, images := c.last, 0
	for !m.isLongEnough(c.last.Sub(start), images/m.layout.BatchSize) || c.stream.Clocks().Busy <= before.Busy {
		previous := c.last
		if err := c.take(nil); err != nil {
			return result.Trial{}, err
		}
		images += m.layout.BatchSize
		done := float64(len(m.Trials)) + min(1, c.last.Sub(start).Seconds()/m.Length.Seconds())
		m.harness.Progress.Report(trial.Progress{
			Stage: m.name, Done: done / float64(max(m.Planned, len(m.Trials)+1)), Images: m.layout.BatchSize, Elapsed: c.last.Sub(previous),
		})
	}
	return result.Trial{Images: images, Seconds: c.last.Sub(start).Seconds()}, nil
}

// isLongEnough stretches a deciding trial of slow storage over several waves of reads. One late read
// delays a batch by a whole wave, which would otherwise halve the trial's rate.
func (m *Meter) isLongEnough(elapsed time.Duration, batches int) bool {
	const fewestWaves = 4
	return elapsed >= m.Length && (batches >= fewestWaves || elapsed >= m.longest)
}

// Pause stops the pipeline, and waits for its reads.
func (m *Meter) Pause(context.Context) error {
	err := m.consumer.takeOver()
	m.stop()
	// The reads that were in flight have ended, which completes the count of the device's.
	if m.requests != nil && len(m.Trials) > 0 && m.AfterTrial != nil {
		m.AfterTrial()
	}
	return err
}

func (m *Meter) stop() {
	m.sampler.Stop()
	m.consumer.stream.Stop()
	m.requests.end()
	m.consumer, m.sampler = nil, nil
}

// Close frees the engine. The meter's figures stay.
func (m *Meter) Close() {
	if m.isOpen {
		m.pipeline.Close()
		m.isOpen = false
	}
}

// Reset forgets the trials.
func (m *Meter) Reset() {
	m.Trials, m.Spent, m.TooSlow = nil, 0, false
	m.usage = usage{}
}

// Workers is the number that decode.
func (m *Meter) Workers() int { return m.layout.Workers }

// Point sums up the trials, of which it needs one.
func (m *Meter) Point() result.Point {
	l := m.pipeline.Layout()
	point := result.Point{Workers: l.Workers, Rate: m.Rate(), Readers: l.Readers, BatchesInFlight: l.Batches, BatchMemoryBytes: m.pipeline.BatchBytes()}
	m.usage.describe(&point, m.pipeline.Engine().OnGPU)
	return point
}

// ReadPoint sums up the trials of a meter of reading, whose order has a name.
func (m *Meter) ReadPoint(order string) result.ReadPoint {
	return result.ReadPoint{Order: order, Readers: m.layout.Readers, Rate: m.Rate()}
}
