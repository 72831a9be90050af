package huggingface

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/iobound/iobound/loader/internal/columnar"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/store"
)

var errNoImage = errors.New("missing: the row has no image")

// cursor reads a row as one sample.
type cursor struct {
	source *source
	reader *blockReader
	// The units from next up to end come after the rows that are left.
	next, end int
	left      span
	started   bool

	bytes, paths, label columnar.Cell
	// load reads an image that is a file of its own.
	load func(name string, buffer *[]byte) ([]byte, error)
}

func (s *source) newCursor(ctx context.Context, options store.ReadOptions) *cursor {
	c := &cursor{source: s, reader: newBlockReader(ctx, s.store, options)}
	c.load = func(name string, buffer *[]byte) ([]byte, error) {
		return s.store.ReadFile(ctx, s.finder.locate(name), buffer, s.limits, options)
	}
	return c
}

func (c *cursor) Select(first, end int) {
	c.next, c.end = first, end
	c.left = span{}
}

// selectRows starts on rows in place of units.
func (c *cursor) selectRows(rows span) {
	c.left = rows
	c.started = false
}

func (c *cursor) Next(s *format.Sample) error {
	for c.left.first >= c.left.end {
		if c.next >= c.end {
			return io.EOF
		}
		rows, units := c.source.spanAt(c.next, c.end)
		c.next += units
		c.selectRows(rows)
	}
	rows := c.left
	c.left.first += rows.step
	s.Place = format.Place{Origin: rows.file, Position: int64(rows.inFile + rows.first)}
	problem, err := c.readRow(rows, s)
	if err == nil {
		return problem
	}
	err = withCause(err)
	// In a stream, nothing after the damage can be trusted.
	if lost := c.left.len(); lost > 0 && !rows.file.Seekable {
		c.left = span{}
		return fmt.Errorf("%w (the next %d rows cannot be read either)", err, lost)
	}
	return err
}

// readRow returns a problem with this row alone, or an error from the file.
func (c *cursor) readRow(rows span, s *format.Sample) (problem, err error) {
	if !c.started {
		end := rows.end
		if rows.step > 1 {
			end = rows.first + 1 // reading ahead would fetch the rows of other ranks
		}
		if err := c.reader.start(rows.part, rows.first, end, true); err != nil {
			return nil, err
		}
		c.started = true
	}
	if err := c.reader.read(rows.file.label, rows.first, &c.label); err != nil {
		return nil, err
	}
	s.Label, s.LabelErr = c.source.columns.appendLabel(s.Label, &c.label)
	for i, leaves := range rows.file.images {
		if err := c.readCells(leaves, rows.first); err != nil {
			return nil, err
		}
		if problem := c.addImages(&c.source.columns.images[i], s); problem != nil {
			return problem, nil
		}
	}
	if s.Data == nil {
		return errNoImage, nil
	}
	return nil, nil
}

// readCells reads paths only where bytes are lacking, which saves a request per row.
func (c *cursor) readCells(leaves imageLeaves, row int) error {
	if err := c.reader.read(leaves.bytes, row, &c.bytes); err != nil {
		return err
	}
	c.paths.Reset()
	complete := len(c.bytes.Values) > 0
	for _, v := range c.bytes.Values {
		complete = complete && !v.IsNull
	}
	if complete {
		return nil
	}
	return c.reader.read(leaves.path, row, &c.paths)
}

func (c *cursor) addImages(column *imageColumn, s *format.Sample) error {
	for i := range max(len(c.bytes.Values), len(c.paths.Values)) {
		bytes, path := valueAt(&c.bytes, i), valueAt(&c.paths, i)
		if bytes == nil && path == nil {
			continue
		}
		if s.Data == nil && column.isMask && !c.source.apart {
			return errNoImage
		}
		var err error
		if s.Data == nil {
			s.Data, err = c.take(bytes, path, &s.Buffer)
		} else {
			other := s.AddOther()
			other.Name = column.name
			other.IsMask = column.isMask
			other.Data, err = c.take(bytes, path, &other.Data)
		}
		if err != nil {
			return fmt.Errorf("%w (in the column %q)", err, column.name)
		}
	}
	return nil
}

// valueAt returns nil for a null.
func valueAt(cell *columnar.Cell, i int) *columnar.Value {
	if i >= len(cell.Values) || cell.Values[i].IsNull {
		return nil
	}
	return &cell.Values[i]
}

// take returns an image, which then lies in the buffer.
func (c *cursor) take(bytes, path *columnar.Value, buffer *[]byte) ([]byte, error) {
	switch v := cmp.Or(bytes, path); {
	case v.TooLarge != nil:
		return nil, v.TooLarge
	case len(v.Bytes) == 0:
		return nil, errors.New("empty: it has no bytes")
	case bytes != nil:
		*buffer, bytes.Bytes = bytes.Bytes, *buffer
		return *buffer, nil
	}
	data, err := c.load(string(path.Bytes), buffer)
	if err == nil && len(data) == 0 {
		err = errors.New("empty: the file has no bytes")
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %q", err, path.Bytes)
	}
	return data, nil
}

func (c *cursor) Close() error {
	c.reader.close()
	return nil
}

// apartCursor makes a sample of each image of a row.
type apartCursor struct {
	format.Cursor
	row format.Sample
	// left are the row's images that have not been given out.
	left []format.Image
}

func (c *apartCursor) Select(first, end int) {
	c.left = nil
	c.Cursor.Select(first, end)
}

func (c *apartCursor) Next(s *format.Sample) error {
	var image format.Image
	if len(c.left) > 0 {
		image, c.left = c.left[0], c.left[1:]
	} else {
		c.row = format.Sample{Label: c.row.Label[:0], Others: c.row.Others[:0], Buffer: c.row.Buffer}
		if err := c.Cursor.Next(&c.row); err != nil {
			s.Place = c.row.Place
			return err
		}
		image.Data = c.row.Data
		c.left = c.row.Others
	}
	s.Buffer = append(s.Buffer[:0], image.Data...)
	s.Data = s.Buffer
	s.Label = append(s.Label, c.row.Label...)
	s.LabelErr = c.row.LabelErr
	s.Place = c.row.Place
	return nil
}
