package arrow

import (
	"io"
	"slices"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/columnar"
	"github.com/iobound/iobound/loader/internal/packed"
)

// column reads one leaf in one batch.
type column struct {
	kind   columnar.Kind
	arrays []array
	limits limit.Limits
	// The bytes of Binary and Text are in stored or, if they are compressed, in stream, of which consumed have been read.
	stored   *io.SectionReader
	stream   io.Reader
	consumed int64
}

func openColumn(file io.ReaderAt, b *batch, l *leaf, first, end int, limits limit.Limits) (columnar.Column, error) {
	arrays, err := b.arraysOf(file, l, limits)
	if err != nil {
		return nil, err
	}
	c := &column{kind: l.Kind, arrays: arrays, limits: limits}
	if l.Kind != columnar.Binary && l.Kind != columnar.Text {
		return c, nil
	}
	at := l.levels[len(l.levels)-1].position
	if b.codec != uncompressed {
		c.stream, err = b.open(file, at, bytesBuffer)
		return c, err
	}
	offset, length := b.buffer(at, bytesBuffer)
	if end-first > 1 {
		window := &packed.Window{}
		window.Reset(file, offset+min(c.endOfBytes(first, end), length), packed.MaxWindowBytes)
		file = window
	}
	c.stored = io.NewSectionReader(file, offset, length)
	return c, nil
}

// endOfBytes says how far to read ahead for some rows. Bad offsets are reported when their row is read.
func (c *column) endOfBytes(first, end int) int64 {
	from, to := int64(first), int64(end)
	for i := range c.arrays {
		from, to, _ = c.arrays[i].span(from, to)
	}
	return to
}

// Read implements columnar.Column.
func (c *column) Read(row int, cell *columnar.Cell) error {
	cell.Reset()
	return c.collect(c.arrays, int64(row), cell)
}

// collect adds the values below value i of the first array.
func (c *column) collect(arrays []array, i int64, cell *columnar.Cell) error {
	a := &arrays[0]
	if i >= a.length {
		return errBadArray
	}
	isNull := a.isNull(i)
	if isNull && slices.ContainsFunc(arrays, func(a array) bool { return a.isList() }) {
		return nil
	}
	if !isNull && len(arrays) > 1 {
		from, to, err := a.span(i, i+1)
		for ; from < to && err == nil; from++ {
			err = c.collect(arrays[1:], from, cell)
		}
		return err
	}
	v, err := cell.Add(c.limits)
	switch {
	case err != nil:
		return err
	case isNull:
		v.IsNull = true
	case c.kind == columnar.Number:
		v.Number = a.number(i)
	default:
		return c.readBytes(a, i, v)
	}
	return nil
}

func (c *column) readBytes(a *array, i int64, v *columnar.Value) error {
	from, to, err := a.span(i, i+1)
	if err != nil {
		return err
	}
	if c.stream == nil {
		if to > c.stored.Size() {
			return errBadArray
		}
		if v.TooLarge = c.limits.Record(to - from); v.TooLarge == nil {
			v.Bytes, err = columnar.ReadBytes(io.NewSectionReader(c.stored, from, to-from), v.Bytes, to-from)
		}
		return err
	}
	if from < c.consumed {
		return errBadArray
	}
	if _, err := io.CopyN(io.Discard, c.stream, from-c.consumed); err != nil {
		return columnar.Early(err)
	}
	c.consumed = to
	return v.ReadValue(c.stream, to-from, c.limits)
}
