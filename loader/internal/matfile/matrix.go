package matfile

import (
	"bytes"
	"fmt"
	"math"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/iobound/iobound/internal/limit"
)

const (
	classCell   = 1
	classStruct = 2
	classChar   = 4
	classDouble = 6
	classUint64 = 15
	classOpaque = 17

	maxRank = 64
	// valueBytes is roughly what a value takes in memory beside its data.
	valueBytes = 64
)

var skippedClasses = map[int]Skipped{3: "object", 5: "sparse matrix", 16: "function handle", classOpaque: "object or string array"}

// matrix reads one array, with everything in it.
func (p *parser) matrix(depth int) (name string, value Value, err error) {
	if err := p.budget.Nested(depth); err != nil {
		return "", nil, err
	}
	if err := p.read(p.tag[:]); err != nil {
		return "", nil, err
	}
	kind, length := elementType(p.order.Uint32(p.tag[:])), int64(p.order.Uint32(p.tag[4:]))
	if kind != typeMatrix {
		return "", nil, damaged("an element of type %d stands where an array should", kind)
	}
	if err := p.claim(length); err != nil || length == 0 {
		return "", nil, err
	}
	outer := p.left
	p.left = length
	if name, value, err = p.array(depth); err != nil {
		if name != "" {
			err = fmt.Errorf("%+q: %w", name, err)
		}
		return "", nil, err
	}
	err = p.skip(p.left)
	p.left = outer
	return name, value, err
}

func (p *parser) array(depth int) (string, Value, error) {
	flags, err := p.values()
	if err != nil {
		return "", nil, err
	} else if flags.Len() == 0 {
		return "", nil, damaged("an array has no class")
	}
	class := int(flags.At(0)) & 0xff
	var dims []int
	count := 0
	if class != classOpaque { // it has no dimensions before its name
		if dims, count, err = p.dimensions(); err != nil {
			return "", nil, err
		}
	}
	name, err := p.values()
	if err != nil {
		return "", nil, err
	}
	var value Value
	switch {
	case class == classCell:
		value, err = p.cell(count, depth)
	case class == classStruct:
		value, err = p.structs(count, depth)
	case class == classChar:
		value, err = p.chars(dims, count)
	case class >= classDouble && class <= classUint64:
		value, err = p.numeric(dims, count)
	case skippedClasses[class] != "":
		value = skippedClasses[class]
	default:
		err = damaged("an array has the unknown class %d", class)
	}
	return string(name.data), value, err
}

func (p *parser) dimensions() (dims []int, count int, err error) {
	stored, err := p.values()
	if err != nil {
		return nil, 0, err
	}
	if stored.Len() < 2 || stored.Len() > maxRank || stored.kind != typeInt32 && stored.kind != typeUint32 {
		return nil, 0, damaged("an array's dimensions cannot be read")
	}
	dims, product := make([]int, stored.Len()), 1.0
	for i := range dims {
		dims[i], product = int(stored.At(i)), product*stored.At(i)
		if dims[i] < 0 || product > math.MaxUint32 {
			return nil, 0, damaged("an array has the impossible dimensions %v", dims[:i+1])
		}
	}
	return dims, int(product), nil
}

func (p *parser) numeric(dims []int, count int) (Value, error) {
	n, err := p.values()
	if err == nil && n.Len() != count {
		err = damaged("an array of dimensions %v holds %d values", dims, n.Len())
	}
	n.Dims = dims
	return &n, err
}

// expect checks that the given number of arrays can follow, before room is made for them.
func (p *parser) expect(arrays int64) error {
	if arrays > p.left/tagBytes {
		return damaged("%d arrays cannot fit in %d bytes", arrays, p.left)
	}
	return p.budget.Reserve(arrays * valueBytes)
}

func (p *parser) cell(count, depth int) (Value, error) {
	if err := p.expect(int64(count)); err != nil {
		return nil, err
	}
	cell := make(Cell, count)
	for i := range cell {
		var err error
		if _, cell[i], err = p.matrix(depth + 1); err != nil {
			return nil, err
		}
	}
	return cell, nil
}

func (p *parser) structs(count, depth int) (Value, error) {
	fields, err := p.fieldNames()
	if err != nil || len(fields) == 0 {
		return Struct{}, err
	}
	if err := p.expect(int64(count) * int64(len(fields))); err != nil {
		return nil, err
	}
	elements := make(StructArray, count)
	for i := range elements {
		elements[i] = make(Struct, len(fields))
		for _, field := range fields {
			if _, elements[i][field], err = p.matrix(depth + 1); err != nil {
				return nil, err
			}
		}
	}
	if count == 1 {
		return elements[0], nil
	}
	return elements, nil
}

func (p *parser) fieldNames() ([]string, error) {
	slot, err := p.values()
	if err != nil {
		return nil, err
	}
	names, err := p.values()
	if err != nil || len(names.data) == 0 {
		return nil, err
	}
	if slot.Len() != 1 || slot.kind != typeInt32 || slot.At(0) < 1 || len(names.data)%int(slot.At(0)) != 0 {
		return nil, damaged("a struct's field names cannot be read")
	}
	width := int(slot.At(0))
	if err := p.budget.Reserve(int64(len(names.data)/width) * valueBytes); err != nil {
		return nil, err
	}
	var fields []string
	for rest := names.data; len(rest) > 0; rest = rest[width:] {
		name, _, _ := bytes.Cut(rest[:width], []byte{0})
		fields = append(fields, string(name))
	}
	return fields, nil
}

func (p *parser) chars(dims []int, count int) (Value, error) {
	if count == 0 {
		return Text(""), nil
	}
	stored, err := p.values()
	if err != nil {
		return nil, err
	}
	stored.Dims = dims
	return text(&stored, count, p.budget)
}

// text makes a char array of count characters from their codes.
func text(stored *Numeric, count int, budget *limit.Budget) (Value, error) {
	dims := stored.Dims
	// Octave writes UTF-8 as plain bytes.
	isUTF8 := stored.kind.width() == 1 && utf8.Valid(stored.data)
	if isUTF8 && dims[0] == 1 {
		return Text(stored.data), nil
	}
	if err := budget.Inflated(4 * int64(stored.Len())); err != nil {
		return nil, err
	}
	units := make([]rune, stored.Len())
	for i := range units {
		units[i] = rune(stored.At(i))
	}
	if isUTF8 && len(units) != count {
		units = []rune(string(stored.data))
	}
	if dims[0] == 1 {
		return Text(charRow(units, 0, 1)), nil
	}
	if len(units) != count {
		return nil, damaged("a char array of dimensions %v holds %d characters", dims, len(units))
	}
	if err := budget.Reserve(int64(dims[0]) * valueBytes); err != nil {
		return nil, err
	}
	rows := make([]string, dims[0])
	for i := range rows {
		rows[i] = charRow(units, i, dims[0])
	}
	return &Chars{Rows: rows}, nil
}

// charRow reads one row of column-major characters, joining UTF-16 surrogate pairs.
func charRow(units []rune, row, rows int) string {
	text := make([]byte, 0, len(units)/rows)
	for i := row; i < len(units); i += rows {
		r := units[i]
		if utf16.IsSurrogate(r) && i+rows < len(units) {
			r, i = utf16.DecodeRune(r, units[i+rows]), i+rows
		}
		text = utf8.AppendRune(text, r)
	}
	return string(text)
}
