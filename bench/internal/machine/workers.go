package machine

import (
	"context"
	"slices"
	"time"

	"github.com/iobound/iobound/bench/internal/meter"
	"github.com/iobound/iobound/bench/internal/pagecache"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/internal/rates"
)

const (
	maxSweepPoints = 5
	// sweepBatchLimit drops a point that nobody asked for if one batch would take longer.
	sweepBatchLimit = 3 * time.Second
)

// workerCounts lists those to measure, in rising order.
func (q Request) workerCounts(cpus int) []int {
	counts := slices.Clone(q.Workers)
	most := max(slices.Max(counts), cpus)
	// Every rank needs as many points, so a count that repeats is only dropped together with the sweep below it.
	if q.AllCPUs {
		counts = append(counts, most)
	}
	if !q.FewerWorkers {
		return counts
	}
	for n := 1; n < most; n *= 2 {
		if n<<maxSweepPoints >= most {
			counts = append(counts, n)
		}
	}
	slices.Sort(counts)
	return slices.Compact(counts)
}

// addPipelines gives full trials to the most workers that were asked for and, since a verdict is about the whole machine, to one per CPU.
func (m *Machine) addPipelines() {
	h, counts := m.harness, m.request.workerCounts(m.harness.CPUs)
	asked := slices.Index(counts, slices.Max(m.request.Workers))
	for i, workers := range counts {
		plan := h.Deciding(full)
		switch {
		case i == asked || i == len(counts)-1:
		case slices.Contains(m.request.Workers, workers):
			plan = h.Side(short)
		default:
			plan = h.Side(brief)
		}
		one := h.Decoding(human.Count(workers, "worker"), workers, h.Cache.State, plan)
		one.AfterTrial = m.recordPipeline
		m.sweep = append(m.sweep, one)
	}
	m.asked, m.allCPUs = m.sweep[asked], m.sweep[len(counts)-1]
}

// SweepWorkers measures the counts that decide nothing.
func (m *Machine) SweepWorkers(ctx context.Context) error {
	above := m.allCPUs
	for _, one := range slices.Backward(m.sweep) {
		if one != m.asked && one != m.allCPUs {
			if m.tooSlowToSweep(one, above) {
				continue
			}
			if err := m.harness.Measure(ctx, one); err != nil {
				return err
			}
		}
		above = one
	}
	return nil
}

// tooSlowToSweep projects a batch's time from the point above.
func (m *Machine) tooSlowToSweep(one, above *meter.Meter) bool {
	rate := above.Rate().ImagesPerSec * float64(one.Workers()) / float64(above.Workers())
	return !slices.Contains(m.request.Workers, one.Workers()) && float64(m.harness.BatchSize)/rate > sweepBatchLimit.Seconds()
}

// recordPipeline writes what the pipelines' meters have found so far.
func (m *Machine) recordPipeline() {
	p := &m.out.Pipeline
	p.Sweep = nil
	for _, one := range m.sweep {
		if len(one.Trials) == 0 {
			continue
		}
		point := m.point(one)
		p.Sweep = append(p.Sweep, point)
		if one == m.asked || len(m.asked.Trials) == 0 {
			p.Point = point
		}
	}
	if len(p.Sweep) > 1 {
		p.KneeWorkers = rates.Knee(p.Sweep, func(p result.Point) float64 { return p.ImagesPerSec }).Workers
	}
	if m.otherState != nil {
		p.Warm, p.Cold = new(p.Sweep[len(p.Sweep)-1].Rate), m.otherState
		if m.harness.Cache.State == pagecache.Cold {
			p.Warm, p.Cold = p.Cold, p.Warm
		}
	}
	if p.FirstBatchSeconds == nil && m.request.OpenTime > 0 && len(m.asked.Trials) > 0 {
		p.FirstBatchSeconds = []float64{(m.request.OpenTime + m.asked.FirstBatch).Seconds()}
	}
	m.recordFailures()
}

func (m *Machine) point(one *meter.Meter) result.Point {
	point := one.Point()
	if one == m.asked || one == m.allCPUs {
		point.Rate = rates.WithDrift(point.Rate)
	}
	if m.storage != nil && len(m.storage.Trials) > 0 {
		point.CPUMillis = withReading(point.CPUMillis, m.storage.Point().CPUMillisPerImage)
	}
	return point
}

// withReading takes the CPU time of reading out of the other steps.
func withReading(split result.CPUSplit, read float64) result.CPUSplit {
	total := split.Decode + split.Resize
	if read >= total {
		return split
	}
	return result.CPUSplit{Read: read, Decode: split.Decode * (1 - read/total), Resize: split.Resize * (1 - read/total)}
}

// recordFailures also says how many different records the share of failures rests on.
func (m *Machine) recordFailures() {
	p, cache, count := &m.out.Pipeline, m.harness.Cache, m.harness.Failures.Count()
	p.Failed = count.Records
	p.FailedShare = float64(count.Failed) / float64(max(1, count.Tried))
	p.Tried = count.Tried
	if cache.State == pagecache.Warm && !cache.AllWarm() {
		p.Tried = min(p.Tried, cache.Order(pagecache.Warm).Images())
	}
	p.Failures = nil
	for _, failure := range count.Named {
		p.Failures = append(p.Failures, result.Failure(failure))
	}
}
