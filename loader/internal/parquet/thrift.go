package parquet

import (
	"errors"

	"github.com/parquet-go/parquet-go/encoding/thrift"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/columnar"
)

const (
	// maxThriftDepth is far more than Parquet's structures have. A schema's nesting adds none.
	maxThriftDepth = 32
	// structBytes is about what the largest of those structures takes in memory.
	structBytes = 1 << 10
)

var (
	compact      thrift.CompactProtocol
	errBadThrift = errors.New("not a Thrift value")
)

// unmarshal decodes the struct at the start of data, and returns its length. It walks the struct
// first, since the library allocates whatever a list claims, and recurses without a bound.
func unmarshal(data []byte, into any, limits limit.Limits) (length int, err error) {
	defer columnar.Recover(&err, "a header")
	w := thriftWalk{reader: compact.NewReaderFromBytes(data)}
	if err := w.value(thrift.STRUCT, 0); err != nil {
		return 0, err
	}
	if err := limits.Inflated(w.listedStructs * structBytes); err != nil {
		return 0, err
	}
	length = w.reader.BytesRead()
	return length, thrift.Unmarshal(&compact, data[:length], into)
}

type thriftWalk struct {
	reader        thrift.Reader
	listedStructs int64
}

func (w *thriftWalk) value(t thrift.Type, depth int) (err error) {
	if depth > maxThriftDepth {
		return errBadThrift
	}
	switch t {
	case thrift.TRUE, thrift.FALSE, thrift.I8:
		_, err = w.reader.ReadInt8()
	case thrift.I16, thrift.I32, thrift.I64:
		_, err = w.reader.ReadInt64()
	case thrift.DOUBLE:
		_, err = w.reader.ReadFloat64()
	case thrift.BINARY:
		_, err = w.reader.ReadBytes()
	case thrift.LIST:
		err = w.list(depth)
	case thrift.STRUCT:
		err = w.fields(depth)
	default:
		err = errBadThrift
	}
	return err
}

func (w *thriftWalk) list(depth int) error {
	list, err := w.reader.ReadList()
	if list.Type == thrift.STRUCT {
		w.listedStructs += int64(list.Size)
	}
	for i := int32(0); i < list.Size && err == nil; i++ {
		err = w.value(list.Type, depth+1)
	}
	return err
}

func (w *thriftWalk) fields(depth int) error {
	for {
		field, err := w.reader.ReadField()
		switch {
		case err != nil || field.Type == thrift.STOP:
			return err
		case field.Type == thrift.TRUE || field.Type == thrift.FALSE:
			continue // the type is the value
		}
		if err := w.value(field.Type, depth+1); err != nil {
			return err
		}
	}
}
