package zip

import (
	"context"

	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/store"
)

// imageFiles is the source of a format that has a file for each image.
type imageFiles interface {
	format.Source
	format.Catalogue
	format.Origin
}

// source turns the paths of a mount into places in its archives, which a user or another program can find.
type source struct {
	imageFiles
	mount *mount
}

func (s *source) NameAt(unit int64) string { return s.trueName(s.imageFiles.NameAt(unit)) }

func (s *source) trueName(path string) string {
	if m := s.mount.memberAt(path); m != nil {
		return m.archive.path + "/" + m.name
	}
	return path
}

func (s *source) Extents(first, end int) []format.Extent {
	extents := s.imageFiles.Extents(first, end)
	for i, extent := range extents {
		if m := s.mount.memberAt(extent.Path); m != nil {
			extents[i] = format.Extent{Path: m.archive.path, Offset: m.offset, Length: localBytes + int64(m.nameBytes) + m.storedBytes}
		}
	}
	return extents
}

func (s *source) Shard(ctx context.Context, rank format.Rank, info *format.Info) (format.Source, error) {
	shard, err := s.imageFiles.Shard(ctx, rank, info)
	if files, ok := shard.(imageFiles); ok {
		return &source{imageFiles: files, mount: s.mount}, err
	}
	return shard, err
}

func (s *source) NewCursor(ctx context.Context, options store.ReadOptions) (format.Cursor, error) {
	inner, err := s.imageFiles.NewCursor(ctx, options)
	if err != nil {
		return nil, err
	}
	return cursor{Cursor: inner, source: s}, nil
}

type cursor struct {
	format.Cursor
	source *source
}

func (c cursor) Next(s *format.Sample) error {
	err := c.Cursor.Next(s)
	if s.Place.Origin != nil {
		s.Place.Origin = c.source
	}
	for i := range s.Others {
		s.Others[i].Name = c.source.trueName(s.Others[i].Name)
	}
	return err
}
