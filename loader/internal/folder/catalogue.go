package folder

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/imagefiles"
)

// class is a folder that directly holds images. Those of one name in several splits share a label.
type class struct {
	*node
	// first is the number of images in the classes before it.
	first int
	label int
	// unlisted is a folder before it that could not be listed, and may hold classes.
	unlisted string
}

// catalogue is an imagefiles.Catalogue. As in MXNet's im2rec, the classes are numbered in the order of a sorted walk.
type catalogue struct {
	classes []class
	// labels has the label of each class, by route.class. A folder comes many times if its images were named one by one.
	labels map[string]int
	// sets counts the images of each split.
	sets map[string]int
}

// newCatalogue takes the folders that hold images. paired is as in route.class.
func newCatalogue(nodes []*node, paired bool) *catalogue {
	c := &catalogue{labels: map[string]int{}, sets: map[string]int{}}
	var names []string
	unlisted := ""
	for _, n := range nodes {
		if n.Images.Len() > 0 {
			c.classes = append(c.classes, class{node: n, first: c.Units(), unlisted: unlisted})
			names = append(names, n.route.class(paired))
			if split := n.route.split().split; split != "" {
				c.sets[split] += n.Images.Len()
			}
		}
		if n.Err != nil {
			unlisted = n.path
		}
	}
	order := names
	if len(c.sets) > 1 {
		order = slices.Sorted(slices.Values(names))
	}
	for _, name := range order {
		if _, known := c.labels[name]; !known {
			c.labels[name] = len(c.labels)
		}
	}
	for i, name := range names {
		c.classes[i].label = c.labels[name]
	}
	return c
}

// folders counts those that hold the images.
func (c *catalogue) folders() int {
	paths := map[string]bool{}
	for _, class := range c.classes {
		paths[class.path] = true
	}
	return len(paths)
}

// isUnlabelled reports whether no folder names a class.
func (c *catalogue) isUnlabelled() bool {
	_, unnamed := c.labels[""]
	return unnamed && len(c.labels) == 1
}

// classNames is as in format.Info. A class in a subfolder is named by its path.
func (c *catalogue) classNames() []string {
	if c.isUnlabelled() {
		return nil
	}
	names := make([]string, len(c.labels))
	for name, label := range c.labels {
		names[label] = strings.ReplaceAll(name, "\x00", "/")
	}
	return names
}

func (c *catalogue) others(unit int) []imagefiles.Other {
	class, _ := c.find(unit)
	return class.others.At(unit - class.first)
}

func (c *catalogue) Units() int {
	if len(c.classes) == 0 {
		return 0
	}
	last := c.classes[len(c.classes)-1]
	return last.first + last.Images.Len()
}

func (c *catalogue) find(unit int) (_ *class, name string) {
	found := &c.classes[sort.Search(len(c.classes), func(i int) bool { return c.classes[i].first > unit })-1]
	return found, found.Images.At(unit - found.first)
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
	case c.isUnlabelled():
		return format.ErrImpliedLabel
	}
	return nil
}

func (c *catalogue) Row(unit int) string { return c.Path(unit) }
