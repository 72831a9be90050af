package imagefiles

import (
	"path/filepath"

	"github.com/iobound/iobound/loader/internal/format"
)

// SetOthers gives each sample its further images or, with Options.CountsFiles, makes each of those a sample.
// It describes the outcome in r.Info.
func (s *Source) SetOthers(r *format.Request, others func(unit int) []Other) {
	if r.Options.CountsFiles() {
		s.Catalogue = flatten(s.Catalogue, others)
		r.Info.Images = s.Units()
		return
	}
	s.Others = others
	r.Info.ImagesPerSample = s.ImagesPerSample()
}

// flatCatalogue has a unit for each image of each sample.
type flatCatalogue struct {
	samples Catalogue
	others  func(unit int) []Other
	files   []flatFile
}

// flatFile is an image of a sample. The first has the number 0.
type flatFile struct{ sample, number int32 }

func flatten(samples Catalogue, others func(unit int) []Other) *flatCatalogue {
	c := &flatCatalogue{samples: samples, others: others}
	for unit := range samples.Units() {
		for number := range 1 + len(others(unit)) {
			c.files = append(c.files, flatFile{int32(unit), int32(number)})
		}
	}
	return c
}

func (c *flatCatalogue) sample(unit int) int       { return int(c.files[unit].sample) }
func (c *flatCatalogue) isFirst(unit int) bool     { return c.files[unit].number == 0 }
func (c *flatCatalogue) Units() int                { return len(c.files) }
func (c *flatCatalogue) Row(unit int) string       { return c.samples.Row(c.sample(unit)) }
func (c *flatCatalogue) CheckLabel(unit int) error { return c.samples.CheckLabel(c.sample(unit)) }

func (c *flatCatalogue) AppendLabel(label []float64, unit int) []float64 {
	return c.samples.AppendLabel(label, c.sample(unit))
}

func (c *flatCatalogue) Path(unit int) string {
	if c.isFirst(unit) {
		return c.samples.Path(c.sample(unit))
	}
	return c.others(c.sample(unit))[c.files[unit].number-1].Path
}

func (c *flatCatalogue) OtherPaths(unit int) []string {
	if c.isFirst(unit) {
		return c.samples.OtherPaths(c.sample(unit))
	}
	return nil
}

// StoredName keeps a further image's folder, since it is often named as the first is.
func (c *flatCatalogue) StoredName(unit int) string {
	if c.isFirst(unit) {
		return c.samples.StoredName(c.sample(unit))
	}
	folder, name := filepath.Split(c.Path(unit))
	return filepath.Join(filepath.Base(folder), name)
}
