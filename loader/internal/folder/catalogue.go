package folder

import (
	"sort"

	"github.com/iobound/iobound/loader/internal/nametable"
)

// class is a folder that directly holds images.
type class struct {
	// path is how to open it and relative how it is named in the data set; each is empty or ends in a slash.
	path, relative string
	names          *nametable.Table
	// first is the number of images in the classes before it.
	first int
}

// catalogue is an imagefiles.Catalogue. As in MXNet's im2rec, the classes are numbered in the order of a sorted walk.
type catalogue []class

// add makes a class of a folder, if that holds images.
func (c *catalogue) add(n node) {
	if n.Images.Len() > 0 {
		*c = append(*c, class{path: n.path, relative: n.relative, names: &n.Images, first: c.Units()})
	}
}

func (c catalogue) Units() int {
	if len(c) == 0 {
		return 0
	}
	last := c[len(c)-1]
	return last.first + last.names.Len()
}

func (c catalogue) find(unit int) (class int, name string) {
	class = sort.Search(len(c), func(i int) bool { return c[i].first > unit }) - 1
	return class, c[class].names.At(unit - c[class].first)
}

func (c catalogue) Path(unit int) string {
	class, name := c.find(unit)
	return c[class].path + name
}

func (c catalogue) OtherPaths(int) []string { return nil }

func (c catalogue) StoredName(unit int) string {
	class, name := c.find(unit)
	return c[class].relative + name
}

func (c catalogue) AppendLabel(label []float64, unit int) []float64 {
	class, _ := c.find(unit)
	return append(label, float64(class))
}
