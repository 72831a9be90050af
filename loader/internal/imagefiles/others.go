package imagefiles

import (
	"context"
	"fmt"

	"github.com/iobound/iobound/internal/address"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/nametable"
	"github.com/iobound/iobound/loader/internal/store"
)

// Other is the file of a sample's further image.
type Other struct {
	Path   string
	IsMask bool
}

// OtherTable holds the further images of many samples in little memory. Its zero value has none.
type OtherTable struct {
	paths  nametable.Table
	isMask []bool
	// ends has, for each sample, the number of paths up to and with its own.
	ends []uint32
}

// Add appends the next sample.
func (t *OtherTable) Add(others []Other) {
	for _, other := range others {
		t.paths.Add(other.Path)
		t.isMask = append(t.isMask, other.IsMask)
	}
	t.ends = append(t.ends, uint32(t.paths.Len()))
}

// Len is the number of further images in all samples.
func (t *OtherTable) Len() int { return t.paths.Len() }

// Paths are those of all samples.
func (t *OtherTable) Paths() *nametable.Table { return &t.paths }

// At returns those of sample i.
func (t *OtherTable) At(i int) []Other {
	if i >= len(t.ends) {
		return nil
	}
	first := 0
	if i > 0 {
		first = int(t.ends[i-1])
	}
	var others []Other
	for at := first; at < int(t.ends[i]); at++ {
		others = append(others, Other{Path: t.paths.At(at), IsMask: t.isMask[at]})
	}
	return others
}

func (s *Source) othersOf(unit int) []Other {
	if s.Others == nil {
		return nil
	}
	return s.Others(unit)
}

func (s *Source) readOthers(ctx context.Context, unit int, sample *format.Sample, options store.ReadOptions) error {
	for _, other := range s.othersOf(unit) {
		image := sample.AddOther()
		image.Name = address.Restore(other.Path)
		image.IsMask = other.IsMask
		buffer := image.Data
		data, err := s.store.ReadFile(ctx, other.Path, &buffer, s.limits, options)
		if err != nil {
			return fmt.Errorf("%w (in %s, which belongs to it)", err, image.Name)
		}
		image.Data = data
	}
	return nil
}

// ImagesPerSample is as in format.Info.
func (s *Source) ImagesPerSample() float64 {
	if s.Others == nil {
		return 0
	}
	others := 0
	for unit := range s.Units() {
		others += len(s.Others(unit))
	}
	return format.ImagesPerSample(s.Units(), others)
}
