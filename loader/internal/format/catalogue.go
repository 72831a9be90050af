package format

import (
	"errors"
	"io"
)

// ErrImpliedLabel is CheckLabel's error where the data set has no labels, and a convention gives every image the same.
var ErrImpliedLabel = errors.New("the label is only implied")

// Catalogue is a data set whose every unit is one sample, with a name and a label that are known without reading it.
type Catalogue interface {
	Units() int
	StoredName(unit int) string
	AppendLabel(label []float64, unit int) []float64
	// CheckLabel fails if the unit has a label that could not be read, or may have been misread.
	CheckLabel(unit int) error
	// Row says where the unit's label is written, in a way that a user can find it by.
	Row(unit int) string
}

// CatalogueContents counts a catalogue's images and classes. With classOnly, a label ends after its first value.
func CatalogueContents(c Catalogue, classOnly bool) Contents {
	labelOf := func(label []float64, unit int) []float64 {
		label = c.AppendLabel(label[:0], unit)
		if classOnly {
			return label[:min(len(label), 1)]
		}
		return label
	}
	var classes Classes
	var label []float64
	for unit := range c.Units() {
		label = labelOf(label, unit)
		classes.Add(label)
	}
	entry := func(unit int) Entry { return Entry{Name: c.StoredName(unit), Label: labelOf(nil, unit)} }
	return Contents{Images: c.Units(), Classes: classes.Count(), First: entry(0), Last: entry(c.Units() - 1)}
}

// NewUnitCursor returns the cursor of a source whose every unit is one sample, and that keeps nothing open.
func NewUnitCursor(read func(unit int, s *Sample) error) Cursor { return &unitCursor{read: read} }

type unitCursor struct {
	read      func(unit int, s *Sample) error
	next, end int
}

func (c *unitCursor) Select(first, end int) { c.next, c.end = first, end }

func (c *unitCursor) Next(s *Sample) error {
	if c.next >= c.end {
		return io.EOF
	}
	unit := c.next
	c.next++
	return c.read(unit, s)
}

func (c *unitCursor) Close() error { return nil }
