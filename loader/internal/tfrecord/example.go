package tfrecord

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/iobound/iobound/loader/internal/protofields"
)

// The kinds of feature, by their field numbers in TensorFlow's feature.proto.
const (
	bytesList = 1
	floatList = 2
	int64List = 3
)

// maxValues bounds a record's features and a feature's values, each of which takes many times its size in memory.
const maxValues = 1 << 16

var errNoExample = errors.New("unsupported: the record is no tf.train.Example")

// example is the features of a tf.train.Example, sorted by key. They point into the record.
type example []feature

type feature struct {
	key  []byte
	kind protowire.Number
	// list is the message with the values.
	list []byte
}

// parse reuses the example's memory.
func (e *example) parse(record []byte) error {
	*e = (*e)[:0]
	ok := protofields.Each(record, func(features protofields.Field) bool {
		return features.Is(1, protowire.BytesType) && protofields.Each(features.Bytes, func(entry protofields.Field) bool {
			return entry.Is(1, protowire.BytesType) && len(*e) < maxValues && e.add(entry.Bytes)
		})
	})
	if !ok {
		return errNoExample
	}
	// Writers store the keys in any order, which may differ from record to record.
	slices.SortFunc(*e, func(a, b feature) int { return bytes.Compare(a.key, b.key) })
	return nil
}

func (e *example) add(entry []byte) bool {
	var f feature
	ok := protofields.Each(entry, func(field protofields.Field) bool {
		if field.Is(1, protowire.BytesType) {
			f.key = field.Bytes
			return true
		}
		return field.Is(2, protowire.BytesType) && protofields.Each(field.Bytes, func(list protofields.Field) bool {
			f.kind = list.Number
			f.list = list.Bytes
			return true
		})
	})
	*e = append(*e, f)
	return ok
}

// find returns the first of the keys that the example has, or a feature without a kind.
func (e example) find(keys ...string) feature {
	for _, key := range keys {
		for _, f := range e {
			if string(f.key) == key {
				return f
			}
		}
	}
	return feature{}
}

// eachBytes visits the values of a list of bytes.
func (f feature) eachBytes(visit func(value []byte)) {
	if f.kind != bytesList {
		return
	}
	count := 0
	protofields.Each(f.list, func(value protofields.Field) bool {
		visit(value.Bytes)
		count++
		return count < maxValues
	})
}

// firstBytes returns nil unless the feature is a list of bytes with a value.
func (f feature) firstBytes() (first []byte) {
	f.eachBytes(func(value []byte) {
		if first == nil {
			first = value
		}
	})
	return first
}

// appendNumbers appends the values of a list of numbers, packed or not. It fails if they are malformed or too many.
func (f feature) appendNumbers(numbers []float64) (_ []float64, ok bool) {
	if f.kind != floatList && f.kind != int64List {
		return numbers, true
	}
	add := func(bits uint64) {
		if f.kind == floatList {
			numbers = append(numbers, float64(math.Float32frombits(uint32(bits))))
		} else {
			numbers = append(numbers, float64(int64(bits)))
		}
	}
	ok = protofields.Each(f.list, func(field protofields.Field) bool {
		if field.Type != protowire.BytesType {
			add(field.Value)
		}
		for values := field.Bytes; len(values) > 0 && len(numbers) <= maxValues; {
			bits, n := protowire.ConsumeVarint(values)
			if f.kind == floatList && len(values) >= 4 {
				bits = uint64(binary.LittleEndian.Uint32(values))
				n = 4
			}
			if n < 0 {
				return false
			}
			add(bits)
			values = values[n:]
		}
		return len(numbers) <= maxValues
	})
	return numbers, ok
}

// dimension returns the one number of the first key that the example has, or zero if that is no size.
func (e example) dimension(keys ...string) int {
	var room [1]float64
	numbers, _ := e.find(keys...).appendNumbers(room[:0])
	if len(numbers) != 1 || !(numbers[0] >= 1 && numbers[0] <= 1<<20) {
		return 0
	}
	return int(numbers[0])
}
