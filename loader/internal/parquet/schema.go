package parquet

import (
	"math"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/columnar"
)

// leaf is a column, and how its values are stored.
type leaf struct {
	columnar.Leaf
	physical format.Type
	unsigned bool
	// An entry is a value if its definition level is maxDefinition. Below itemDefinition it is an
	// empty or missing list, and between the two it is a null.
	maxDefinition, itemDefinition, maxRepetition int
}

// schemaWalk takes the elements of a schema, which come depth first.
type schemaWalk struct {
	left   []format.SchemaElement
	leaves []leaf
	limits limit.Limits
}

func leavesOf(elements []format.SchemaElement, limits limit.Limits) ([]leaf, error) {
	if len(elements) == 0 {
		return nil, columnar.Corruptf("it has no schema")
	}
	w := schemaWalk{left: elements[1:], limits: limits}
	err := w.children(elements[0].NumChildren.V, leaf{}, 0, 1)
	return w.leaves, err
}

// children takes count elements. The names of the next unnamed levels only wrap a list's items.
func (w *schemaWalk) children(count int32, parent leaf, unnamed, depth int) error {
	if err := w.limits.Nested(depth); err != nil {
		return err
	}
	for range count {
		if len(w.left) == 0 || parent.maxDefinition == math.MaxUint8 {
			return columnar.Corruptf("its schema cannot be read")
		}
		e := &w.left[0]
		w.left = w.left[1:]
		l := parent.below(e, unnamed == 0)
		if e.NumChildren.V <= 0 && e.Type.Valid {
			l.describe(e)
			w.leaves = append(w.leaves, l)
			continue
		}
		wrappers := max(unnamed-1, 0)
		switch {
		case e.ConvertedType.Valid && e.ConvertedType.V == deprecated.List:
			wrappers = 2
		case e.NumChildren.V > 1:
			wrappers = 0 // in an old list of two levels, the repeated group is the item
		}
		if err := w.children(e.NumChildren.V, l, wrappers, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (l leaf) below(e *format.SchemaElement, named bool) leaf {
	if named {
		l.Path = append(slices.Clip(l.Path), strings.Clone(e.Name))
	}
	if e.RepetitionType.V != format.Required {
		l.maxDefinition++
	}
	if e.RepetitionType.V == format.Repeated {
		l.maxRepetition++
		l.itemDefinition = l.maxDefinition
		l.InList = true
	}
	return l
}

func (l *leaf) describe(e *format.SchemaElement) {
	is := func(types ...deprecated.ConvertedType) bool {
		return e.ConvertedType.Valid && slices.Contains(types, e.ConvertedType.V)
	}
	l.physical = e.Type.V
	l.unsigned = is(deprecated.Uint32, deprecated.Uint64)
	_, isNull := e.LogicalType.Value.(*format.NullType)
	_, isString := e.LogicalType.Value.(*format.StringType)
	switch {
	case isNull:
		l.Kind = columnar.Null
	case is(deprecated.Decimal):
		l.Kind = columnar.Other
	case l.physical == format.ByteArray && (isString || is(deprecated.UTF8, deprecated.Enum, deprecated.Json)):
		l.Kind = columnar.Text
	case l.physical == format.ByteArray:
		l.Kind = columnar.Binary
	case l.physical == format.FixedLenByteArray && e.LogicalType.Value == nil:
		l.Kind = columnar.OtherBinary
	case l.width() > 0:
		l.Kind = columnar.Number
	}
}

// width is the size of a number, or zero for other types.
func (l *leaf) width() int64 {
	switch l.physical {
	case format.Int32, format.Float:
		return 4
	case format.Int64, format.Double:
		return 8
	default:
		return 0
	}
}

// number converts a value's bits.
func (l *leaf) number(bits uint64) float64 {
	switch {
	case l.physical == format.Float:
		return float64(math.Float32frombits(uint32(bits)))
	case l.physical == format.Double:
		return math.Float64frombits(bits)
	case l.physical == format.Int32 && l.unsigned:
		return float64(uint32(bits))
	case l.physical == format.Int32:
		return float64(int32(bits))
	case l.unsigned:
		return float64(bits)
	}
	return float64(int64(bits))
}
