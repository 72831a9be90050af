package packed

import (
	"context"
	"errors"
	"io"

	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/store"
)

// SpanReader reads the samples in a span of one part's units.
type SpanReader interface {
	StartSpan(Span)
	// Next and Close are as in Scanner.
	Next(s *format.Sample) error
	Close() error
}

// NewCursor returns a cursor that hands the selected units to a reader, one part at a time.
func (s *Set) NewCursor(reader SpanReader) format.Cursor { return &cursor{set: s, reader: reader} }

// NewRangeCursor returns a cursor for a set that is not divided by an index.
func (s *Set) NewRangeCursor(ctx context.Context, options store.ReadOptions) format.Cursor {
	return s.NewCursor(&rangeReader{Scanner: s.NewScanner(ctx, options, false), set: s})
}

type rangeReader struct {
	Scanner
	set *Set
}

func (r *rangeReader) StartSpan(span Span) { r.Start(r.set.rangeOf(span), MaxWindowBytes) }

type cursor struct {
	set    *Set
	reader SpanReader
	// started is set once the reader is on a span of the selected units.
	started bool
	// The units from next up to end have not been handed to the reader.
	next, end int
}

func (c *cursor) Select(first, end int) {
	c.next, c.end = first, end
	c.started = false
}

func (c *cursor) Next(s *format.Sample) error {
	for {
		err := io.EOF
		if c.started {
			err = c.reader.Next(s)
		}
		if errors.Is(err, ErrNoImage) {
			continue
		}
		if !errors.Is(err, io.EOF) || c.next >= c.end {
			return err
		}
		span := c.set.SpanAt(c.next, c.end)
		c.reader.StartSpan(span)
		c.next += span.Len()
		c.started = true
	}
}

func (c *cursor) Close() error { return c.reader.Close() }
