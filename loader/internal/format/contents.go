package format

import "math"

// Contents is the part of loader.Contents that a Source counts. That type documents the fields.
type Contents struct {
	Images, Classes, Boxes, Skipped int
	ImagesPerSample                 float64
	Sets                            map[string]int
	Bytes                           int64
	BytesEstimated                  bool
	Shape                           [3]int
	First, Last                     Entry
	Warnings                        []string
}

// Entry is an image's name and label as the data set stores them.
type Entry struct {
	Name  string
	Label []float64
}

// Classes collects the different labels, as long as each image has just one. Its zero value is empty.
type Classes struct {
	seen    map[uint64]bool
	vectors bool
}

// Add takes in one image's label.
func (c *Classes) Add(label []float64) {
	if len(label) == 1 {
		c.mark(math.Float64bits(label[0]))
	}
	c.vectors = c.vectors || len(label) > 1
}

// Merge takes in the labels of other images.
func (c *Classes) Merge(other Classes) {
	for bits := range other.seen {
		c.mark(bits)
	}
	c.vectors = c.vectors || other.vectors
}

func (c *Classes) mark(bits uint64) {
	if c.seen == nil {
		c.seen = map[uint64]bool{}
	}
	c.seen[bits] = true
}

// Count is the number of classes, or zero if any label is a vector.
func (c *Classes) Count() int {
	if c.vectors {
		return 0
	}
	return len(c.seen)
}
