// Package packed is what the formats with many images per file have in common. It cuts their files
// into units and shards, and counts their images. A format supplies the Scanner for its records.
package packed

import (
	"context"
	"errors"
	"fmt"
	"sort"

	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/store"
)

// alignment divides the offset of every record.
const alignment = 4

// ErrNoImage is a Scanner's error for a record that only carries labels. It is neither an image nor a failure.
var ErrNoImage = errors.New("the record holds no image")

// Part is a file, or the range of it that a rank reads.
type Part struct {
	Path string
	// ID is the format's own number for the file.
	ID   int
	Size int64
	// The part has the images that start from byte From up to byte To.
	From, To int64
	// Offsets are where an index says that the images start, or nil without one.
	Offsets []int64

	// firstUnit is the number of units in the parts before this one.
	firstUnit int
}

// NameAt implements format.Origin.
func (p *Part) NameAt(offset int64) string { return fmt.Sprintf("%s at byte %d", p.Path, offset) }

// Cut returns the part of the same file that has the images which start in a range of its bytes.
func (p *Part) Cut(from, to int64) *Part {
	return &Part{Path: p.Path, ID: p.ID, Size: p.Size, From: from, To: to}
}

func (p *Part) length() int64 { return p.To - p.From }

// Range is some bytes of a part's file.
type Range struct {
	Part     *Part
	From, To int64
}

// Scanner reads the samples that start in a range. Ranges that meet share none, and leave none out.
type Scanner interface {
	// Start turns to a range, and reads ahead by at most windowBytes.
	Start(r Range, windowBytes int)
	// Next is as in format.Cursor, and may also return ErrNoImage.
	Next(s *format.Sample) error
	// Close releases what the scanner holds. It is the last call.
	Close() error
}

// Set is the parts of a data set or a shard. After the parts are added, one of the Divide methods makes the units.
type Set struct {
	Store store.Store
	// NewScanner returns a scanner which, with headsOnly, reads just enough of an image to count it.
	NewScanner func(ctx context.Context, options store.ReadOptions, headsOnly bool) Scanner

	Parts []*Part
	// Bytes is the length of all the parts, and UnitBytes that of an average unit.
	Bytes, UnitBytes int64
	units            int
}

// Empty returns a set of the same format, without parts.
func (s *Set) Empty() *Set { return &Set{Store: s.Store, NewScanner: s.NewScanner} }

// Add appends a part.
func (s *Set) Add(p *Part) {
	s.Parts = append(s.Parts, p)
	s.Bytes += p.length()
}

// Units is the number of units.
func (s *Set) Units() int { return s.units }

// DivideIntoRanges makes units as long as the average image.
func (s *Set) DivideIntoRanges(images int) {
	s.divideBy(format.RoundUp(s.Bytes/int64(images), alignment))
}

// DivideIntoFiles makes a unit of each part.
func (s *Set) DivideIntoFiles() {
	longest := int64(0)
	for _, p := range s.Parts {
		longest = max(longest, p.length())
	}
	s.divideBy(longest)
}

// DivideByIndex makes a unit of each of the parts' offsets.
func (s *Set) DivideByIndex() {
	for _, p := range s.Parts {
		p.firstUnit = s.units
		s.units += len(p.Offsets)
	}
	s.UnitBytes = s.Bytes / int64(s.units)
}

func (s *Set) divideBy(unitBytes int64) {
	s.UnitBytes = unitBytes
	for _, p := range s.Parts {
		p.firstUnit = s.units
		s.units += int((p.length() + unitBytes - 1) / unitBytes)
	}
}

// Span is the units of one part from First up to End, counted from the part's start.
type Span struct {
	Part       *Part
	First, End int
}

// Len is the number of units.
func (s Span) Len() int { return s.End - s.First }

// SpanAt returns as many of the units from first up to end as lie in the same part as first.
func (s *Set) SpanAt(first, end int) Span {
	next := sort.Search(len(s.Parts), func(i int) bool { return s.Parts[i].firstUnit > first })
	if next < len(s.Parts) {
		end = min(end, s.Parts[next].firstUnit)
	}
	p := s.Parts[next-1]
	return Span{Part: p, First: first - p.firstUnit, End: end - p.firstUnit}
}

// rangeOf returns a span's bytes, in a set that is not divided by an index.
func (s *Set) rangeOf(span Span) Range {
	p := span.Part
	from := p.From + int64(span.First)*s.UnitBytes
	to := p.From + int64(span.End)*s.UnitBytes
	return Range{Part: p, From: from, To: min(to, p.To)}
}

// RangeExtents is format.Source's Extents for a set that is not divided by an index.
func (s *Set) RangeExtents(first, end int) []format.Extent {
	var extents []format.Extent
	for first < end {
		span := s.SpanAt(first, end)
		r := s.rangeOf(span)
		extents = append(extents, format.Extent{Path: r.Part.Path, Offset: r.From, Length: r.To - r.From})
		first += span.Len()
	}
	return extents
}
