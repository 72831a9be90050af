package tar

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/packed"
	"github.com/iobound/iobound/loader/internal/store"
)

const (
	// The images of compressed shards are estimated from the starts of some.
	sampledStreams     = 8
	sampledStreamBytes = packed.ExactUpToBytes / sampledStreams
)

// source is some archives. A unit is a range of bytes or, with streams, a whole archive.
type source struct {
	set *packed.Set
	// streams is set if any archive is compressed, and so can only be read from its start.
	streams bool
	// labelKey is a key of the .json members from which a label has been read.
	labelKey atomic.Pointer[string]
	// sawBoxes is set once a .json member has had some.
	sawBoxes atomic.Bool
}

func newSource(r *format.Request, archives []archive, keyOf func(string) string) *source {
	s := &source{set: &packed.Set{Store: r.Store}}
	s.set.NewScanner = func(ctx context.Context, options store.ReadOptions, headsOnly bool) packed.Scanner {
		return &scanner{
			ctx:       ctx,
			store:     r.Store,
			archives:  archives,
			limits:    r.Budget.Limits,
			keyOf:     keyOf,
			labelKey:  &s.labelKey,
			sawBoxes:  &s.sawBoxes,
			group:     group{countsFiles: r.Options.CountsFiles()},
			headsOnly: headsOnly,
			reader:    store.NewReader(ctx, nil, options),
		}
	}
	for id, a := range archives {
		s.set.Add(&packed.Part{Path: a.path, ID: id, Size: a.size, To: a.size})
		s.streams = s.streams || a.compression != ""
	}
	return s
}

func (s *source) Units() int { return s.set.Units() }

func (s *source) Extents(first, end int) []format.Extent { return s.set.RangeExtents(first, end) }

func (s *source) Count(ctx context.Context, first, end int) (int, error) {
	return s.set.CountRanges(ctx, first, end, s.streams)
}

func (s *source) NewCursor(ctx context.Context, options store.ReadOptions) (format.Cursor, error) {
	return s.set.NewRangeCursor(ctx, options), nil
}

func (s *source) Contents(ctx context.Context) (format.Contents, error) {
	ranges := s.set.Everything()
	recordBytes := s.set.UnitBytes
	if s.streams {
		ranges = s.wholeFiles()
		recordBytes = 0
	}
	census, err := s.set.TakeCensus(ctx, ranges, recordBytes)
	return census.Contents(s.set.Bytes), err
}

func (s *source) estimateImages(ctx context.Context, info *format.Info) (packed.Census, error) {
	if !s.streams {
		return s.set.CountImages(ctx, info)
	}
	ranges := s.wholeFiles()
	info.Estimated = s.set.Bytes > packed.ExactUpToBytes
	if info.Estimated {
		ranges = s.someStarts()
	}
	census, err := s.set.TakeCensus(ctx, ranges, 0)
	info.Images = s.set.Extrapolate(census, ranges)
	return census, err
}

func (s *source) wholeFiles() []packed.Range {
	ranges := make([]packed.Range, len(s.set.Parts))
	for i, part := range s.set.Parts {
		ranges[i] = packed.Range{Part: part, To: part.Size}
	}
	return ranges
}

func (s *source) someStarts() []packed.Range {
	parts := s.set.Parts
	ranges := make([]packed.Range, min(len(parts), sampledStreams))
	for i := range ranges {
		part := parts[i*len(parts)/len(ranges)]
		ranges[i] = packed.Range{Part: part, To: min(part.Size, sampledStreamBytes)}
	}
	return ranges
}

// Shard gives out whole archives round-robin, as WebDataset does. If they are too few, it cuts plain ones into blocks.
func (s *source) Shard(ctx context.Context, rank format.Rank, info *format.Info) (format.Source, error) {
	own := &source{set: s.set.Empty(), streams: s.streams}
	switch {
	case len(s.set.Parts) >= rank.Count:
		for _, part := range format.RoundRobin(rank, s.set.Parts) {
			own.set.Add(part.Cut(part.From, part.To))
		}
	case s.streams:
		return nil, fmt.Errorf("%s: a compressed shard can only be read from its start, so %s cannot feed %d ranks; write more shards, or plain ones",
			format.Listed(info.Paths), human.Count(len(s.set.Parts), "shard"), rank.Count)
	default:
		own.set = s.set.Block(rank)
	}
	info.Shards = len(own.set.Parts)
	if err := own.divideShard(ctx, info); err != nil {
		return nil, err
	}
	return own, nil
}

func (s *source) divideShard(ctx context.Context, info *format.Info) error {
	if !s.streams {
		return s.set.DivideShard(ctx, info)
	}
	census, err := s.estimateImages(ctx, info)
	if err != nil {
		return err
	}
	if census.Images == 0 {
		return format.ErrEmptyShard
	}
	s.set.DivideIntoFiles()
	info.Bytes = s.set.Bytes
	return nil
}
