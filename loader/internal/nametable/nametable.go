// Package nametable holds millions of names in one buffer: four bytes a name beside the text,
// and nothing for the garbage collector to follow.
package nametable

import (
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/iobound/iobound/internal/limit"
)

// MaxNameBytes is the longest path that Linux opens.
const MaxNameBytes = 4096

// Table is a list of names. Its zero value is empty.
type Table struct {
	text []byte
	ends []uint32
}

// Add appends a name from a source that bounds them, such as a folder.
func (t *Table) Add(name string) {
	t.text = append(t.text, name...)
	t.ends = append(t.ends, uint32(len(t.text)))
}

// AddWithin appends a name from an index.
func (t *Table) AddWithin(name string, budget *limit.Budget) error {
	switch {
	case len(name) > MaxNameBytes:
		return fmt.Errorf("a name of %d bytes is too long for a path; check that it names an image file", len(name))
	case len(t.text)+len(name) > math.MaxUint32:
		return errors.New("its names take more than 4 GiB; split it into several files")
	}
	err := budget.Reserve(int64(len(name)) + 4)
	if err == nil {
		t.Add(name)
	}
	return err
}

// Len is the number of names.
func (t *Table) Len() int { return len(t.ends) }

// At returns name i.
func (t *Table) At(i int) string {
	start := uint32(0)
	if i > 0 {
		start = t.ends[i-1]
	}
	// What has been added never changes.
	return unsafe.String(unsafe.SliceData(t.text[start:]), t.ends[i]-start)
}
