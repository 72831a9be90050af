package loader

import (
	"slices"

	"github.com/iobound/iobound/internal/address"
	"github.com/iobound/iobound/loader/internal/format"
)

// Sample is one image as it is stored. Reading into the same Sample again reuses its memory.
type Sample struct {
	// Data is an image file's bytes or, if Width is set, rows of interleaved 8-bit pixels.
	Data                    []byte
	Width, Height, Channels int
	Label                   []float64
	// LabelErr is set if the image has a label that could not be read, or may have been misread.
	// A Reader sets it for packed data sets. For the others, see [Dataset.Labels].
	LabelErr error
	// Others are the sample's further images, such as its mask. Training decodes them all.
	Others []Image

	buffer []byte
	place  format.Place
}

// Image is a further image of a sample.
type Image = struct {
	// Data is an image file's bytes.
	Data []byte
	// Name is its path, its member of an archive, or its column.
	Name string
	// IsMask is set if its pixels are classes, which must not be blended.
	IsMask bool
}

// Bytes is the stored size of all its images.
func (s *Sample) Bytes() int {
	bytes := len(s.Data)
	for _, other := range s.Others {
		bytes += len(other.Data)
	}
	return bytes
}

// Name says where the sample came from, in a way that a user can find it by.
func (s *Sample) Name() string { return address.Restore(s.place.Name()) }

// StoredName is the data set's own name for the sample, such as its path below the root.
func (s *Sample) StoredName() string { return s.place.StoredName() }

// Row says where the sample's label is written, such as the line of a list.
func (s *Sample) Row() string { return s.place.Row() }

// Clone returns a copy that shares no memory with the sample.
func (s *Sample) Clone() Sample {
	c := *s
	c.Data = slices.Clone(s.Data)
	c.Label = slices.Clone(s.Label)
	c.Others = slices.Clone(s.Others)
	for i, other := range c.Others {
		c.Others[i].Data = slices.Clone(other.Data)
	}
	c.buffer = nil
	return c
}
