package recordio

import (
	"context"

	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/packed"
	"github.com/iobound/iobound/loader/internal/store"
)

// rangeSource is RecordIO files without an index. A unit is a range of bytes, as long as the average record.
type rangeSource struct{ set *packed.Set }

func openRanges(ctx context.Context, set *packed.Set, info *format.Info) (format.Source, error) {
	census, err := set.CountImages(ctx, info)
	if err != nil {
		return nil, err
	}
	if census.Images == 0 {
		return nil, noImagesError(set, census)
	}
	set.DivideIntoRanges(info.Images)
	return rangeSource{set}, nil
}

func (s rangeSource) Units() int { return s.set.Units() }

func (s rangeSource) Extents(first, end int) []format.Extent { return s.set.RangeExtents(first, end) }

func (s rangeSource) Count(ctx context.Context, first, end int) (int, error) {
	return s.set.CountRanges(ctx, first, end, false)
}

func (s rangeSource) NewCursor(ctx context.Context, options store.ReadOptions) (format.Cursor, error) {
	return s.set.NewRangeCursor(ctx, options), nil
}

func (s rangeSource) Contents(ctx context.Context) (format.Contents, error) {
	census, err := s.set.TakeCensus(ctx, s.set.Everything(), s.set.UnitBytes)
	return census.Contents(s.set.Bytes), err
}

// Shard gives each rank an equal block of the bytes, as MXNet does.
func (s rangeSource) Shard(ctx context.Context, rank format.Rank, info *format.Info) (format.Source, error) {
	own := s.set.Block(rank)
	if err := own.DivideShard(ctx, info); err != nil {
		return nil, err
	}
	return rangeSource{own}, nil
}
