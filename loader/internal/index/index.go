// Package index is what the formats that only name their images have in common. It finds the image
// files, although an index was often made on another machine or in another working folder.
package index

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/imagefiles"
	"github.com/iobound/iobound/loader/internal/nametable"
)

// Index is one file that names image files: an imdb, a list, a VOC set, COCO's JSON or a roidb.
type Index struct {
	File  string
	Names *nametable.Table
	// Chosen are the rows of Names in the split that was opened, or nil for all.
	Chosen []int32
	// Label appends the label of a row. It is nil if there are none.
	Label func(label []float64, row int) []float64
	// CheckLabel, if set, is as in format.Catalogue.
	CheckLabel func(row int) error
	// Line, if set, says where a row is in a text.
	Line   func(row int) string
	Search Search
	// Others, if set, has the names of each row's further images.
	Others *imagefiles.OtherTable

	relocation, othersRelocation relocation
}

// Name is the name of the chosen image i.
func (x *Index) Name(i int) string { return x.Names.At(x.row(i)) }

func (x *Index) len() int {
	if x.Chosen != nil {
		return len(x.Chosen)
	}
	return x.Names.Len()
}

func (x *Index) row(i int) int {
	if x.Chosen != nil {
		return int(x.Chosen[i])
	}
	return i
}

func (x *Index) countUnnamed() int {
	count := 0
	for i := range x.len() {
		if x.Name(i) == "" {
			count++
		}
	}
	return count
}

// Chain is indexes that are read one after another, as the sets of 2007_trainval+2012_trainval are.
// It implements imagefiles.Catalogue.
type Chain []*Index

// Open looks for the images, and describes them in r.Info. If they are not found, the source says why.
func (c Chain) Open(ctx context.Context, r *format.Request) *imagefiles.Source {
	source := imagefiles.New(r, c)
	r.Info.Images = c.Units()
	roots, err := c.relocate(ctx, r)
	if err != nil {
		source.NotFound = err
		return source
	}
	r.Info.Root = strings.Join(roots, ";")
	c.addOthers(ctx, r, source)
	r.Info.Bytes = source.EstimateBytes(ctx)
	return source
}

// relocate finds each index's images, and returns the folders that hold them.
func (c Chain) relocate(ctx context.Context, r *format.Request) (roots []string, err error) {
	for _, x := range c {
		unnamed := x.countUnnamed()
		if unnamed == x.len() {
			return nil, fmt.Errorf("%s: every name in the set %s is empty; choose another with --set", x.File, r.Info.Set)
		}
		if unnamed > 0 {
			r.Info.Warnf("The index has an empty name for %s.", human.Count(unnamed, "image"))
		}
		x.relocation, err = findImages(ctx, r.Store, x, r.Options.Root)
		if err != nil {
			return nil, err
		}
		for _, root := range x.relocation.roots() {
			if !slices.Contains(roots, root) {
				roots = append(roots, root)
			}
		}
	}
	return roots, nil
}

// Units is the number of chosen images in all the indexes.
func (c Chain) Units() int {
	count := 0
	for _, x := range c {
		count += x.len()
	}
	return count
}

// Find returns the index that has a unit, and the unit's number among that index's chosen images.
func (c Chain) Find(unit int) (*Index, int) {
	for unit >= c[0].len() {
		unit -= c[0].len()
		c = c[1:]
	}
	return c[0], unit
}

// StoredName is the name as the index has it.
func (c Chain) StoredName(unit int) string {
	x, i := c.Find(unit)
	return x.Name(i)
}

// Path is where the image most likely is.
func (c Chain) Path(unit int) string {
	x, i := c.Find(unit)
	return x.relocation.path(x.Name(i))
}

// OtherPaths are where else the image may be.
func (c Chain) OtherPaths(unit int) []string {
	x, i := c.Find(unit)
	return x.relocation.otherPaths(x.Name(i))
}

// AppendLabel appends the image's label, if its index has labels.
func (c Chain) AppendLabel(label []float64, unit int) []float64 {
	x, i := c.Find(unit)
	if x.Label == nil {
		return label
	}
	return x.Label(label, x.row(i))
}

// CheckLabel implements format.Catalogue.
func (c Chain) CheckLabel(unit int) error {
	x, i := c.Find(unit)
	if x.CheckLabel == nil {
		return nil
	}
	return x.CheckLabel(x.row(i))
}

// Row implements format.Catalogue.
func (c Chain) Row(unit int) string {
	x, i := c.Find(unit)
	place := fmt.Sprint("image ", x.row(i)+1)
	if x.Line != nil {
		place = x.Line(x.row(i))
	}
	return fmt.Sprintf("%s (%s, %s)", x.Name(i), x.File, place)
}

// Stem is a file's name without its folder and its ending.
func Stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }
