package loader

import (
	"errors"
	"iter"

	"github.com/iobound/iobound/loader/internal/format"
)

// Labels yields every sample with its Label and LabelErr, and reads no image. Each is valid until the next.
// Images in one folder without subfolders have no label here, though a Reader gives them 0.
// A data set that is Packed yields nothing, since its labels lie between its images.
func (d *Dataset) Labels() iter.Seq[*Sample] {
	return func(yield func(*Sample) bool) {
		catalogue, ok := d.source.(interface {
			format.Catalogue
			format.Origin
		})
		var s Sample
		for unit := 0; ok && unit < catalogue.Units(); unit++ {
			s.place = format.Place{Origin: catalogue, Position: int64(unit)}
			s.Label = catalogue.AppendLabel(s.Label[:0], unit)
			s.LabelErr = catalogue.CheckLabel(unit)
			if errors.Is(s.LabelErr, format.ErrImpliedLabel) {
				s.Label, s.LabelErr = s.Label[:0], nil
			}
			if !yield(&s) {
				return
			}
		}
	}
}
