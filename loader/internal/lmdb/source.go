package lmdb

import (
	"context"
	"encoding/hex"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/store"
)

// source is some databases, or a rank's share of their rows. A unit is one row.
type source struct {
	tables []table
	// ends has, for each table, the number of rows up to and with its own.
	ends []int
	rank format.Rank
	// separate is set if each image of a row is a sample.
	separate bool
	// onlyImages is set if a row is always one image file, so that it can be counted unread.
	onlyImages bool
	// imagesPerRow is from the first rows.
	imagesPerRow float64
}

func (s *source) add(t table) {
	s.ends = append(s.ends, s.rows()+t.rows())
	s.tables = append(s.tables, t)
}

func (s *source) rows() int {
	if len(s.ends) == 0 {
		return 0
	}
	return s.ends[len(s.ends)-1]
}

func (s *source) Units() int { return s.rank.Share(s.rows()) }

func (s *source) find(unit int) (t table, row int) {
	row = s.rank.Item(unit)
	i := sort.SearchInts(s.ends, row+1)
	return s.tables[i], row - s.ends[i] + s.tables[i].rows()
}

func (s *source) bytes() int64 {
	var total int64
	for _, t := range s.tables {
		total += t.bytes()
	}
	return int64(float64(total) * float64(s.Units()) / float64(s.rows()))
}

// count sets the numbers in info.
func (s *source) count(info *format.Info) {
	info.Images = s.Units()
	info.Bytes = s.bytes()
	if s.separate {
		info.Images = int(float64(s.Units()) * s.imagesPerRow)
		info.Estimated = s.Units() > leadingRows
	}
}

// NameAt implements format.Origin.
func (s *source) NameAt(unit int64) string {
	t, row := s.find(int(unit))
	return printable(t.key(row)) + " in " + t.database().path
}

// printable shows a key that is no text in hexadecimal.
func printable(key string) string {
	if utf8.ValidString(key) && !strings.ContainsFunc(key, unicode.IsControl) {
		return key
	}
	return "0x" + hex.EncodeToString([]byte(key))
}

func (s *source) Extents(first, end int) []format.Extent {
	var extents []format.Extent
	for unit := first; unit < end; unit++ {
		t, row := s.find(unit)
		place := t.place(row)
		extents = append(extents, format.Extent{Path: t.database().path, Offset: place.offset, Length: max(int64(place.size), 1)})
	}
	return extents
}

// Shard gives out the rows round-robin, as PyTorch's DistributedSampler and Caffe do.
func (s *source) Shard(_ context.Context, rank format.Rank, info *format.Info) (format.Source, error) {
	shard := *s
	shard.rank = format.Rank{Index: s.rank.Item(rank.Index), Count: s.rank.Count * rank.Count}
	if shard.Units() < 1 {
		return nil, format.ErrEmptyShard
	}
	shard.count(info)
	return &shard, nil
}

func (s *source) NewCursor(ctx context.Context, options store.ReadOptions) (format.Cursor, error) {
	return s.newCursor(ctx, options), nil
}

func (s *source) newCursor(ctx context.Context, options store.ReadOptions) *cursor {
	return &cursor{source: s, reader: store.NewReader(ctx, nil, options)}
}
