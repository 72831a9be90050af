package matfile

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"
)

// Value is one of Text, *Chars, *Numeric, Cell, Struct, StructArray and Skipped, or nil for
// a cell that was never assigned. A v7.3 file also has Deferred and *Array.
type Value any

// Text is a char array of one row, or an empty one.
type Text string

// Chars is a char array of several rows, which MATLAB pads with spaces.
type Chars struct{ Rows []string }

// Cell is a cell array, in column-major order.
type Cell []Value

// Struct is a struct of one element. A file's variables are one too.
type Struct map[string]Value

// StructArray is a struct array of any other size, in column-major order.
type StructArray []Struct

// Skipped stands for what no imdb needs, such as an object or a sparse matrix, and names it.
type Skipped string

// Deferred is a value that is still in the file, which must be open when it is called.
type Deferred func() (Value, error)

// Get returns a field, which is never Deferred.
func (s Struct) Get(name string) (Value, error) {
	read, deferred := s[name].(Deferred)
	if !deferred {
		return s[name], nil
	}
	value, err := read()
	if err != nil {
		return nil, fmt.Errorf("%+q: %w", name, err)
	}
	s[name] = value
	return value, nil
}

// Array is numbers that need not be in memory.
type Array struct {
	Dims  []int
	Count int
	// Load reads them all.
	Load func() (*Numeric, error)
	// Runs passes them to visit a few at a time and in any order, with the place of the first. It may leave zeros out.
	Runs func(visit func(first int, values *Numeric) error) error
}

// AsArray returns nil for anything but numbers.
func AsArray(v Value) *Array {
	n, inMemory := v.(*Numeric)
	if !inMemory {
		array, _ := v.(*Array)
		return array
	}
	return &Array{
		Dims: n.Dims, Count: n.Len(), Load: func() (*Numeric, error) { return n, nil },
		Runs: func(visit func(int, *Numeric) error) error { return visit(0, n) },
	}
}

// Numbers loads a field. It returns nil unless that holds at least one number.
func (s Struct) Numbers(name string) (*Numeric, error) {
	value, err := s.Get(name)
	array := AsArray(value)
	if array == nil || array.Count == 0 {
		return nil, err
	}
	n, err := array.Load()
	if err != nil {
		return nil, fmt.Errorf("%+q: %w", name, err)
	}
	return n, nil
}

// Numeric is an array of numbers in column-major order; of complex ones, the real parts.
// It keeps them as the file stores them, which may be narrower than their MATLAB class.
type Numeric struct {
	Dims      []int
	kind      elementType
	bigEndian bool
	data      []byte
}

// Len is the number of values.
func (n *Numeric) Len() int { return len(n.data) / n.kind.width() }

// At returns value i.
func (n *Numeric) At(i int) float64 {
	// Pixels are mostly singles, and there are billions.
	if n.kind == typeSingle && !n.bigEndian {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(n.data[4*i:])))
	}
	var bits uint64
	switch b := n.data[i*n.kind.width():]; {
	case n.kind.width() == 1:
		bits = uint64(b[0])
	case n.bigEndian:
		for _, next := range b[:n.kind.width()] {
			bits = bits<<8 | uint64(next)
		}
	case n.kind.width() == 2:
		bits = uint64(binary.LittleEndian.Uint16(b))
	case n.kind.width() == 4:
		bits = uint64(binary.LittleEndian.Uint32(b))
	default:
		bits = binary.LittleEndian.Uint64(b)
	}
	switch n.kind {
	case typeSingle:
		return float64(math.Float32frombits(uint32(bits)))
	case typeDouble:
		return math.Float64frombits(bits)
	case typeInt8, typeInt16, typeInt32, typeInt64:
		unused := 64 - 8*n.kind.width()
		return float64(int64(bits<<unused) >> unused)
	}
	return float64(bits)
}

// Strings reads a cell array of text, or the rows of a char array without their padding.
// Empty cells give empty strings. It returns false for anything else.
func Strings(v Value) ([]string, bool) {
	switch v := v.(type) {
	case Text:
		return []string{string(v)}, true
	case *Chars:
		rows := make([]string, len(v.Rows))
		for i, row := range v.Rows {
			rows[i] = strings.TrimRight(row, " ")
		}
		return rows, true
	case Cell:
		texts := make([]string, len(v))
		for i, item := range v {
			text, isText := item.(Text)
			if number, isNumber := item.(*Numeric); !isText && item != nil && (!isNumber || number.Len() > 0) {
				return nil, false
			}
			texts[i] = string(text)
		}
		return texts, true
	}
	return nil, false
}
