package tfrecord

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/packed"
	"github.com/iobound/iobound/loader/internal/store"
)

const (
	// The records of compressed files are estimated from the starts of some.
	sampledStreams     = 8
	sampledStreamBytes = packed.ExactUpToBytes / sampledStreams
)

// source is some files. A unit is a range of bytes or, if any is compressed, a whole file.
type source struct {
	*files
	set *packed.Set
	// sets counts the records of every split, where dataset_info.json states them.
	sets map[string]int
}

func newSource(f *files) *source {
	newScanner := func(ctx context.Context, options store.ReadOptions, headsOnly bool) packed.Scanner {
		s := f.newScanner(ctx, options)
		s.framesOnly = headsOnly && !f.separate
		return s
	}
	return &source{files: f, set: &packed.Set{Store: f.store, NewScanner: newScanner}}
}

func (s *source) streams() bool {
	return slices.ContainsFunc(s.compressions, func(compression string) bool { return compression != "" })
}

func (s *source) Units() int { return s.set.Units() }

func (s *source) Extents(first, end int) []format.Extent { return s.set.RangeExtents(first, end) }

func (s *source) Count(ctx context.Context, first, end int) (int, error) {
	return s.set.CountRanges(ctx, first, end, s.streams())
}

func (s *source) NewCursor(ctx context.Context, options store.ReadOptions) (format.Cursor, error) {
	return s.set.NewRangeCursor(ctx, options), nil
}

// Contents reads every record whole, since a label may lie anywhere in it.
func (s *source) Contents(ctx context.Context) (format.Contents, error) {
	var boxes atomic.Int64
	whole := s.set.Empty()
	whole.NewScanner = func(ctx context.Context, options store.ReadOptions, _ bool) packed.Scanner {
		scanner := s.newScanner(ctx, options)
		if s.detection {
			scanner.boxes = &boxes
		}
		return scanner
	}
	ranges := s.set.Everything()
	if s.streams() {
		ranges = s.starts(len(s.set.Parts), s.set.Bytes)
	}
	census, err := whole.TakeCensus(ctx, ranges, 0)
	contents := census.Contents(s.set.Bytes)
	contents.Boxes = int(boxes.Load())
	contents.Sets = s.sets
	return contents, err
}

// starts covers the first bytes of some files, which are spread evenly among all.
func (s *source) starts(count int, bytes int64) []packed.Range {
	parts := s.set.Parts
	ranges := make([]packed.Range, min(len(parts), count))
	for i := range ranges {
		part := parts[i*len(parts)/len(ranges)]
		ranges[i] = packed.Range{Part: part, To: min(part.Size, bytes)}
	}
	return ranges
}

// divide counts the images into info, and makes the units. It fails with format.ErrEmptyShard if there are none.
func (s *source) divide(ctx context.Context, info *format.Info) error {
	info.Shards = len(s.set.Parts)
	if !s.streams() {
		return s.set.DivideShard(ctx, info)
	}
	ranges := s.starts(len(s.set.Parts), s.set.Bytes)
	info.Estimated = s.set.Bytes > packed.ExactUpToBytes
	if info.Estimated {
		ranges = s.starts(sampledStreams, sampledStreamBytes)
	}
	census, err := s.set.TakeCensus(ctx, ranges, 0)
	if err != nil {
		return err
	}
	if census.Images == 0 {
		return format.ErrEmptyShard
	}
	info.Images = s.set.Extrapolate(census, ranges)
	info.Bytes = s.set.Bytes
	s.set.DivideIntoFiles()
	return nil
}

// Shard gives out whole files round-robin, as tf.data does. If they are too few, it cuts plain ones into blocks.
func (s *source) Shard(ctx context.Context, rank format.Rank, info *format.Info) (format.Source, error) {
	own := &source{files: s.files, set: s.set.Empty()}
	switch {
	case len(s.set.Parts) >= rank.Count:
		for _, part := range format.RoundRobin(rank, s.set.Parts) {
			own.set.Add(part.Cut(part.From, part.To))
		}
	case s.streams():
		return nil, fmt.Errorf("%s: a compressed TFRecord file can only be read from its start, so %s cannot feed %d ranks; write more files, or plain ones",
			format.Listed(info.Paths), human.Count(len(s.set.Parts), "file"), rank.Count)
	default:
		own.set = s.set.Block(rank)
	}
	if err := own.divide(ctx, info); err != nil {
		return nil, err
	}
	return own, nil
}
