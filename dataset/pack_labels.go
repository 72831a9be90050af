package dataset

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/iobound/iobound/dataset/internal/scan"
	"github.com/iobound/iobound/loader"
)

// maxExact is where float64, in which labels are read, starts to round whole numbers.
const maxExact = 1 << 53

// labelCheck refuses labels that would not be packed as the data set has them.
type labelCheck struct {
	toFolder bool
	// labelled and unlabelled are the first rows of each kind.
	labelled, unlabelled string
}

// addAll checks the labels of an index or a folder, so that a bad one is found before any image is read.
func (c *labelCheck) addAll(ctx context.Context, data *loader.Dataset) error {
	for sample := range data.Labels() {
		if err := cmp.Or(ctx.Err(), c.add(sample)); err != nil {
			return err
		}
	}
	return nil
}

// before checks the labels of a packed data set, each before its image is written.
func (c *labelCheck) before(write func(sourcedRecord) error) func(sourcedRecord) error {
	return func(r sourcedRecord) error {
		if r.failure == nil {
			if err := c.add(&r.source); err != nil {
				return err
			}
		}
		return write(r)
	}
}

func (c *labelCheck) add(s *loader.Sample) error {
	if s.LabelErr != nil {
		return fmt.Errorf("%s: %w", s.Row(), s.LabelErr)
	}
	if err := c.checkValues(s.Label); err != nil {
		return fmt.Errorf("%s: %w", s.Row(), err)
	}
	first := &c.labelled
	if len(s.Label) == 0 {
		first = &c.unlabelled
	}
	if *first == "" {
		*first = s.Row()
	}
	if c.labelled != "" && c.unlabelled != "" {
		return fmt.Errorf("%s has no label, though %s has one; give it a label, or remove it", c.unlabelled, c.labelled)
	}
	return nil
}

func (c *labelCheck) checkValues(label []float64) error {
	if c.toFolder {
		if len(label) > 0 && !isClass(label) {
			return fmt.Errorf("it %s", noClass(label))
		}
		return nil
	}
	for _, value := range label {
		switch {
		case math.Abs(value) >= maxExact && !math.IsInf(value, 0):
			return fmt.Errorf("its label %g is too large to be kept exactly; number the classes from 0", value)
		case !survivesFloat32(value):
			return fmt.Errorf("RecordIO stores labels as float32, which turns %s into %s; number the classes from 0, or round to 6 digits",
				decimal(value), rounded(value))
		}
	}
	return nil
}

// survivesFloat32 reports whether a float32 gives the value back to its last digit. So 0.1 survives, and 16777217 does not.
func survivesFloat32(value float64) bool {
	return float64(float32(value)) == value || rounded(value) == decimal(value)
}

func decimal(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

// rounded is the value as a float32, with as many decimals as it had.
func rounded(value float64) string {
	_, decimals, _ := strings.Cut(decimal(value), ".")
	return strconv.FormatFloat(float64(float32(value)), 'f', len(decimals), 64)
}

// warnings say what stands in for the labels, if there were none.
func (c *labelCheck) warnings() []string {
	switch {
	case c.unlabelled == "":
		return nil
	case c.toFolder:
		return []string{"The data set has no labels that iobound reads, so the copy has no folders for classes."}
	}
	return []string{"The data set has no labels that iobound reads. RecordIO needs one, so every record holds 0."}
}

// sourcedRecord is a record, and the sample that it was made from, without its image.
type sourcedRecord struct {
	record
	source loader.Sample
}

// sourcingEncoder passes each sample on, so that labels are checked in the order of writing.
type sourcingEncoder struct{ *encoder }

func withSource(e *encoder, err error) (sourcingEncoder, error) { return sourcingEncoder{e}, err }

func (e sourcingEncoder) Process(item scan.Item) sourcedRecord {
	source := *item.Sample
	source.Data = nil
	return sourcedRecord{record: e.encoder.Process(item), source: source.Clone()}
}
