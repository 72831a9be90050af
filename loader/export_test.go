package loader

import "github.com/iobound/iobound/loader/internal/format"

// LabelOf gives the label of an image that need not exist.
func (d *Dataset) LabelOf(unit int) []float64 {
	return d.source.(format.Catalogue).AppendLabel(nil, unit)
}
