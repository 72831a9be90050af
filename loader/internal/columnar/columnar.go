// Package columnar is what Parquet and Arrow files have in common: blocks of rows, whose columns
// are stored apart. It knows nothing of images.
package columnar

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/internal/limit"
)

// Kind is the type of a leaf's values.
type Kind int

// The kinds. The values of Null are all missing.
const (
	Other Kind = iota
	// OtherBinary is bytes in a layout that is not read.
	OtherBinary
	Null
	Binary
	Text
	Number
)

// CanBeRead reports whether a leaf of the kind may be opened.
func (k Kind) CanBeRead() bool { return k != Other && k != OtherBinary }

// Leaf is a column of plain values, which may lie within structs and lists.
type Leaf struct {
	// Path has the names of the column and of the fields below it. Lists add no name.
	Path   []string
	Kind   Kind
	InList bool
}

// Block is a row group or a record batch.
type Block struct {
	Rows           int
	Offset, Length int64
}

// Table is the layout of one file.
type Table struct {
	Leaves []Leaf
	// Blocks leaves out those without rows.
	Blocks []Block
	// Features is the JSON that the datasets library stores with the schema, if any.
	Features string
	// Seekable is set if a row can be read without those before it in its block.
	Seekable bool
	// Damage says why the rest of the file, after Blocks, cannot be read.
	Damage error
	// Open starts on a leaf in a block. The rows from first up to end will be read.
	Open func(file io.ReaderAt, block, leaf, first, end int) (Column, error)
}

// Column reads one leaf in one block, for one goroutine. It needs no closing.
type Column interface {
	// Read fills the cell with a row's values. Rows count from the block's start, and must rise from call to call.
	Read(row int, cell *Cell) error
}

// Value is one value of a leaf.
type Value struct {
	// Bytes is set for Binary and Text. A caller may swap it for other memory.
	Bytes  []byte
	Number float64
	IsNull bool
	// TooLarge is set, in place of Bytes, if the value is past the limit for a record.
	TooLarge error
}

// Cell is a row's values in one leaf: one, or any number within lists. It keeps its memory from row to row.
type Cell struct {
	Values []Value
	bytes  int64
}

// Reset empties the cell.
func (c *Cell) Reset() {
	c.Values = c.Values[:0]
	c.bytes = 0
}

// Add appends an empty value. It fails once the cell takes too much memory, as a few bytes of a file can make it.
func (c *Cell) Add(limits limit.Limits) (*Value, error) {
	const maxValues = 1 << 20
	if n := len(c.Values); n > 0 {
		c.bytes += int64(len(c.Values[n-1].Bytes))
	}
	if len(c.Values) == maxValues {
		return nil, fmt.Errorf("too large: a row's list has more than %s values; split the row, or remove the column", human.Number(maxValues))
	}
	if err := limits.Inflated(c.bytes); err != nil {
		return nil, err
	}
	c.Values = slices.Grow(c.Values, 1)[:len(c.Values)+1]
	v := &c.Values[len(c.Values)-1]
	*v = Value{Bytes: v.Bytes[:0]}
	return v, nil
}

// ReadBytes reads size bytes into the buffer. That grows as they arrive, so a false size costs little memory.
func ReadBytes(r io.Reader, buffer []byte, size int64) ([]byte, error) {
	const firstStep = 4 << 20
	buffer = buffer[:0]
	for have := 0; int64(have) < size; have = len(buffer) {
		step := int(min(size-int64(have), int64(max(have, firstStep))))
		buffer = slices.Grow(buffer, step)[:have+step]
		if _, err := io.ReadFull(r, buffer[have:]); err != nil {
			return buffer[:0], Early(err)
		}
	}
	return buffer, nil
}

// ReadValue reads a value of size bytes, or passes over it if it is too large.
func (v *Value) ReadValue(r io.Reader, size int64, limits limit.Limits) (err error) {
	if v.TooLarge = limits.Record(size); v.TooLarge != nil {
		_, err = io.CopyN(io.Discard, r, size)
		return Early(err)
	}
	v.Bytes, err = ReadBytes(r, v.Bytes, size)
	return err
}

// Early turns the end of the input into damage, and leaves other errors as they are.
func Early(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return Corruptf("a column ends before its last value")
	}
	return err
}

// ErrDamaged matches the errors of Corruptf and Truncatedf.
var ErrDamaged = errors.New("the file is damaged")

type damageError string

func (e damageError) Error() string { return string(e) }

func (damageError) Is(target error) bool { return target == ErrDamaged }

// Corruptf is the error for bytes that no writer makes.
func Corruptf(format string, args ...any) error {
	return damageError("corrupt: " + fmt.Sprintf(format, args...) + "; copy or download the file again")
}

// Truncatedf is the error for a file that lacks its end.
func Truncatedf(format string, args ...any) error {
	return damageError("truncated: " + fmt.Sprintf(format, args...) + "; copy or download the file again")
}

// Recover turns a library's panic on bad bytes into an error about the named part. It must be deferred.
func Recover(err *error, part string) {
	if recover() != nil {
		*err = Corruptf("%s cannot be read", part)
	}
}
