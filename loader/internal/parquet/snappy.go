package parquet

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/snappy"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/columnar"
)

const (
	// snappyHistory is how far back the copies of Google's compressor reach.
	snappyHistory = 64 << 10
	// snappyStep is about how much is decompressed at once.
	snappyStep = 256 << 10
	// maxSnappyRatio is a little more than one byte can stand for.
	maxSnappyRatio = 22
)

var (
	errBadSnappy = columnar.Corruptf("a page is not valid Snappy")
	errFarCopy   = errors.New("a copy reaches past the history")
)

// snappyReader decompresses one Snappy block piece by piece, which libraries only do all at once.
// If a copy reaches further back than it remembers, it leaves the whole block to the library.
type snappyReader struct {
	in *bufio.Reader
	// again has the same bytes as in, for a new start.
	again  *io.SectionReader
	limits limit.Limits
	// out is the end of the made bytes. Those from served on have not been read.
	out    []byte
	served int
	// size is the length of the whole output, and literal how much of the input is still to be copied as it is.
	size, made, literal int64
	err                 error
}

func (r *snappyReader) reset(in io.Reader, again *io.SectionReader, size int64, limits limit.Limits) {
	if r.in == nil {
		r.in = bufio.NewReader(nil)
	}
	r.in.Reset(in)
	*r = snappyReader{in: r.in, again: again, limits: limits, out: r.out[:0], size: size}
	stated, err := binary.ReadUvarint(r.in)
	if r.err = columnar.Early(err); err == nil && (int64(stated) != size || size < 0 || size > maxSnappyRatio*again.Size()) {
		r.err = errBadSnappy
	}
}

func (r *snappyReader) Read(p []byte) (int, error) {
	if r.served == len(r.out) && r.err == nil {
		r.err = r.fill()
	}
	if r.served == len(r.out) {
		return 0, r.err
	}
	n := copy(p, r.out[r.served:])
	r.served += n
	return n, nil
}

func (r *snappyReader) fill() error {
	if r.made == r.size {
		return io.EOF
	}
	r.served = copy(r.out, r.out[max(len(r.out)-snappyHistory, 0):])
	r.out = slices.Grow(r.out[:r.served], int(min(r.size-r.made, snappyStep)))
	start := r.made
	for r.made < min(r.size, start+snappyStep) {
		err := r.element()
		if errors.Is(err, errFarCopy) {
			return r.decodeWhole(start)
		}
		if err != nil {
			return columnar.Early(err)
		}
	}
	return nil
}

// element decodes a copy, the head of a literal, or a piece of a literal.
func (r *snappyReader) element() error {
	if r.literal > 0 {
		have := len(r.out)
		step := int(min(r.literal, snappyHistory))
		r.out = slices.Grow(r.out, step)
		n, err := io.ReadFull(r.in, r.out[have:have+step])
		r.out = r.out[:have+n]
		r.literal -= int64(n)
		r.made += int64(n)
		return err
	}
	tag, err := r.in.ReadByte()
	if err != nil {
		return err
	}
	upper := int64(tag >> 2)
	var offset int64
	length := upper + 1
	switch tag & 3 {
	case 0:
		return r.startLiteral(upper)
	case 1:
		offset, err = r.integer(1)
		offset |= upper >> 3 << 8
		length = 4 + upper&7
	case 2:
		offset, err = r.integer(2)
	case 3:
		offset, err = r.integer(4)
	}
	if err != nil {
		return err
	}
	return r.repeat(offset, length)
}

func (r *snappyReader) startLiteral(length int64) (err error) {
	// From 60 on, the tag says how many bytes hold the length.
	if length >= 60 {
		length, err = r.integer(int(length) - 59)
	}
	r.literal = length + 1
	if err == nil && r.literal > r.size-r.made {
		return errBadSnappy
	}
	return err
}

func (r *snappyReader) repeat(offset, length int64) error {
	if offset == 0 || offset > r.made || length > r.size-r.made {
		return errBadSnappy
	}
	if offset > int64(len(r.out)) {
		return errFarCopy
	}
	r.made += length
	// A copy may overlap what it writes.
	from := len(r.out) - int(offset)
	for end := len(r.out) + int(length); len(r.out) < end; {
		r.out = append(r.out, r.out[from:min(len(r.out), from+end-len(r.out))]...)
	}
	return nil
}

func (r *snappyReader) integer(width int) (value int64, err error) {
	for i := 0; i < width && err == nil; i++ {
		var b byte
		b, err = r.in.ReadByte()
		value |= int64(b) << (8 * i)
	}
	return value, err
}

// decodeWhole goes on after the bytes that were served.
func (r *snappyReader) decodeWhole(served int64) error {
	if err := r.limits.Inflated(r.size + r.again.Size()); err != nil {
		return err
	}
	stored, err := columnar.ReadBytes(r.again, nil, r.again.Size())
	if err != nil {
		return err
	}
	whole, err := snappy.Decode(nil, stored)
	if err != nil || int64(len(whole)) != r.size {
		return errBadSnappy
	}
	r.out = whole
	r.served = int(served)
	r.made = r.size
	return nil
}
