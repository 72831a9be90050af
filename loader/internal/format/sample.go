package format

import (
	"cmp"
	"path/filepath"
	"slices"
)

// Sample is one image as it is stored. loader.Sample documents the fields that they share.
type Sample struct {
	Data                    []byte
	Width, Height, Channels int
	Label                   []float64
	LabelErr                error
	// Others comes with its length at zero. Fill it with AddOther.
	Others []Image

	// Buffer is the memory that Data lies in. It is kept from one read to the next.
	Buffer []byte
	Place  Place
}

// Image is loader.Image, which documents the fields.
type Image = struct {
	Data   []byte
	Name   string
	IsMask bool
}

// AddOther appends a further image. Its Data is empty, and has the memory of an earlier read.
func (s *Sample) AddOther() *Image {
	s.Others = slices.Grow(s.Others, 1)[:len(s.Others)+1]
	other := &s.Others[len(s.Others)-1]
	*other = Image{Data: other.Data[:0]}
	return other
}

// Origin is a file or a data set that samples come from.
type Origin interface {
	// NameAt names the sample at a position, in a way that a user can find it by.
	NameAt(position int64) string
}

// Place is where a sample came from. It becomes text only on demand, so reading does not pay for names.
type Place struct {
	Origin Origin
	// Position is a byte offset in a file, or the unit if the origin is a Catalogue.
	Position int64
	// Member is the name within an archive.
	Member string
}

// Name is for messages.
func (p Place) Name() string {
	switch {
	case p.Origin == nil:
		return ""
	case p.Member != "":
		return p.Member + " in " + p.Origin.NameAt(p.Position)
	}
	return p.Origin.NameAt(p.Position)
}

// StoredName is the data set's own name for the sample.
func (p Place) StoredName() string {
	if catalogue, ok := p.Origin.(Catalogue); ok {
		return catalogue.StoredName(int(p.Position))
	}
	return cmp.Or(p.Member, filepath.Base(p.Name()))
}

// Row says where the sample's label is written.
func (p Place) Row() string {
	if catalogue, ok := p.Origin.(Catalogue); ok {
		return catalogue.Row(int(p.Position))
	}
	return p.Name()
}
