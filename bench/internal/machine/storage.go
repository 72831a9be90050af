package machine

import (
	"context"
	"time"

	"github.com/iobound/iobound/bench/internal/meter"
	"github.com/iobound/iobound/bench/internal/pagecache"
	"github.com/iobound/iobound/bench/internal/pipeline"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/rates"
)

const (
	mostReaders = 256
	// readersPerImage spares a handful of images hundreds of readers, which would only meet in the same few files.
	readersPerImage = 4
	sweepRoomBytes  = 64 << 20
	// Object storage needs hundreds of reads in flight also where each is large. They get the memory divided by this.
	objectRoomDivisor = 4
	// wavesPerPoint is about how many times a point of a sweep reads with all of its readers.
	wavesPerPoint = 5
	// The sweeps stop once they have taken as long as this many full trials, and at least minSweepTime.
	sweepTrials  = 10
	minSweepTime = 10 * time.Second
)

// newReading is the meter of a state's own rate.
func (m *Machine) newReading(state pagecache.State, plan meter.Plan) *meter.Meter {
	h := m.harness
	reading := h.Reading("storage, "+string(state), state, h.Cache.Order(state), plan)
	reading.AfterTrial = func() { m.recordStorage(state, reading) }
	return reading
}

func (m *Machine) recordStorage(state pagecache.State, reading *meter.Meter) {
	s, point := m.out.Storage, reading.Point()
	if reading == m.storage {
		point.Rate = rates.WithDrift(point.Rate)
		s.Calibration = point.Calibration
		m.recordPipeline() // for the CPU time of reading
	}
	detail := s.WarmDetail
	if state == pagecache.Cold {
		s.Cold, detail = &point.Rate, s.ColdDetail
		s.ColdProof = m.harness.Cache.Prove(reading.Traffic())
	} else {
		s.Warm = &point.Rate
	}
	if detail != nil {
		detail.BytesPerSec = m.bytesPerSec(point.Rate)
	}
}

func (m *Machine) bytesPerSec(rate result.Rate) float64 {
	return rate.ImagesPerSec * float64(pipeline.ImageBytes(m.harness.Data.Info()))
}

// DescribeStorage measures the latencies, and the rate that a loader's workers would get.
func (m *Machine) DescribeStorage(ctx context.Context) error {
	if m.storage == nil {
		return nil
	}
	return m.describeStorage(ctx, m.harness.Cache.State, m.storage)
}

func (m *Machine) describeStorage(ctx context.Context, state pagecache.State, main *meter.Meter) error {
	h := m.harness.WithReaders(m.request.LoaderWorkers)
	atLoader := h.Reading("storage, "+string(state)+", as a loader reads", state, h.Cache.Order(state), h.Side(brief))
	if err := h.Measure(ctx, atLoader); err != nil {
		return err
	}
	detail := &result.StorageDetail{BytesPerSec: m.bytesPerSec(main.Rate()), AtLoader: atLoader.ReadPoint(m.out.Settings.Order)}
	detail.OpenMillis, detail.ReadMillis = atLoader.Latencies()
	if state == pagecache.Cold {
		m.out.Storage.ColdDetail = detail
	} else {
		m.out.Storage.WarmDetail = detail
	}
	return nil
}

// storageSweep measures reading with one setting after another, for a limited time.
type storageSweep struct {
	harness  meter.Harness
	state    pagecache.State
	plan     meter.Plan
	deadline time.Time
	// roomBytes bounds the reads in flight.
	roomBytes int64
}

// SweepStorage finds what the order and the number of readers cost, cold if that was measured at all.
// The points are only an overview: one that looks like a fix is measured again.
func (m *Machine) SweepStorage(ctx context.Context) error {
	h, s := m.harness, m.out.Storage
	if s == nil || m.out.Dataset.Generated {
		return nil
	}
	length := max(sweepTrials*h.Duration, minSweepTime)
	sweep := storageSweep{harness: h, state: h.Cache.SweepState(), plan: h.Side(glimpse), deadline: time.Now().Add(length), roomBytes: sweepRoomBytes}
	matters, err := h.Loop.Group.Any("the length of a sweep", result.Judge(m.out).SlowestStage == "storage")
	if err != nil {
		return err
	}
	if matters {
		sweep.plan = h.Side(brief)
	}
	if s.Orders, err = sweep.orders(ctx); err != nil {
		return err
	}
	if s.InObjectStorage() {
		// The readers matter most here, so they get time of their own.
		sweep.deadline = time.Now().Add(2 * length)
		sweep.roomBytes = h.Loop.Group.Allocation().Memory() / objectRoomDivisor
	}
	if s.Readers, err = sweep.readers(ctx, m.out.Settings.Order); s.Readers != nil {
		s.KneeReaders = rates.Knee(s.Readers, func(p result.ReadPoint) float64 { return p.ImagesPerSec }).Readers
	}
	return err
}

func (s storageSweep) orders(ctx context.Context) (points []result.ReadPoint, err error) {
	h := s.harness.WithReaders(s.harness.Readers)
	// Other orders would leave the warm part of the data set.
	possible := s.state == pagecache.Cold || h.Cache.AllWarm()
	for _, name := range []string{"shuffle", "chunk", "sequential"} {
		if h.Data.Info().Streams && name == "shuffle" {
			continue // it would be chunk again
		}
		// A shuffle of millions of units is made only if it is to be read.
		points, err = s.add(ctx, points, name, possible, func() *meter.Meter { return h.Reading("storage, by order", s.state, h.OtherOrder(name), s.plan) })
		if err != nil {
			break
		}
	}
	return points, err
}

func (s storageSweep) readers(ctx context.Context, orderName string) (points []result.ReadPoint, err error) {
	info, cache := s.harness.Data.Info(), s.harness.Cache
	inFlight := pipeline.ImageBytes(info)
	if info.Packed && cache.Order(pagecache.AsFound).SpanImages() > 1 {
		inFlight = min(pipeline.WindowBytes, inFlight*int64(cache.Order(pagecache.AsFound).SpanImages()))
	}
	for readers := 1; readers <= min(mostReaders, readersPerImage*info.Images) && err == nil; readers *= 4 {
		points, err = s.add(ctx, points, orderName, s.allows(int64(readers)*inFlight, points), func() *meter.Meter {
			return s.harness.WithReaders(readers).Reading("storage, by readers", s.state, cache.Order(s.state), s.plan)
		})
	}
	return points, err
}

// allows reports whether a point may follow some others, if a wave of its reads is of some size.
// On object storage, it must also end in time and within the caps.
func (s storageSweep) allows(waveBytes int64, before []result.ReadPoint) bool {
	h := s.harness
	if !h.Data.InObjectStorage() || len(before) < 2 {
		return waveBytes <= s.roomBytes
	}
	// The next step is taken to gain as much as the last did.
	last, previous := before[len(before)-1].ImagesPerSec, before[len(before)-2].ImagesPerSec
	bytesPerSec := last * max(1, last/previous) * float64(pipeline.ImageBytes(h.Data.Info()))
	bytes := wavesPerPoint * waveBytes
	return waveBytes <= s.roomBytes && h.CanSpare(bytes) && float64(bytes)/bytesPerSec <= time.Until(s.deadline).Seconds()
}

// add measures one more point, if every rank can and has the time.
func (s storageSweep) add(ctx context.Context, points []result.ReadPoint, orderName string, possible bool, newMeter func() *meter.Meter) ([]result.ReadPoint, error) {
	skip, err := s.harness.Loop.Group.Any("a sweep of storage", !possible || time.Now().After(s.deadline) || !s.harness.CanSpare(0))
	if skip || err != nil {
		return points, err
	}
	reading := newMeter()
	if err := s.harness.Measure(ctx, reading); err != nil {
		return points, err
	}
	return append(points, reading.ReadPoint(orderName)), nil
}
