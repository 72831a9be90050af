package hdf5

import "fmt"

// Class is the kind of a dataset's values.
type Class byte

// The classes that MATLAB's arrays have. A compound is a complex number.
const (
	Integer   Class = 0
	Float     Class = 1
	Compound  Class = 6
	Reference Class = 7
)

const (
	compact = iota
	contiguous
	chunked

	maxRank = 32
	// maxBytes keeps sizes from overflowing.
	maxBytes = 1 << 50
)

var (
	classNames  = map[Class]string{2: "times", 3: "strings", 4: "bit fields", 5: "opaque values", 8: "enumerations", 9: "variable-length values", 10: "array types"}
	filterNames = map[uint16]string{2: "shuffle", 3: "fletcher32", 4: "szip", 5: "nbit", 6: "scaleoffset", 32000: "lzf", 32001: "blosc", 32004: "lz4", 32015: "zstd"}
)

// Dataset is an array, whose values have not been read yet.
type Dataset struct {
	// Dims are in HDF5's order: the last varies fastest.
	Dims []int
	// Count is the number of values, and Size the bytes of each.
	Count, Size       int
	Class             Class
	Signed, BigEndian bool

	object  *Object
	storage byte
	inline  []byte
	dataAt  uint64
	// chunk is a chunk's dimensions and steps the values between neighbours in each. From wholeFrom on they are the array's own.
	chunk, steps []int
	wholeFrom    int
	deflated     bool
}

// Dataset reads what the header says of the values.
func (o *Object) Dataset() (*Dataset, error) {
	if len(o.dataspace) < 4 || len(o.datatype) < 8 || len(o.layout) < 4 {
		return nil, o.damaged("description")
	}
	d := &Dataset{object: o, Class: Class(o.datatype[0] & 0x0f), Size: int(le.Uint32(o.datatype[4:])), Count: 1}
	d.BigEndian, d.Signed = o.datatype[1]&0x01 != 0, o.datatype[1]&0x08 != 0
	rank := int(o.dataspace[1])
	switch {
	case o.dataspace[0] != 1:
		return nil, unsupported("version %d dataspaces", o.dataspace[0])
	case classNames[d.Class] != "":
		return nil, unsupported("%s", classNames[d.Class])
	case rank > maxRank || len(o.dataspace) < 8+8*rank || d.Size == 0 || d.Size > 1<<16:
		return nil, o.damaged("description")
	}
	for i := range rank {
		dim := le.Uint64(o.dataspace[8+8*i:])
		if dim > maxBytes/uint64(d.Size*max(d.Count, 1)) {
			return nil, o.damaged("dimensions")
		}
		d.Dims, d.Count = append(d.Dims, int(dim)), d.Count*int(dim)
	}
	if err := d.readLayout(o.layout); err != nil {
		return nil, err
	}
	return d, d.readFilters(o.filters)
}

// Bytes is the size of all the values.
func (d *Dataset) Bytes() int { return d.Count * d.Size }

func (d *Dataset) readLayout(message []byte) error {
	// Padding lets every field be read, and the checks that follow catch what was made up.
	var body [16 + 4*(maxRank+1)]byte
	copy(body[:], message)
	var chunk []byte
	switch version, rank := body[0], len(d.Dims); version {
	case 1, 2:
		d.storage, d.dataAt, chunk = body[2], le.Uint64(body[8:]), body[16:]
		d.inline = message[min(12+4*int(body[1]), len(message)):]
	case 3:
		d.storage, d.dataAt, d.inline = body[1], le.Uint64(body[2:]), message[4:]
		if d.storage == chunked && int(body[2]) == rank+1 {
			d.dataAt, chunk = le.Uint64(body[3:]), body[11:]
		}
	default:
		return unsupported("version %d data layouts", version)
	}
	switch {
	case d.storage == compact && len(d.inline) >= d.Bytes():
		return nil
	case d.storage == contiguous && d.Count == 0:
		return nil
	case d.storage == contiguous:
		return d.object.file.within(d.dataAt, uint64(d.Bytes()))
	case d.storage != chunked || chunk == nil || len(d.Dims) == 0:
		return d.object.damaged("layout")
	}
	bytes := d.Size
	for i := range d.Dims {
		dim := int(le.Uint32(chunk[4*i:]))
		if dim == 0 || dim > 1<<32/bytes {
			return d.object.damaged("chunk size")
		}
		d.chunk, bytes = append(d.chunk, dim), bytes*dim
		if dim != d.Dims[i] {
			d.wholeFrom = i + 1
		}
	}
	for i := range d.chunk {
		d.steps = append(d.steps, product(d.chunk[i+1:]))
	}
	return nil
}

func (d *Dataset) readFilters(rest []byte) error {
	const deflate = 1
	switch {
	case rest == nil:
		return nil
	case len(rest) < 8:
		return d.object.damaged("filters")
	case rest[0] != 1:
		return unsupported("version %d filter lists", rest[0])
	}
	count := int(rest[1])
	for rest = rest[8:]; count > 0; count-- {
		if len(rest) < 8 {
			return d.object.damaged("filters")
		}
		if id := le.Uint16(rest); id != deflate || d.deflated {
			name := fmt.Sprint("filter ", id)
			if filterNames[id] != "" {
				name += " (" + filterNames[id] + ")"
			}
			return unsupported("%s", name)
		}
		d.deflated = true
		rest = rest[min(len(rest), 8+int(le.Uint16(rest[2:]))+(4*int(le.Uint16(rest[6:]))+7)&^7):]
	}
	return nil
}
