package pagecache

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/iobound/iobound/bench/internal/pipeline"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/dataset"
	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/loader"
)

const (
	minSamplingTime = 250 * time.Millisecond
	// spanBytes is less than a chunk, so that a sample is spread over the data set.
	spanBytes  = 1 << 20
	keptImages = 256
	keptBytes  = 32 << 20
)

// sampling is a read of random spans, each once.
type sampling struct {
	order    *pipeline.Order
	deadline time.Time
	maxBytes int64
	// profiler, if set, gets every sample, and none is kept.
	profiler *dataset.Profiler
	// observe, if set, is told of every reader's requests.
	observe func(loader.Access)

	mu    sync.Mutex
	taken int
	whole []pipeline.Span
	// cut are streams that were left before their end, with the samples read of each.
	cut       map[pipeline.Span]int
	images    int
	bytes     int64
	kept      []loader.Sample
	keptBytes int
}

func (c *Cache) newSampling(seed uint64, length time.Duration, maxBytes int64) *sampling {
	spanUnits := int(spanBytes / pipeline.ImageBytes(c.data.Info()))
	return &sampling{order: c.order.Scattered(spanUnits, seed), deadline: time.Now().Add(max(length, minSamplingTime)), maxBytes: maxBytes}
}

// Sources are the sample as a decoder takes it.
func (c *Cache) Sources() (sources []decode.Source) {
	for i := range c.Samples {
		sources = append(sources, dataset.Source(&c.Samples[i]))
	}
	return sources
}

// Profile describes the sample, or is nil if none of it is an image. Without one it reads some
// images for a time, which alters a cache that was left as it was found.
func (c *Cache) Profile(ctx context.Context, length time.Duration) (*result.Profile, error) {
	profiler := &dataset.Profiler{}
	for i := range c.Samples {
		profiler.Add(&c.Samples[i])
	}
	if c.State == AsFound {
		s := c.newSampling(0, length, min(keptBytes, keptImages*pipeline.ImageBytes(c.data.Info())))
		s.profiler = profiler
		if err := c.read(ctx, s, AsFound); err != nil {
			return nil, err
		}
	}
	return profiler.Profile(), nil
}

func (c *Cache) read(ctx context.Context, s *sampling, state State) error {
	var readers sync.WaitGroup
	for range c.readers {
		reader, err := c.data.NewReaderContext(ctx, c.ReadOptions(state, s.observe))
		if err != nil {
			return err
		}
		readers.Go(func() {
			defer reader.Close()
			s.readSpans(ctx, reader, c.data.Info().Streams)
		})
	}
	return pipeline.WaitForReaders(ctx, &readers, time.Until(s.deadline)+pipeline.StallLimit)
}

// readSpans may leave a span early only if it is a stream, which may be gigabytes long.
func (s *sampling) readSpans(ctx context.Context, reader *loader.Reader, streams bool) {
	var sample loader.Sample
	for ctx.Err() == nil && s.claim() {
		span := s.order.Next()
		reader.Select(span.First, span.End)
		for count := 1; ctx.Err() == nil; count++ {
			err := reader.Next(&sample)
			if errors.Is(err, io.EOF) {
				s.finish(span)
				break
			}
			if err != nil {
				continue // the pipeline meets the failures again, and names them
			}
			s.add(&sample)
			if streams && s.leaves(span, count) {
				break
			}
		}
	}
}

// spent reports whether the byte or time budget is used up. The caller holds mu.
func (s *sampling) spent() bool { return s.bytes >= s.maxBytes || time.Now().After(s.deadline) }

// claim reports whether another span may be read.
func (s *sampling) claim() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken == s.order.Len() || s.taken > 0 && s.spent() {
		return false
	}
	s.taken++
	return true
}

func (s *sampling) finish(span pipeline.Span) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.whole = append(s.whole, span)
}

func (s *sampling) add(sample *loader.Sample) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.images++
	s.bytes += int64(sample.Bytes())
	if s.profiler != nil {
		s.profiler.Add(sample)
	} else if len(s.kept) < keptImages && s.keptBytes < keptBytes {
		s.kept = append(s.kept, sample.Clone())
		s.keptBytes += sample.Bytes()
	}
}

// leaves reports whether a stream is to be left after some samples, and notes that.
func (s *sampling) leaves(span pipeline.Span, count int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if limit := s.order.Limit(); !s.spent() && (limit == 0 || count < limit) {
		return false
	}
	if s.cut == nil {
		s.cut = map[pipeline.Span]int{}
	}
	s.cut[span] = count
	return true
}

// copies may be called while a stalled reader is still at work.
func (s *sampling) copies() []loader.Sample {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.kept
}

// warmSpans are those that are now cached: whole ones if there are enough, or else the first limit samples of each.
func (s *sampling) warmSpans(enough int) (spans []pipeline.Span, limit int) {
	if len(s.cut) == 0 || len(s.whole) >= enough {
		return s.whole, 0
	}
	longest := slices.Max(slices.Collect(maps.Values(s.cut)))
	spans, limit = s.whole, longest
	for span, count := range s.cut {
		if 2*count >= longest {
			spans = append(spans, span)
			limit = min(limit, count)
		}
	}
	slices.SortFunc(spans, func(a, b pipeline.Span) int { return a.First - b.First })
	return spans, limit
}
