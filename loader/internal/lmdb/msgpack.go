package lmdb

import (
	"github.com/tinylib/msgp/msgp"

	"github.com/iobound/iobound/internal/codec"
)

// maxMessageDepth is above that of a list of arrays in a dict, and bounds the recursion.
const maxMessageDepth = 8

// messageReader reads MessagePack values in turn, without copying.
type messageReader struct {
	rest  []byte
	err   error
	count int
}

// parseMessagePack accepts a list or a dict that fills the value.
func parseMessagePack(value []byte) (record, bool) {
	r := &messageReader{rest: value}
	if kind := msgp.NextType(value); kind != msgp.ArrayType && kind != msgp.MapType {
		return nil, false
	}
	items := r.contents("", 0)
	return items, r.ok() && len(r.rest) == 0
}

func (r *messageReader) ok() bool { return r.err == nil && r.count <= maxItems }

// contents reads a list, whose items get the key, or a dict.
func (r *messageReader) contents(key string, depth int) []item {
	isDict := msgp.NextType(r.rest) == msgp.MapType
	var length uint32
	if isDict {
		length, r.rest, r.err = msgp.ReadMapHeaderBytes(r.rest)
	} else {
		length, r.rest, r.err = msgp.ReadArrayHeaderBytes(r.rest)
	}
	var items []item
	for ; length > 0 && r.ok(); length-- {
		if isDict {
			key = string(r.scalar("").data)
		}
		items = append(items, r.value(key, depth+1)...)
	}
	return items
}

func (r *messageReader) value(key string, depth int) []item {
	r.count++
	switch kind := msgp.NextType(r.rest); {
	case !r.ok():
		return nil
	case depth > maxMessageDepth:
		r.err = msgp.ErrRecursion
		return nil
	case kind == msgp.ArrayType:
		return joinList(key, r.contents(key, depth))
	case kind == msgp.MapType:
		// msgpack-numpy writes an array as a dict, and tensorpack keeps an image file in one.
		for _, it := range r.contents(key, depth) {
			if codec.Sniff(it.data) != "" {
				return []item{{key: key, data: it.data}}
			}
		}
		return []item{{key: key, opaque: true}}
	}
	return []item{r.scalar(key)}
}

func (r *messageReader) scalar(key string) item {
	it := item{key: key}
	switch msgp.NextType(r.rest) {
	case msgp.BinType:
		it.data, r.rest, r.err = msgp.ReadBytesZC(r.rest)
	// Before version 1.0, Python's msgpack wrote bytes as text.
	case msgp.StrType:
		it.data, r.rest, r.err = msgp.ReadStringZC(r.rest)
	case msgp.IntType, msgp.UintType:
		var n int64
		n, r.rest, r.err = msgp.ReadInt64Bytes(r.rest)
		it.numbers = []float64{float64(n)}
	case msgp.Float32Type, msgp.Float64Type:
		it.numbers = make([]float64, 1)
		it.numbers[0], r.rest, r.err = msgp.ReadFloat64Bytes(r.rest)
	case msgp.ArrayType, msgp.MapType:
		r.err = errNoImage // it stands where a key should
	default:
		it.opaque = !msgp.IsNil(r.rest)
		r.rest, r.err = msgp.Skip(r.rest)
	}
	return it
}
