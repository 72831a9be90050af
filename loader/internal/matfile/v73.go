package matfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/hdf5"
)

const (
	// userBlockBytes hold the header, and come before the HDF5 file proper.
	userBlockBytes = 512
	// sharedBytes is the size from which a value that many cells refer to is read only once.
	sharedBytes = 256
)

// storedTypes are by HDF5's class, signedness and size.
var storedTypes = map[[3]int]elementType{
	{0, 1, 1}: typeInt8, {0, 0, 1}: typeUint8, {0, 1, 2}: typeInt16, {0, 0, 2}: typeUint16, {0, 1, 4}: typeInt32,
	{0, 0, 4}: typeUint32, {0, 1, 8}: typeInt64, {0, 0, 8}: typeUint64, {1, 0, 4}: typeSingle, {1, 0, 8}: typeDouble,
}

// plainClasses are those that are not objects. The fields of a struct array have none.
var plainClasses = []string{
	"char", "double", "single", "logical", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64",
	"cell", "struct", "canonical empty", "",
}

// v73 reads values as they are asked for, since an imdb's boxes or pixels may not fit in memory.
type v73 struct {
	file   *hdf5.File
	budget *limit.Budget
	shared map[uint64]Value
}

func readV73(r io.ReaderAt, size int64, limits limit.Limits) (*File, error) {
	file, err := hdf5.Open(io.NewSectionReader(r, userBlockBytes, size-userBlockBytes), size-userBlockBytes)
	if err != nil {
		return nil, err
	}
	root, err := file.Root()
	if err != nil {
		return nil, err
	}
	v := &v73{file: file, budget: &limit.Budget{Limits: limits}, shared: map[uint64]Value{}}
	variables, err := v.fields(root, -1)
	return &File{Variables: variables, Version: "v7.3"}, err
}

// fields gives a struct array as one struct whose fields are cells, which is how it is stored.
func (v *v73) fields(group *hdf5.Object, depth int) (Struct, error) {
	members, err := group.Members()
	fields := Struct{}
	for name, address := range members {
		// These hold what cells and objects refer to.
		if name != "#refs#" && name != "#subsystem#" {
			fields[name] = v.later(address, depth+1)
		}
	}
	return fields, err
}

func (v *v73) later(address uint64, depth int) Deferred {
	return func() (Value, error) { return v.value(address, depth, false) }
}

// value reads one object. In a cell it leaves further cells and structs for later.
func (v *v73) value(address uint64, depth int, inCell bool) (Value, error) {
	if value, ok := v.shared[address]; ok {
		return value, nil
	}
	if err := v.budget.Nested(depth); err != nil {
		return nil, err
	}
	object, err := v.file.Object(address)
	if err != nil {
		return nil, err
	}
	class, _, err := object.Attribute("MATLAB_class")
	_, sparse, _ := object.Attribute("MATLAB_sparse")
	switch {
	case err != nil:
		return nil, err
	case sparse:
		return Skipped("sparse matrix"), nil
	case inCell && (object.IsGroup() || string(class) == "cell"):
		return v.later(address, depth), nil
	case object.IsGroup() && (len(class) == 0 || string(class) == "struct"):
		return v.fields(object, depth)
	case object.IsGroup() || !slices.Contains(plainClasses, string(class)):
		return Skipped(fmt.Sprintf("object of class %+q", class)), nil
	}
	data, err := object.Dataset()
	if err != nil {
		return nil, err
	}
	if empty, _, _ := object.Attribute("MATLAB_empty"); len(empty) > 0 {
		return emptyValue(string(class)), nil
	}
	if data.Class == hdf5.Reference && inCell {
		return v.later(address, depth), nil
	} else if data.Class == hdf5.Reference {
		return v.cell(data, depth)
	}
	value, err := v.array(data, string(class) == "char")
	if err == nil && data.Bytes() > sharedBytes {
		v.shared[address] = value
	}
	return value, err
}

func emptyValue(class string) Value {
	switch class {
	case "char":
		return Text("")
	case "cell":
		return Cell{}
	case "struct":
		return StructArray{}
	}
	return &Numeric{Dims: []int{0, 0}, kind: typeDouble}
}

func (v *v73) cell(data *hdf5.Dataset, depth int) (Value, error) {
	if data.Size != 8 {
		return nil, damaged("a cell array has references of %d bytes", data.Size)
	}
	if err := v.budget.Reserve(int64(data.Count) * valueBytes); err != nil {
		return nil, err
	}
	references, err := v.load(data)
	if err != nil {
		return nil, err
	}
	// It grows as its items are found, since the references may be lies.
	var cell Cell
	for reference := range slices.Chunk(references, 8) {
		var item Value
		if address := binary.LittleEndian.Uint64(reference); address != 0 {
			if item, err = v.value(address, depth+1, true); err != nil {
				return nil, fmt.Errorf("cell %d: %w", len(cell)+1, err)
			}
		}
		cell = append(cell, item)
	}
	return cell, nil
}

func (v *v73) load(data *hdf5.Dataset) ([]byte, error) {
	if err := v.budget.Reserve(int64(data.Bytes() + data.WorkingBytes())); err != nil {
		return nil, err
	}
	if err := data.Stored(); err != nil {
		return nil, err
	}
	all := make([]byte, data.Bytes())
	return all, data.Runs(func(first int, values []byte) error {
		copy(all[first*data.Size:], values)
		return nil
	})
}

func (v *v73) array(data *hdf5.Dataset, isChar bool) (Value, error) {
	if data.Class == hdf5.Compound {
		return Skipped("complex array"), nil
	}
	key := [3]int{int(data.Class), 0, data.Size}
	if data.Signed && data.Class == hdf5.Integer {
		key[1] = 1
	}
	n := &Numeric{Dims: slices.Clone(data.Dims), kind: storedTypes[key], bigEndian: data.BigEndian}
	if n.kind == 0 {
		return nil, fmt.Errorf("an array has numbers of %d bytes, which MATLAB has no class for; save them as single or uint8", data.Size)
	}
	for slices.Reverse(n.Dims); len(n.Dims) < 2; {
		n.Dims = append(n.Dims, 1)
	}
	load := func() (_ *Numeric, err error) {
		n.data, err = v.load(data)
		return n, err
	}
	if !isChar {
		return &Array{Dims: n.Dims, Count: data.Count, Load: load, Runs: v.runs(data, n)}, nil
	}
	if _, err := load(); err != nil || data.Count == 0 {
		return Text(""), err
	}
	return text(n, data.Count, v.budget)
}

func (v *v73) runs(data *hdf5.Dataset, like *Numeric) func(func(int, *Numeric) error) error {
	return func(visit func(int, *Numeric) error) error {
		if err := errors.Join(v.budget.Inflated(int64(data.WorkingBytes())), data.Stored()); err != nil {
			return err
		}
		run := *like
		return data.Runs(func(first int, values []byte) error {
			run.data = values
			return visit(first, &run)
		})
	}
}
