// Package protofields goes through the fields of a Protocol Buffers message, without a schema and without copying.
package protofields

import "google.golang.org/protobuf/encoding/protowire"

// Field is one occurrence of a field.
type Field struct {
	Number protowire.Number
	Type   protowire.Type
	// Bytes is set for protowire.BytesType, and Value for the others.
	Bytes []byte
	Value uint64
}

// Is reports whether the field has the number and the type.
func (f Field) Is(number protowire.Number, wireType protowire.Type) bool {
	return f.Number == number && f.Type == wireType
}

// Each calls visit with every field, and reports whether the message is well formed and visit accepted them all.
func Each(message []byte, visit func(Field) bool) bool {
	for len(message) > 0 {
		number, wireType, n := protowire.ConsumeTag(message)
		if n < 0 {
			return false
		}
		message = message[n:]
		f := Field{Number: number, Type: wireType}
		switch wireType {
		case protowire.BytesType:
			f.Bytes, n = protowire.ConsumeBytes(message)
		case protowire.VarintType:
			f.Value, n = protowire.ConsumeVarint(message)
		case protowire.Fixed64Type:
			f.Value, n = protowire.ConsumeFixed64(message)
		case protowire.Fixed32Type:
			var value uint32
			value, n = protowire.ConsumeFixed32(message)
			f.Value = uint64(value)
		default:
			return false
		}
		if n < 0 || !visit(f) {
			return false
		}
		message = message[n:]
	}
	return true
}
