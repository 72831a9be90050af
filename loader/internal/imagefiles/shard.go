package imagefiles

import (
	"context"

	"github.com/iobound/iobound/loader/internal/format"
)

// Shard implements format.Source. It gives out the images round-robin, as PyTorch's DistributedSampler does.
func (s *Source) Shard(ctx context.Context, rank format.Rank, info *format.Info) (format.Source, error) {
	shard := *s
	shard.Catalogue = rankCatalogue{all: s.Catalogue, rank: rank}
	shard.Describe = nil // it describes the whole
	info.Images = shard.Units()
	if info.Images == 0 {
		return nil, format.ErrEmptyShard
	}
	if s.Others != nil {
		shard.Others = func(unit int) []Other { return s.Others(rank.Item(unit)) }
		info.ImagesPerSample = shard.ImagesPerSample()
	}
	if s.NotFound == nil {
		info.Bytes = shard.EstimateBytes(ctx)
	}
	return &shard, ctx.Err()
}

// rankCatalogue is a rank's share of a catalogue.
type rankCatalogue struct {
	all  Catalogue
	rank format.Rank
}

func (c rankCatalogue) Units() int                   { return c.rank.Share(c.all.Units()) }
func (c rankCatalogue) StoredName(unit int) string   { return c.all.StoredName(c.rank.Item(unit)) }
func (c rankCatalogue) Row(unit int) string          { return c.all.Row(c.rank.Item(unit)) }
func (c rankCatalogue) CheckLabel(unit int) error    { return c.all.CheckLabel(c.rank.Item(unit)) }
func (c rankCatalogue) Path(unit int) string         { return c.all.Path(c.rank.Item(unit)) }
func (c rankCatalogue) OtherPaths(unit int) []string { return c.all.OtherPaths(c.rank.Item(unit)) }

func (c rankCatalogue) AppendLabel(label []float64, unit int) []float64 {
	return c.all.AppendLabel(label, c.rank.Item(unit))
}
