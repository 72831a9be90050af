package parquet

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/parquet-go/parquet-go/format"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/columnar"
)

// decoder reads the next value of a page. It is called at most once for each that the page's levels count.
type decoder func(v *columnar.Value) error

// newDecoder is for pages that do not use the dictionary.
func newDecoder(page *dataPage, l *leaf, limits limit.Limits) (decoder, error) {
	isBytes := l.physical == format.ByteArray
	switch {
	case page.encoding == format.Plain || page.valueCount == 0:
		return plainDecoder(page.values, l, limits), nil
	case page.encoding == format.DeltaBinaryPacked && (l.physical == format.Int32 || l.physical == format.Int64):
		numbers, err := readDeltas(bufio.NewReader(page.values), page.valueCount)
		return func(v *columnar.Value) error {
			v.Number = l.number(uint64(pop(&numbers)))
			return nil
		}, err
	case page.encoding == format.DeltaLengthByteArray && isBytes:
		return lengthsFirstDecoder(bufio.NewReader(page.values), page.valueCount, limits)
	case page.encoding == format.DeltaByteArray && isBytes:
		return prefixDecoder(bufio.NewReader(page.values), page.valueCount, limits)
	}
	return nil, unsupportedEncoding(page.encoding)
}

func plainDecoder(r io.Reader, l *leaf, limits limit.Limits) decoder {
	if width := l.width(); width > 0 {
		return func(v *columnar.Value) error {
			bits, err := readInteger(r, int(width))
			v.Number = l.number(bits)
			return err
		}
	}
	return func(v *columnar.Value) error {
		length, err := readInteger(r, 4)
		if err != nil {
			return err
		}
		return v.ReadValue(r, int64(length), limits)
	}
}

// lengthsFirstDecoder reads all the values' lengths, which come before their bytes.
func lengthsFirstDecoder(r *bufio.Reader, count int, limits limit.Limits) (decoder, error) {
	lengths, err := readDeltas(r, count)
	return func(v *columnar.Value) error {
		return v.ReadValue(r, int64(uint32(pop(&lengths))), limits)
	}, err
}

// prefixDecoder reads values that start with some bytes of the one before.
func prefixDecoder(r *bufio.Reader, count int, limits limit.Limits) (decoder, error) {
	prefixes, err := readDeltas(r, count)
	if err != nil {
		return nil, err
	}
	readSuffix, err := lengthsFirstDecoder(r, count, limits)
	var previous []byte
	return func(v *columnar.Value) error {
		if err := readSuffix(v); err != nil {
			return err
		}
		shared := int64(uint32(pop(&prefixes)))
		switch {
		case v.TooLarge != nil:
			return v.TooLarge // the next value needs this one
		case shared > int64(len(previous)):
			return errBadDeltas
		}
		previous = append(previous[:shared], v.Bytes...)
		v.Bytes = append(v.Bytes[:0], previous...)
		return limits.Record(int64(len(previous)))
	}, err
}

func readInteger(r io.Reader, width int) (uint64, error) {
	var b [8]byte
	_, err := io.ReadFull(r, b[:width])
	return binary.LittleEndian.Uint64(b[:]), columnar.Early(err)
}

func pop[T any](list *[]T) T {
	first := (*list)[0]
	*list = (*list)[1:]
	return first
}
