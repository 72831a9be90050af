package packed

import (
	"slices"

	"github.com/iobound/iobound/loader/internal/format"
)

// Separator makes a sample of each image of a record, for Options.Samples "files". Its zero value is ready for use.
type Separator struct {
	// waiting are the further images of the record that was read last, which has the label and the place.
	waiting []format.Image
	record  format.Sample
}

// Reset drops the images that wait.
func (p *Separator) Reset() { p.waiting = nil }

// Next is as in format.Cursor. It calls read once the last record's images are used up.
func (p *Separator) Next(s *format.Sample, read func(*format.Sample) error) error {
	if len(p.waiting) > 0 {
		s.Data = p.waiting[0].Data
		s.Label = append(s.Label[:0], p.record.Label...)
		s.LabelErr = p.record.LabelErr
		s.Place = p.record.Place
		p.waiting = p.waiting[1:]
		return nil
	}
	if err := read(s); err != nil || len(s.Others) == 0 {
		return err
	}
	p.record = format.Sample{Label: slices.Clone(s.Label), LabelErr: s.LabelErr, Place: s.Place}
	p.waiting = s.Others
	s.Others = nil
	return nil
}
