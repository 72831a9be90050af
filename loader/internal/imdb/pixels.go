package imdb

import (
	"context"
	"fmt"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/matfile"
	"github.com/iobound/iobound/loader/internal/store"
)

// pixelSource is an imdb that holds its pixels. Like MatConvNet, it keeps them all in memory.
type pixelSource struct {
	rows
	array  pixelArray
	file   *matFile
	limits limit.Limits

	// The chosen images are converted for the first cursor, since inspecting needs none. file.mu guards the result.
	pixels     []byte
	convertErr error
}

func openPixels(r *format.Request, file *matFile, data *matfile.Array, fields matfile.Struct) (format.Source, error) {
	set, err := fields.Numbers("set")
	if err != nil {
		return nil, err
	}
	array, err := newPixelArray(data, set)
	if err != nil {
		return nil, err
	}
	images, err := readRows(fields, array.images, r.Info)
	if err != nil {
		return nil, err
	}
	s := &pixelSource{rows: images, array: array, file: file, limits: r.Budget.Limits}
	r.Info.Layout += " of " + array.shape() + " pixels"
	r.Info.Images = s.Units()
	r.Info.Bytes = s.bytes()
	r.Info.InMemory = true
	r.Info.Recipe = "none"
	if array.channels == 1 {
		r.Info.Channels = 1
	}
	return s, nil
}

func (s *pixelSource) Units() int { return len(s.chosen) }

func (s *pixelSource) bytes() int64 { return int64(s.Units() * s.array.imageBytes()) }

// StoredName counts from 1, as MATLAB does.
func (s *pixelSource) StoredName(unit int) string { return fmt.Sprintf("image %d", s.chosen[unit]+1) }

func (s *pixelSource) NameAt(unit int64) string { return s.StoredName(int(unit)) }

func (s *pixelSource) AppendLabel(label []float64, unit int) []float64 {
	return s.labels.appendRow(label, int(s.chosen[unit]))
}

func (s *pixelSource) CheckLabel(int) error { return s.labels.unread }

func (s *pixelSource) Row(unit int) string { return s.StoredName(unit) + " of " + s.file.path }

func (s *pixelSource) Extents(int, int) []format.Extent { return nil }

func (s *pixelSource) Contents(context.Context) (format.Contents, error) {
	c := format.CatalogueContents(s, false)
	c.Sets = s.sets
	c.Bytes = s.bytes()
	c.Shape = [3]int{s.array.channels, s.array.height, s.array.width}
	if err := s.checkMemory(); err != nil {
		c.Warnings = []string{err.Error()}
	}
	return c, nil
}

// Shard gives out the images round-robin. A rank converts only its own.
func (s *pixelSource) Shard(_ context.Context, rank format.Rank, info *format.Info) (format.Source, error) {
	own := &pixelSource{rows: s.rows, array: s.array, file: s.file, limits: s.limits}
	own.chosen = format.RoundRobin(rank, s.chosen)
	if own.Units() == 0 {
		return nil, format.ErrEmptyShard
	}
	info.Images = own.Units()
	info.Bytes = own.bytes()
	return own, nil
}

func (s *pixelSource) NewCursor(ctx context.Context, _ store.ReadOptions) (format.Cursor, error) {
	if err := s.checkMemory(); err != nil {
		return nil, err
	}
	if err := s.load(ctx); err != nil {
		return nil, fmt.Errorf("%s: the pixels: %w", s.file.path, err)
	}
	size := s.array.imageBytes()
	return format.NewUnitCursor(func(unit int, sample *format.Sample) error {
		sample.Place = format.Place{Origin: s, Position: int64(unit)}
		sample.Label = s.AppendLabel(sample.Label, unit)
		sample.Buffer = append(sample.Buffer[:0], s.pixels[unit*size:][:size]...)
		sample.Data = sample.Buffer
		sample.Width, sample.Height, sample.Channels = s.array.width, s.array.height, s.array.channels
		return nil
	}), nil
}

func (s *pixelSource) checkMemory() error {
	if err := s.limits.Inflated(s.bytes()); err != nil {
		return fmt.Errorf("%s: the set has %s of %s, and at 8 bits per value %w", s.file.path, human.Count(s.Units(), "image"), s.array.shape(), err)
	}
	return nil
}

// load converts the pixels once. If the context ends first, the next call starts again.
func (s *pixelSource) load(ctx context.Context) error {
	return s.file.with(ctx, func() error {
		if s.pixels != nil || s.convertErr != nil {
			return s.convertErr
		}
		pixels, err := s.array.convert(s.chosen)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		s.pixels, s.convertErr = pixels, err
		return err
	})
}
