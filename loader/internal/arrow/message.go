package arrow

import (
	"math"
	"sync"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/iobound/iobound/loader/internal/columnar"
)

// The kinds of message, from Arrow's Message.fbs.
const (
	schemaMessage     = 1
	dictionaryMessage = 2
	batchMessage      = 3
)

// The codecs of a batch's buffers.
const (
	uncompressed = -1
	lz4Frame     = 0
	zstandard    = 1
)

// The slots of the tables' fields, from Message.fbs and Schema.fbs.
const (
	messageKind, messageHeader, messageBodyLength                        = 6, 8, 10
	batchRows, batchNodes, batchBuffers, batchCompression, batchVariadic = 4, 6, 8, 10, 12
	compressionCodec                                                     = 4
	schemaEndianness, schemaFields, schemaMetadata                       = 4, 6, 8
	fieldName, fieldChildren, fieldMetadata                              = 4, 14, 16
	pairKey, pairValue                                                   = 4, 6
)

// table is a FlatBuffers table. Its methods panic on bad bytes.
type table struct{ flatbuffers.Table }

func (t table) at(pointer flatbuffers.UOffsetT) table {
	return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(pointer)}}
}

func (t table) child(slot flatbuffers.VOffsetT) (child table, ok bool) {
	offset := flatbuffers.UOffsetT(t.Offset(slot))
	if offset == 0 {
		return child, false
	}
	return t.at(t.Pos + offset), true
}

// vector returns where a vector's items start, and how many it has.
func (t table) vector(slot flatbuffers.VOffsetT, itemBytes int) (start flatbuffers.UOffsetT, count int) {
	offset := flatbuffers.UOffsetT(t.Offset(slot))
	if offset == 0 {
		return 0, 0
	}
	start = t.Vector(offset)
	count = t.VectorLen(offset)
	_ = t.Bytes[int(start)+count*itemBytes-1] // so that no caller allocates for more than is there
	return start, count
}

// integers returns the int64 values of a vector whose items have perItem each.
func (t table) integers(slot flatbuffers.VOffsetT, perItem int) []int64 {
	start, count := t.vector(slot, 8*perItem)
	values := make([]int64, count*perItem)
	for i := range values {
		values[i] = t.GetInt64(start + flatbuffers.UOffsetT(8*i))
	}
	return values
}

// message is one without its body.
type message struct {
	kind                   byte
	header                 table
	bodyOffset, bodyLength int64
}

func parseMessage(data []byte) (m *message, err error) {
	defer columnar.Recover(&err, "a message")
	root := table{flatbuffers.Table{Bytes: data}}.at(0)
	header, ok := root.child(messageHeader)
	m = &message{kind: root.GetByteSlot(messageKind, 0), header: header, bodyLength: root.GetInt64Slot(messageBodyLength, 0)}
	if !ok || m.bodyLength < 0 {
		return nil, columnar.Corruptf("a message cannot be read")
	}
	return m, nil
}

// batch is a record batch. Its Block is the body.
type batch struct {
	columnar.Block
	codec int8
	// nodes has each array's length and null count, and buffers each buffer's offset in the body and its length.
	nodes, buffers []int64
	// variadic has the number of further buffers of each array of views.
	variadic []int64
	// loaded has the arrays of the leaves that were read, by *leaf, if the batch is not compressed.
	loaded sync.Map
}

func parseBatch(m *message, s *schema) (b *batch, err error) {
	defer columnar.Recover(&err, "a record batch")
	rows := m.header.GetInt64Slot(batchRows, 0)
	b = &batch{
		Block:    columnar.Block{Rows: int(rows), Offset: m.bodyOffset, Length: m.bodyLength},
		codec:    uncompressed,
		nodes:    m.header.integers(batchNodes, 2),
		buffers:  m.header.integers(batchBuffers, 2),
		variadic: m.header.integers(batchVariadic, 1),
	}
	if compression, ok := m.header.child(batchCompression); ok {
		b.codec = compression.GetInt8Slot(compressionCodec, lz4Frame)
	}
	// Even a column of empty values takes a bit per row, unless it is compressed.
	tooMany := rows > math.MaxInt32 || b.codec == uncompressed && rows > 8*b.Length
	if m.kind != batchMessage || rows < 0 || tooMany || !b.fits(s) {
		return nil, columnar.Corruptf("the record batch before byte %d does not fit the schema", m.bodyOffset)
	}
	return b, nil
}

func (b *batch) fits(s *schema) bool {
	buffers := int64(s.next.buffer)
	for _, count := range b.variadic {
		if count < 0 || count > int64(len(b.buffers)) {
			return false
		}
		buffers += count
	}
	for i := 0; i < len(b.buffers); i += 2 {
		offset, length := b.buffers[i], b.buffers[i+1]
		if offset < 0 || length < 0 || length > b.Length-offset {
			return false
		}
	}
	hasRows := len(b.nodes) == 0 || b.nodes[0] == int64(b.Rows)
	return hasRows && len(b.nodes) == 2*s.next.node && int64(len(b.buffers)) == 2*buffers && len(b.variadic) == s.next.views
}

// buffer returns where one of an array's buffers lies in the file.
func (b *batch) buffer(at position, i int) (offset, length int64) {
	i += at.buffer
	for _, count := range b.variadic[:at.views] {
		i += int(count)
	}
	return b.Offset + b.buffers[2*i], b.buffers[2*i+1]
}
