// Package imagefiles reads data sets with one file per image. A format supplies the Catalogue that names the files.
package imagefiles

import (
	"context"
	"errors"
	"fmt"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/store"
)

const (
	sizeSample = 256
	// exactSizes is the most files that Contents measures one by one. On network storage each takes a request.
	exactSizes = 4096
)

// Catalogue knows each image's file.
type Catalogue interface {
	format.Catalogue
	// Path is empty where an index has no name for the image.
	Path(unit int) string
	// OtherPaths are where else the index may have meant.
	OtherPaths(unit int) []string
}

// Source is a format.Source whose units are image files, each with any that belong to it.
type Source struct {
	Catalogue
	// Others, if set, gives a sample's further images.
	Others func(unit int) []Other
	// Describe, if set, adds to the contents what only the format knows.
	Describe func(context.Context, *format.Contents) error
	// ClassOnly is set where a label is a class, and then the offsets of a box.
	ClassOnly bool
	// NotFound is set if an index's images were not found. The data set can then be inspected, and not read.
	NotFound error

	store  store.Store
	limits limit.Limits
}

// New returns the source of a catalogue's files.
func New(r *format.Request, c Catalogue) *Source {
	return &Source{Catalogue: c, store: r.Store, limits: r.Budget.Limits}
}

// NewCursor implements format.Source.
func (s *Source) NewCursor(ctx context.Context, options store.ReadOptions) (format.Cursor, error) {
	if s.NotFound != nil {
		return nil, s.NotFound
	}
	return format.NewUnitCursor(func(unit int, sample *format.Sample) (err error) {
		sample.Place = format.Place{Origin: s, Position: int64(unit)}
		sample.Label = s.AppendLabel(sample.Label, unit)
		sample.Data, err = s.read(ctx, unit, &sample.Buffer, options)
		if err != nil {
			return err
		}
		return s.readOthers(ctx, unit, sample, options)
	}), nil
}

func (s *Source) read(ctx context.Context, unit int, buffer *[]byte, options store.ReadOptions) ([]byte, error) {
	path := s.Path(unit)
	if path == "" {
		return nil, errors.New("missing: the index has no name for it")
	}
	data, err := s.store.ReadFile(ctx, path, buffer, s.limits, options)
	if errors.Is(err, store.ErrMissing) && s.OtherPaths(unit) != nil {
		return s.store.ReadFile(ctx, s.existingPath(ctx, unit), buffer, s.limits, options)
	}
	return data, err
}

// existingPath is the first of an image's paths that exists, or else the likeliest.
func (s *Source) existingPath(ctx context.Context, unit int) string {
	path := s.Path(unit)
	others := s.OtherPaths(unit)
	if others == nil || store.Exists(ctx, s.store, path) {
		return path
	}
	for _, other := range others {
		if store.Exists(ctx, s.store, other) {
			return other
		}
	}
	return path
}

// NameAt implements format.Origin.
func (s *Source) NameAt(unit int64) string {
	// A sample outlives its reader, and so the reader's context.
	path := s.existingPath(context.Background(), int(unit))
	if path == "" {
		return fmt.Sprintf("image %d of the set", unit+1)
	}
	return path
}

// Extents implements format.Source.
func (s *Source) Extents(first, end int) []format.Extent {
	var extents []format.Extent
	for unit := first; unit < end; unit++ {
		extents = append(extents, format.Extent{Path: s.Path(unit)})
		for _, other := range s.othersOf(unit) {
			extents = append(extents, format.Extent{Path: other.Path})
		}
	}
	return extents
}

// Contents implements format.Source.
func (s *Source) Contents(ctx context.Context) (format.Contents, error) {
	c := format.CatalogueContents(s, s.ClassOnly)
	if s.NotFound != nil {
		c.Warnings = []string{s.NotFound.Error()}
	} else {
		c.Bytes = s.measure(ctx, exactSizes)
		c.BytesEstimated = s.Units() > exactSizes
	}
	if s.Describe != nil {
		if err := s.Describe(ctx, &c); err != nil {
			return c, err
		}
	}
	return c, ctx.Err()
}

// EstimateBytes returns the size of all the files, from a small sample.
func (s *Source) EstimateBytes(ctx context.Context) int64 { return s.measure(ctx, sizeSample) }

// measure returns the size of all the files, from at most so many that are spread evenly among them.
func (s *Source) measure(ctx context.Context, most int) int64 {
	units := s.Units()
	count := min(units, most)
	total := store.TotalSize(ctx, s.store, count, func(i int) string { return s.existingPath(ctx, i*units/count) })
	var others []Other
	for i := range count {
		others = append(others, s.othersOf(i*units/count)...)
	}
	total += store.TotalSize(ctx, s.store, len(others), func(i int) string { return others[i].Path })
	return total * int64(units) / int64(count)
}
