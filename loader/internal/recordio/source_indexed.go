package recordio

import (
	"context"
	"fmt"
	"io"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/packed"
	"github.com/iobound/iobound/loader/internal/store"
)

// maxGuessBytes caps a record's first read: an index that skips records makes the others seem too long.
const maxGuessBytes = 1 << 20

// indexedSource is RecordIO files with an index each. A unit is a record.
type indexedSource struct {
	set   *packed.Set
	files *recordFiles
}

// openIndexed looks at some of the records, to refuse a file of something else at once.
func openIndexed(ctx context.Context, set *packed.Set, files *recordFiles, info *format.Info) (format.Source, error) {
	set.DivideByIndex()
	info.Images = set.Units()
	s := &indexedSource{set: set, files: files}
	ranges := make([]packed.Range, min(set.Units(), packed.SamplePlaces))
	for i := range ranges {
		part, offset := s.locate(i * set.Units() / len(ranges))
		ranges[i] = packed.Range{Part: part, From: offset, To: offset + FrameBytes}
	}
	census, err := set.TakeCensus(ctx, ranges, packed.MaxWindowBytes)
	if err != nil {
		return nil, err
	}
	if census.Images == 0 {
		return nil, noImagesError(set, census)
	}
	return s, nil
}

func (s *indexedSource) locate(unit int) (part *packed.Part, offset int64) {
	span := s.set.SpanAt(unit, unit+1)
	return span.Part, span.Part.Offsets[span.First]
}

func (s *indexedSource) Units() int { return s.set.Units() }

func (s *indexedSource) Extents(first, end int) []format.Extent {
	var extents []format.Extent
	for unit := first; unit < end; unit++ {
		part, offset := s.locate(unit)
		// An index may skip records, so only the one at its offset is meant.
		extents = append(extents, format.Extent{Path: part.Path, Offset: offset, Length: 1})
	}
	return extents
}

func (s *indexedSource) Contents(ctx context.Context) (format.Contents, error) {
	census, err := s.set.TakeCensus(ctx, s.set.Everything(), s.set.UnitBytes)
	c := census.Contents(s.set.Bytes)
	switch {
	case s.Units() != census.Images+census.Unusable:
		c.Warnings = append(c.Warnings, fmt.Sprintf("The index lists %s and the data holds %s; a run follows the index.",
			human.Count(s.Units(), "image"), human.Number(census.Images)))
	case census.Indexed < census.Images:
		c.Warnings = append(c.Warnings, fmt.Sprintf("The index is stale: it has the wrong offset for %s. Rebuild it with MXNet's rec2idx.py.",
			human.Count(census.Images-census.Indexed, "image")))
	}
	return c, err
}

// Shard gives each rank an equal block of the records, as MXNet does.
func (s *indexedSource) Shard(_ context.Context, rank format.Rank, info *format.Info) (format.Source, error) {
	own := s.set.Empty()
	first, end := rank.Block(int64(s.Units()), 1)
	for unit := int(first); unit < int(end); {
		span := s.set.SpanAt(unit, int(end))
		r := bytesOf(span)
		part := span.Part.Cut(r.From, r.To)
		part.Offsets = span.Part.Offsets[span.First:span.End]
		own.Add(part)
		unit += span.Len()
	}
	if len(own.Parts) == 0 {
		return nil, format.ErrEmptyShard
	}
	own.DivideByIndex()
	info.Images = own.Units()
	info.Bytes = own.Bytes
	return &indexedSource{set: own, files: s.files}, nil
}

// bytesOf returns the range that a span's records lie in.
func bytesOf(span packed.Span) packed.Range {
	part := span.Part
	return packed.Range{Part: part, From: part.Offsets[span.First], To: recordEnd(part.Offsets, span.End-1, part.To)}
}

func (s *indexedSource) NewCursor(ctx context.Context, options store.ReadOptions) (format.Cursor, error) {
	return s.set.NewCursor(&indexedReader{scanner: newScanner(ctx, s.files, options, false)}), nil
}

// indexedReader reads some of the records that one file's index lists.
type indexedReader struct {
	scanner *scanner
	// left are the records that have not been read.
	left packed.Span
}

func (r *indexedReader) StartSpan(span packed.Span) {
	r.left = span
	window := packed.MaxWindowBytes
	if span.Len() == 1 {
		window = 0 // a lone record goes straight into its sample, in one read
	}
	r.scanner.Start(bytesOf(span), window)
}

func (r *indexedReader) Next(s *format.Sample) error {
	if r.left.Len() == 0 {
		return io.EOF
	}
	part := r.left.Part
	offset := part.Offsets[r.left.First]
	guess := min(recordEnd(part.Offsets, r.left.First, part.To)-offset, maxGuessBytes)
	r.left.First++
	_, err := r.scanner.read(s, offset, int(guess))
	return err
}

func (r *indexedReader) Close() error { return r.scanner.Close() }
