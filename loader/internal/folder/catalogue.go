package folder

import (
	"fmt"
	"sort"

	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/nametable"
)

// class is a folder that directly holds images.
type class struct {
	// path is how to open it and relative how it is named in the data set; each is empty or ends in a slash.
	path, relative string
	names          *nametable.Table
	// first is the number of images in the classes before it.
	first int
	label int
	// unlisted is a folder before it that could not be listed, and may hold classes.
	unlisted string
}

// catalogue is an imagefiles.Catalogue. As in MXNet's im2rec, the classes are numbered in the order of a sorted walk.
type catalogue struct {
	classes []class
	// labels has the label of each class's path. A folder comes many times if its images were named one by one.
	labels   map[string]int
	unlisted string
}

// add makes a class of a folder, if that holds images.
func (c *catalogue) add(n node) {
	if n.Images.Len() > 0 {
		if _, known := c.labels[n.path]; !known {
			c.labels[n.path] = len(c.labels)
		}
		c.classes = append(c.classes, class{path: n.path, relative: n.relative, names: &n.Images, first: c.Units(), label: c.labels[n.path], unlisted: c.unlisted})
	}
	if n.Err != nil {
		c.unlisted = n.path
	}
}

func (c *catalogue) Units() int {
	if len(c.classes) == 0 {
		return 0
	}
	last := c.classes[len(c.classes)-1]
	return last.first + last.names.Len()
}

func (c *catalogue) find(unit int) (_ *class, name string) {
	found := &c.classes[sort.Search(len(c.classes), func(i int) bool { return c.classes[i].first > unit })-1]
	return found, found.names.At(unit - found.first)
}

func (c *catalogue) Path(unit int) string {
	class, name := c.find(unit)
	return class.path + name
}

func (c *catalogue) OtherPaths(int) []string { return nil }

func (c *catalogue) StoredName(unit int) string {
	class, name := c.find(unit)
	return class.relative + name
}

func (c *catalogue) AppendLabel(label []float64, unit int) []float64 {
	class, _ := c.find(unit)
	return append(label, float64(class.label))
}

func (c *catalogue) CheckLabel(unit int) error {
	switch class, _ := c.find(unit); {
	case class.unlisted != "":
		return fmt.Errorf("the number of its class is not known, because %s comes before it and cannot be listed; make that readable, or move it away", class.unlisted)
	case len(c.labels) == 1 && class.relative == "":
		return format.ErrImpliedLabel
	}
	return nil
}

func (c *catalogue) Row(unit int) string { return c.Path(unit) }
