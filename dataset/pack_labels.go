package dataset

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/iobound/iobound/loader"
)

// maxExact is where float64, in which labels are read, starts to round whole numbers.
const maxExact = 1 << 53

// labelCheck refuses labels that would not be packed as the data set has them.
type labelCheck struct {
	to string
	// canKeepPaths is set if a folder can do without the labels.
	canKeepPaths bool
	// labelled and unlabelled are the first rows of each kind.
	labelled, unlabelled string
	// longest is the most values in a label.
	longest int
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
func (c *labelCheck) before(write func(record) error) func(record) error {
	return func(r record) error {
		if r.failure == nil {
			if err := c.add(r.Sample); err != nil {
				return err
			}
		}
		return write(r)
	}
}

func (c *labelCheck) add(s *loader.Sample) error {
	err := c.check(s)
	if err != nil && c.to == toFolder && c.canKeepPaths {
		return fmt.Errorf("%w. To copy the images under their own paths and without labels, add --keep-paths", err)
	}
	return err
}

func (c *labelCheck) check(s *loader.Sample) error {
	if s.LabelErr != nil {
		return fmt.Errorf("%s: %w", s.Row(), s.LabelErr)
	}
	if err := c.checkValues(s.Label); err != nil {
		return fmt.Errorf("%s: %w", s.Row(), err)
	}
	c.longest = max(c.longest, len(s.Label))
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
	switch {
	case len(label) == 0:
	case c.to == toFolder && !isClass(label) && isWhole(label):
		return fmt.Errorf("it has the label %s, which is no class for a folder; pack --to tar", decimal(label[0]))
	case c.to == toFolder && !isClass(label):
		return fmt.Errorf("it has the label %v, which is no class for a folder; pack to RecordIO", label)
	case c.to == toTar && !isWhole(label):
		return fmt.Errorf("it has the label %v, and a .cls member holds one whole number; pack to RecordIO", label)
	case c.to == toRecordIO:
		return checkFloat32(label)
	}
	return nil
}

func checkFloat32(label []float64) error {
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
	case c.to == toFolder:
		return []string{"The data set has no labels that iobound reads, so the copy has no new folders for classes."}
	case c.to == toTar:
		return []string{"The data set has no labels that iobound reads, so the shards have no .cls members."}
	}
	return []string{"The data set has no labels that iobound reads. RecordIO needs one, so every record holds 0."}
}
