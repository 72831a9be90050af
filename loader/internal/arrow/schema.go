package arrow

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/columnar"
)

var errBadSchema = columnar.Corruptf("its schema cannot be read")

// position counts the arrays, their buffers and the arrays of views that come before an array in every batch.
type position struct{ node, buffer, views int }

// level is one array on the way from a column to a leaf.
type level struct {
	position
	dataType arrow.DataType
}

type leaf struct {
	columnar.Leaf
	levels []level
}

type schema struct {
	leaves   []leaf
	features string
	// next is the position after the last array.
	next position
}

func parseSchema(m *message, limits limit.Limits) (s *schema, err error) {
	defer columnar.Recover(&err, "its schema")
	if m.header.GetInt16Slot(schemaEndianness, 0) != 0 {
		return nil, errors.New("unsupported: it was written on a big-endian machine; save it again on this one")
	}
	const sharing = 16 // writers may store equal names once
	size := sizeCheck{left: sharing * len(m.header.Bytes), limits: limits}
	if err := size.fields(m.header, schemaFields, schemaMetadata, 0); err != nil {
		return nil, err
	}
	if m.bodyLength != 0 {
		return nil, errBadSchema
	}
	stream := binary.LittleEndian.AppendUint32([]byte(continuation), uint32(len(m.header.Bytes)))
	reader, err := ipc.NewReader(bytes.NewReader(append(stream, m.header.Bytes...)))
	if err != nil {
		return nil, errBadSchema
	}
	defer reader.Release()
	s = &schema{}
	s.features, _ = reader.Schema().Metadata().GetValue("huggingface")
	for _, field := range reader.Schema().Fields() {
		s.add(field.Type, leaf{Leaf: columnar.Leaf{Path: []string{field.Name}}})
	}
	return s, nil
}

// add counts an array and those below it, and adds the leaves that can be read.
func (s *schema) add(t arrow.DataType, l leaf) {
	if extension, ok := t.(arrow.ExtensionType); ok {
		t = extension.StorageType()
	}
	l.levels = append(slices.Clip(l.levels), level{s.next, t})
	s.next.node++
	s.next.buffer += buffersOf(t)
	switch t := t.(type) {
	case *arrow.StructType:
		for _, field := range t.Fields() {
			child := l
			child.Path = append(slices.Clip(l.Path), field.Name)
			s.add(field.Type, child)
		}
		return
	case *arrow.ListType, *arrow.LargeListType, *arrow.FixedSizeListType:
		l.InList = true
		s.add(t.(arrow.ListLikeType).Elem(), l)
		return
	case arrow.BinaryViewDataType:
		s.next.views++
	case arrow.NestedType:
		known := len(s.leaves)
		for _, field := range t.Fields() {
			s.add(field.Type, l)
		}
		s.leaves = s.leaves[:known]
	}
	l.Kind = kindOf(t)
	s.leaves = append(s.leaves, l)
}

func kindOf(t arrow.DataType) columnar.Kind {
	if dictionary, ok := t.(*arrow.DictionaryType); ok && kindOf(dictionary.ValueType) == columnar.Binary {
		return columnar.OtherBinary
	}
	switch id := t.ID(); {
	case id == arrow.BINARY_VIEW || id == arrow.FIXED_SIZE_BINARY:
		return columnar.OtherBinary
	case id == arrow.NULL:
		return columnar.Null
	case id == arrow.BINARY || id == arrow.LARGE_BINARY:
		return columnar.Binary
	case id == arrow.STRING || id == arrow.LARGE_STRING:
		return columnar.Text
	case arrow.IsInteger(id) || id == arrow.FLOAT32 || id == arrow.FLOAT64:
		return columnar.Number
	}
	return columnar.Other
}

// buffersOf is how many buffers an array of the type has in a batch, beside the variadic ones.
func buffersOf(t arrow.DataType) int {
	switch t.ID() {
	case arrow.NULL, arrow.RUN_END_ENCODED:
		return 0
	case arrow.STRUCT, arrow.FIXED_SIZE_LIST, arrow.SPARSE_UNION:
		return 1
	case arrow.BINARY, arrow.LARGE_BINARY, arrow.STRING, arrow.LARGE_STRING, arrow.LIST_VIEW, arrow.LARGE_LIST_VIEW:
		return 3
	default:
		return 2
	}
}

// sizeCheck walks a schema before the library does, which allocates whatever a vector claims, and
// follows fields that point at each other.
type sizeCheck struct {
	// left is how many more bytes the fields and their text may take.
	left   int
	limits limit.Limits
}

func (c *sizeCheck) fields(parent table, children, metadata flatbuffers.VOffsetT, depth int) error {
	const pointerBytes, tableBytes = 4, 16
	if err := c.limits.Nested(depth); err != nil {
		return err
	}
	start, count := parent.vector(metadata, pointerBytes)
	for i := range count {
		pair := parent.at(start + flatbuffers.UOffsetT(i*pointerBytes))
		_, key := pair.vector(pairKey, 1)
		_, value := pair.vector(pairValue, 1)
		c.left -= tableBytes + key + value
	}
	start, count = parent.vector(children, pointerBytes)
	for i := 0; i < count && c.left >= 0; i++ {
		field := parent.at(start + flatbuffers.UOffsetT(i*pointerBytes))
		_, name := field.vector(fieldName, 1)
		c.left -= tableBytes + name
		if err := c.fields(field, fieldChildren, fieldMetadata, depth+1); err != nil {
			return err
		}
	}
	if c.left < 0 {
		return errBadSchema
	}
	return nil
}
