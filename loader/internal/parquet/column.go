package parquet

import (
	"bytes"
	"io"

	"github.com/parquet-go/parquet-go/format"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/columnar"
	"github.com/iobound/iobound/loader/internal/packed"
)

// smallWindowBytes is for pages in memory, and for pages of indexes.
const smallWindowBytes = 16 << 10

// column reads a chunk from its start.
type column struct {
	leaf       *leaf
	limits     limit.Limits
	pages      *pages
	dictionary *dictionary // nil without one

	page   *dataPage
	decode decoder
	// entry is the next one in the page, and left counts those that the chunk still has.
	entry int
	left  int64
	// row is the next one.
	row int
}

func openColumn(file io.ReaderAt, c chunk, l *leaf, limits limit.Limits) (columnar.Column, error) {
	if l.Kind == columnar.Null {
		return nullColumn{}, nil
	}
	stored := io.NewSectionReader(file, c.offset, c.length)
	window := int64(packed.MaxWindowBytes)
	// A small chunk takes one request, though a dictionary has it read in three places.
	if c.length <= window {
		whole, err := columnar.ReadBytes(stored, nil, c.length)
		if err != nil {
			return nil, err
		}
		stored = io.NewSectionReader(bytes.NewReader(whole), 0, c.length)
		window = smallWindowBytes
	}
	first := newPages(stored, c.codec, window, limits)
	header, _, err := first.peekHeader()
	if err != nil {
		return nil, err
	}
	col := &column{leaf: l, limits: limits, pages: first, page: &dataPage{}, left: c.entries}
	if header.Type != format.DictionaryPage {
		return col, nil
	}
	if header, err = first.next(); err != nil {
		return nil, err
	}
	if col.dictionary, err = openDictionary(first, header, l); err != nil {
		return nil, err
	}
	rest := io.NewSectionReader(stored, first.end, c.length-first.end)
	col.pages = newPages(rest, c.codec, window, limits)
	return col, col.dictionary.countUses(newPages(rest, c.codec, smallWindowBytes, limits), l, c.entries)
}

// Read implements columnar.Column.
func (c *column) Read(row int, cell *columnar.Cell) error {
	for ; c.row <= row; c.row++ {
		if err := c.readRow(cell); err != nil {
			return err
		}
	}
	return nil
}

func (c *column) readRow(cell *columnar.Cell) error {
	cell.Reset()
	if c.left == 0 {
		return columnar.Early(io.EOF)
	}
	for first := true; first || c.leaf.InList && c.left > 0; first = false {
		if err := c.turnPage(); err != nil {
			return err
		}
		if !first && c.page.repetitions[c.entry] == 0 {
			break
		}
		if err := c.readEntry(cell); err != nil {
			return err
		}
	}
	return nil
}

// turnPage moves on if the page has no entry left.
func (c *column) turnPage() error {
	for c.entry == c.page.entries {
		page, err := c.pages.nextData(c.leaf)
		if err != nil {
			return err
		}
		if page.usesDictionary() {
			c.decode, err = c.dictionary.decoder(page)
		} else {
			c.decode, err = newDecoder(page, c.leaf, c.limits)
		}
		if err != nil {
			return err
		}
		c.page = page
		c.entry = 0
	}
	return nil
}

func (c *column) readEntry(cell *columnar.Cell) error {
	level := 0
	if c.page.definitions != nil {
		level = int(c.page.definitions[c.entry])
	}
	c.entry++
	c.left--
	if level < c.leaf.itemDefinition {
		return nil
	}
	v, err := cell.Add(c.limits)
	if err != nil {
		return err
	}
	if v.IsNull = level < c.leaf.maxDefinition; v.IsNull {
		return nil
	}
	return c.decode(v)
}

// nullColumn has no values.
type nullColumn struct{}

func (nullColumn) Read(_ int, cell *columnar.Cell) error {
	cell.Reset()
	return nil
}
