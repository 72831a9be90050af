package matfile

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"github.com/iobound/iobound/internal/limit"
)

const tagBytes = 8

type elementType uint32

const (
	typeInt8       elementType = 1
	typeUint8      elementType = 2
	typeInt16      elementType = 3
	typeUint16     elementType = 4
	typeInt32      elementType = 5
	typeUint32     elementType = 6
	typeSingle     elementType = 7
	typeDouble     elementType = 9
	typeInt64      elementType = 12
	typeUint64     elementType = 13
	typeMatrix     elementType = 14
	typeCompressed elementType = 15
	typeUTF8       elementType = 16
	typeUTF16      elementType = 17
	typeUTF32      elementType = 18
)

// width is the size of one value, or zero for a type that holds none.
func (t elementType) width() int {
	switch t {
	case typeInt8, typeUint8, typeUTF8:
		return 1
	case typeInt16, typeUint16, typeUTF16:
		return 2
	case typeInt32, typeUint32, typeSingle, typeUTF32:
		return 4
	case typeDouble, typeInt64, typeUint64:
		return 8
	}
	return 0
}

// parser reads elements from one variable's stream.
type parser struct {
	in     *bufio.Reader
	order  binary.ByteOrder
	left   int64 // bytes left in the innermost matrix
	budget *limit.Budget
	tag    [tagBytes]byte
}

func padded(n int64) int64 { return (n + 7) &^ 7 }

func (p *parser) claim(count int64) error {
	if count > p.left {
		return damaged("an element of %d bytes is larger than the array around it", count)
	}
	p.left -= count
	return nil
}

func (p *parser) read(into []byte) error {
	if err := p.claim(int64(len(into))); err != nil {
		return err
	}
	_, err := io.ReadFull(p.in, into)
	return streamError(err)
}

func (p *parser) skip(count int64) error {
	p.left -= count
	_, err := p.in.Discard(int(count))
	return streamError(err)
}

func streamError(err error) error {
	if err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	return damaged("%w", err)
}

// values reads an element that holds numbers or text.
func (p *parser) values() (Numeric, error) {
	if err := p.read(p.tag[:]); err != nil {
		return Numeric{}, err
	}
	word := p.order.Uint32(p.tag[:])
	n := Numeric{kind: elementType(word & 0xffff), bigEndian: p.order == binary.BigEndian}
	length, small := int64(word>>16), word>>16 != 0
	if !small {
		length = int64(p.order.Uint32(p.tag[4:]))
	}
	if width := int64(n.kind.width()); width == 0 || length%width != 0 || small && length > 4 || !small && length > p.left {
		return n, damaged("an element of type %d cannot have %d bytes here", n.kind, length)
	}
	if small {
		n.data = append(n.data, p.tag[4:4+length]...)
		return n, nil
	}
	if err := p.budget.Reserve(length); err != nil {
		return n, err
	}
	n.data = make([]byte, length)
	if err := p.read(n.data); err != nil {
		return n, err
	}
	return n, p.skip(min(padded(length)-length, p.left))
}
