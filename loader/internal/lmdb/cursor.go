package lmdb

import (
	"io"

	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/packed"
	"github.com/iobound/iobound/loader/internal/store"
)

// maxGapBytes between two values are read and thrown away, to save a request.
const maxGapBytes = 64 << 10

// cursor reads neighbouring values in few requests.
type cursor struct {
	*source
	reader    *store.Reader
	window    packed.Window
	separator packed.Separator
	next, end int
	// The units before runEnd are read through the window, if inRun is set.
	runEnd int
	inRun  bool
}

func (c *cursor) Select(first, end int) {
	c.next, c.end = first, end
	c.runEnd = first
	c.separator.Reset()
}

func (c *cursor) Next(s *format.Sample) error {
	if c.separate {
		return c.separator.Next(s, c.nextRow)
	}
	return c.nextRow(s)
}

func (c *cursor) nextRow(s *format.Sample) error {
	if c.next >= c.end {
		return io.EOF
	}
	if c.next == c.runEnd {
		c.startRun()
	}
	t, row := c.find(c.next)
	s.Place = format.Place{Origin: c.source, Position: int64(c.next)}
	c.next++
	if c.inRun {
		return t.read(&c.window, row, s)
	}
	return t.read(c.reader, row, s)
}

// startRun finds the units that follow each other in the file, as far as one request reaches.
func (c *cursor) startRun() {
	t, row := c.find(c.next)
	c.reader.File = t.database().file
	c.runEnd = c.next + 1
	c.inRun = false
	// A numbered table's values may lie far from the leaves that its places are.
	if _, listed := t.(*listedTable); !listed {
		return
	}
	first := t.place(row)
	last := first
	for ; c.runEnd < c.end; c.runEnd++ {
		nextTable, nextRow := c.find(c.runEnd)
		next := nextTable.place(nextRow)
		// A rank must not read the other ranks' values.
		if nextTable != t || c.rank.Count > 1 || next.offset < last.end() || next.offset > last.end()+maxGapBytes || next.end() > first.offset+packed.MaxWindowBytes {
			break
		}
		last = next
		c.inRun = true
	}
	c.window.Reset(c.reader, last.end(), packed.MaxWindowBytes)
}

func (*cursor) Close() error { return nil }
