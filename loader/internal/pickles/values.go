package pickles

import (
	"encoding/binary"
	"math"

	"github.com/nlpodyssey/gopickle/types"
)

// AsBytes returns the content of Python's bytes, a bytearray or Python 2's str.
func AsBytes(value any) ([]byte, bool) {
	switch v := value.(type) {
	case []byte:
		return v, true
	case *types.ByteArray:
		return *v, true
	case string:
		return []byte(v), true
	case *Object:
		// In protocol 2, Python 3 writes bytes as a call that encodes Latin-1 text.
		if text, ok := v.arg(0).(string); ok && v.name == "encode" {
			data := make([]byte, 0, len(text))
			for _, character := range text {
				data = append(data, byte(character))
			}
			return data, true
		}
	}
	return nil, false
}

// AsNumber returns the value of an int, a float, or one of NumPy's usual scalars.
func AsNumber(value any) (float64, bool) {
	switch v := value.(type) {
	case int:
		return float64(v), true
	case float64:
		return v, true
	case *Object:
		if data, ok := AsBytes(v.arg(1)); ok && v.name == "scalar" {
			return scalar(typeCode(v.arg(0)), data)
		}
	}
	return 0, false
}

func scalar(code string, data []byte) (float64, bool) {
	var padded [8]byte
	copy(padded[:], data)
	bits := binary.LittleEndian.Uint64(padded[:])
	switch code {
	case "u1", "u2", "u4", "u8":
		return float64(bits), true
	case "i2":
		return float64(int16(bits)), true
	case "i4":
		return float64(int32(bits)), true
	case "i8":
		return float64(int64(bits)), true
	case "f4":
		return float64(math.Float32frombits(uint32(bits))), true
	case "f8":
		return math.Float64frombits(bits), true
	}
	return 0, false
}

// Array is a NumPy array.
type Array struct {
	Shape []int
	// Type is NumPy's code, such as "u1".
	Type string
	// data is nil unless the last index runs fastest.
	data any
}

// Bytes returns the elements in C's order, or nil if they are stored in another.
func (a Array) Bytes() []byte {
	data, _ := AsBytes(a.data)
	return data
}

// AsArray reports whether a value is a NumPy array.
func AsArray(value any) (Array, bool) {
	o, ok := value.(*Object)
	if !ok {
		return Array{}, false
	}
	var a Array
	var shape any
	state, _ := o.state.(*types.Tuple)
	switch {
	// Protocol 5 has the bytes, the type, the shape and the order.
	case o.name == "_frombuffer":
		shape = o.arg(2)
		a.Type = typeCode(o.arg(1))
		if order, _ := o.arg(3).(string); order == "C" {
			a.data = o.arg(0)
		}
	// The others have a version, the shape, the type, whether the order is Fortran's, and the bytes.
	case state != nil && state.Len() == 5:
		shape = state.Get(1)
		a.Type = typeCode(state.Get(2))
		if fortran, _ := state.Get(3).(bool); !fortran {
			a.data = state.Get(4)
		}
	}
	sides, ok := shape.(*types.Tuple)
	if !ok || sides.Len() > maxDimensions {
		return Array{}, false
	}
	for _, side := range *sides {
		n, _ := side.(int)
		a.Shape = append(a.Shape, n)
	}
	return a, true
}

// maxDimensions is NumPy's own limit.
const maxDimensions = 64

func typeCode(dtype any) string {
	o, ok := dtype.(*Object)
	if !ok {
		return ""
	}
	code, _ := o.arg(0).(string)
	return code
}

func (o *Object) arg(i int) any {
	if i >= len(o.args) {
		return nil
	}
	return o.args[i]
}
