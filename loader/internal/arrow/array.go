package arrow

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/pierrec/lz4/v4"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/columnar"
	"github.com/iobound/iobound/loader/internal/packed"
)

// The places of an array's buffers.
const (
	validityBuffer = iota
	numbersBuffer
	bytesBuffer
)

var errBadArray = columnar.Corruptf("a column's offsets do not fit its values")

// array is one level of a leaf in one batch. It has all in memory but the bytes of Binary and Text.
type array struct {
	dataType arrow.DataType
	length   int64
	// validity has a bit for each value, or is nil if none is null.
	validity []byte
	// numbers are the values or the offsets, of width bytes each.
	numbers []byte
	width   int64
}

// arraysOf keeps what it loads, so that another row of the batch takes just one request.
func (b *batch) arraysOf(file io.ReaderAt, l *leaf, limits limit.Limits) ([]array, error) {
	if arrays, ok := b.loaded.Load(l); ok {
		return arrays.([]array), nil
	}
	arrays := make([]array, len(l.levels))
	for i, level := range l.levels {
		var err error
		if arrays[i], err = b.load(file, level, limits); err != nil {
			return nil, err
		}
	}
	if b.codec == uncompressed {
		b.loaded.Store(l, arrays)
	}
	return arrays, nil
}

func (b *batch) load(file io.ReaderAt, l level, limits limit.Limits) (a array, err error) {
	a = array{dataType: l.dataType, length: b.nodes[2*l.node]}
	if a.length < 0 || a.length > math.MaxInt32 {
		return a, errBadArray
	}
	read := func(buffer int, size int64) ([]byte, error) {
		if err := limits.Inflated(size); err != nil {
			return nil, err
		}
		r, err := b.open(file, l.position, buffer)
		if err != nil {
			return nil, err
		}
		return columnar.ReadBytes(r, nil, size)
	}
	if nulls := b.nodes[2*l.node+1]; nulls != 0 && a.length > 0 && l.dataType.ID() != arrow.NULL {
		if a.validity, err = read(validityBuffer, (a.length+7)/8); err != nil {
			return a, err
		}
	}
	count := a.length + 1
	switch l.dataType.ID() {
	case arrow.NULL, arrow.STRUCT, arrow.FIXED_SIZE_LIST:
	case arrow.LIST, arrow.BINARY, arrow.STRING:
		a.width = 4
	case arrow.LARGE_LIST, arrow.LARGE_BINARY, arrow.LARGE_STRING:
		a.width = 8
	default:
		a.width = int64(l.dataType.(arrow.FixedWidthDataType).Bytes())
		count = a.length
	}
	if a.width > 0 && a.length > 0 {
		a.numbers, err = read(numbersBuffer, count*a.width)
	}
	return a, err
}

// open returns a buffer's bytes, decompressed.
func (b *batch) open(file io.ReaderAt, at position, buffer int) (io.Reader, error) {
	offset, length := b.buffer(at, buffer)
	stored := io.NewSectionReader(file, offset, length)
	if b.codec == uncompressed || length == 0 {
		return stored, nil
	}
	in := bufio.NewReaderSize(stored, int(min(length, packed.MaxWindowBytes)))
	var size int64
	if err := binary.Read(in, binary.LittleEndian, &size); err != nil {
		return nil, columnar.Early(err)
	}
	switch {
	case size == -1: // compressing gained nothing
		return in, nil
	case b.codec == lz4Frame:
		return lz4.NewReader(in), nil
	case b.codec == zstandard:
		return columnar.NewZstd(in)
	}
	return nil, errors.New("unsupported: it is compressed with neither LZ4 nor zstd; save it again without compression")
}

func (a *array) isNull(i int64) bool {
	return a.dataType.ID() == arrow.NULL || a.validity != nil && a.validity[i/8]>>(i%8)&1 == 0
}

func (a *array) isList() bool {
	_, is := a.dataType.(arrow.ListLikeType)
	return is
}

// unsigned and signed return one of the numbers.
func (a *array) unsigned(i int64) uint64 {
	var b [8]byte
	copy(b[:], a.numbers[i*a.width:][:a.width])
	return binary.LittleEndian.Uint64(b[:])
}

func (a *array) signed(i int64) int64 {
	unused := 64 - 8*a.width
	return int64(a.unsigned(i)) << unused >> unused
}

func (a *array) number(i int64) float64 {
	switch id := a.dataType.ID(); {
	case id == arrow.FLOAT32:
		return float64(math.Float32frombits(uint32(a.unsigned(i))))
	case id == arrow.FLOAT64:
		return math.Float64frombits(a.unsigned(i))
	case arrow.IsUnsignedInteger(id):
		return float64(a.unsigned(i))
	}
	return float64(a.signed(i))
}

// span returns the part of the array or the bytes below that the values from first up to end take.
func (a *array) span(first, end int64) (from, to int64, err error) {
	if first < 0 || first > end || end > a.length {
		return 0, 0, errBadArray
	}
	switch t := a.dataType.(type) {
	case *arrow.StructType:
		from, to = first, end
	case *arrow.FixedSizeListType:
		from, to = first*int64(t.Len()), end*int64(t.Len())
	default:
		if first < end {
			from, to = a.signed(first), a.signed(end)
		}
	}
	if from < 0 || from > to {
		return 0, 0, errBadArray
	}
	return from, to, nil
}
