package bench

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/dataset"
	"github.com/iobound/iobound/loader"
)

const (
	// Warming reads for one trial's time, and takes little of the cache from other jobs.
	minWarmingTime  = 250 * time.Millisecond
	maxWarmBytes    = 1 << 30
	warmMemoryShare = 8
	// warmSpanBytes is less than a chunk, so that the warm part is spread over the data set.
	warmSpanBytes = 1 << 20
	keptImages    = 256
	keptBytes     = 32 << 20
)

// sampling is a read of random spans, each once.
type sampling struct {
	order    *order
	deadline time.Time
	maxBytes int64

	mu    sync.Mutex
	taken int
	read  []span
	// cut are streams that were left before their end, with the samples read of each.
	cut       map[span]int
	images    int
	bytes     int64
	kept      []loader.Sample
	keptBytes int
	// tally, if set, gets every sample, and none is kept.
	tally *dataset.Profiler
}

func (r *runner) newSampling(seed uint64, length time.Duration, maxBytes int64) *sampling {
	spanUnits := max(1, min(r.order.spanUnits, int(warmSpanBytes/sampleBytes(r.data.Info()))))
	o := orderOfSpans(r.data.Units(), spanUnits, true, seed)
	o.unitImages = r.order.unitImages
	return &sampling{order: o, deadline: time.Now().Add(max(length, minWarmingTime)), maxBytes: maxBytes}
}

// profileLast describes the data of a run without a diagnosis, so that a guard can say what
// changed in it. Done any earlier, it would alter the cache as it was found.
func (r *runner) profileLast(ctx context.Context, out *result.Result) error {
	if r.config.Demand != nil {
		return nil
	}
	if r.samples == nil {
		s := r.newSampling(0, r.briefTrial(), min(keptBytes, keptImages*sampleBytes(r.data.Info())))
		s.tally = &dataset.Profiler{}
		if err := r.readSpans(ctx, s, false); err != nil {
			return err
		}
		out.Dataset.Profile = s.tally.Profile()
		return nil
	}
	r.config.NoThumbnails = true
	out.Dataset.Profile = r.profile()
	return nil
}

// readSample keeps copies of some images. Unless the run is all cold, what it reads is the part of the data set that is warm.
func (r *runner) readSample(ctx context.Context, storage *result.Storage) error {
	info, allCold, start := r.data.Info(), r.config.Cache == "cold", time.Now()
	s := r.newSampling(r.config.Seed, r.config.Duration, min(maxWarmBytes, r.seat.Memory()/warmMemoryShare))
	if allCold {
		s.maxBytes = keptBytes
	}
	if err := r.readSpans(ctx, s, allCold); err != nil {
		return err
	}
	if r.samples = s.kept; allCold {
		return nil
	}
	spans, limit := s.warmSpans(r.layout(r.cpus).readers)
	if storage.WarmShare = float64(len(spans)) / float64(s.order.spans); limit > 0 {
		storage.WarmShare = min(storage.WarmShare, float64(limit*len(spans))/float64(max(info.Images, s.images+1)))
	}
	if storage.WarmShare < 1 && s.images > 0 && !info.InMemory {
		r.warmOrder = s.order.only(spans, r.config.Seed)
		r.warmOrder.limit = limit
		storage.AsFound = new(result.Measured([]result.Trial{{Images: s.images, Seconds: time.Since(start).Seconds()}}))
	}
	return nil
}

// warmSpans are those that are now cached: whole ones if there are enough, or else the first limit samples of each.
func (s *sampling) warmSpans(enough int) (spans []span, limit int) {
	if len(s.cut) == 0 || len(s.read) >= enough {
		return s.read, 0
	}
	spans, longest := s.read, slices.Max(slices.Collect(maps.Values(s.cut)))
	limit = longest
	for one, count := range s.cut {
		if 2*count >= longest {
			spans, limit = append(spans, one), min(limit, count)
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return a.first - b.first })
	return spans, limit
}

func (r *runner) readSpans(ctx context.Context, s *sampling, isCold bool) error {
	var readers sync.WaitGroup
	for range r.layout(r.cpus).readers {
		reader, err := r.data.NewReaderWith(loader.ReadOptions{Cold: isCold})
		if err != nil {
			return err
		}
		readers.Go(func() { s.readSpans(ctx, reader) })
	}
	return waitFor(ctx, &readers, time.Until(s.deadline)+stallLimit)
}

// waitFor gives up on reads, which cannot be interrupted.
func waitFor(ctx context.Context, readers *sync.WaitGroup, limit time.Duration) error {
	done := make(chan struct{})
	go func() {
		readers.Wait()
		close(done)
	}()
	select {
	case <-done:
		return ctx.Err()
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(limit):
		return errStalled()
	}
}

// spent needs the lock.
func (s *sampling) spent() bool { return s.bytes >= s.maxBytes || time.Now().After(s.deadline) }

func (s *sampling) take(next []span) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken == s.order.spans || s.taken > 0 && s.spent() {
		return false
	}
	s.taken++
	s.order.take(next)
	return true
}

func (s *sampling) readSpans(ctx context.Context, reader *loader.Reader) {
	var sample loader.Sample
	for next := make([]span, 1); ctx.Err() == nil && s.take(next); {
		reader.Select(next[0].first, next[0].end)
		for count := 1; ctx.Err() == nil; count++ {
			if !s.add(&sample, reader.Next(&sample), next[0], count) {
				break
			}
		}
	}
}

// add takes the outcome of a span's latest read, and reports whether to go on with the span.
func (s *sampling) add(sample *loader.Sample, err error, from span, count int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case errors.Is(err, io.EOF):
		s.read = append(s.read, from)
		return false
	case err != nil:
		return true // the pipeline meets the failures again, and names them
	}
	s.images, s.bytes = s.images+1, s.bytes+int64(len(sample.Data))
	if s.tally != nil {
		s.tally.Add(sample)
	} else if len(s.kept) < keptImages && s.keptBytes < keptBytes {
		s.kept, s.keptBytes = append(s.kept, sample.Clone()), s.keptBytes+len(sample.Data)
	}
	// A stream may be gigabytes long.
	if s.order.unitImages == 0 || !s.spent() && (s.order.limit == 0 || count < s.order.limit) {
		return true
	} else if s.cut == nil {
		s.cut = map[span]int{}
	}
	s.cut[from] = count
	return false
}
