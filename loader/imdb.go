package loader

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/matfile"
)

// maxImages is far above what MATLAB can hold names or pixels for.
const maxImages = 1 << 25

// imdb is the part of a MatConvNet imdb that both kinds share: labels and a chosen split.
type imdb struct {
	// chosen holds, for each unit, its image's place among all of the file's images.
	chosen []int32
	sets   map[string]int
	labels *matfile.Numeric
	// Value k of image i's label is at i*imageStep + k*valueStep.
	labelValues, imageStep, valueStep int
}

func (o *opener) openIMDB(path string) (format, error) {
	file, size, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	var opened format
	content, err := matfile.Read(file, size, o.budget.Limits)
	if err == nil {
		o.info.Layout = "MatConvNet imdb (" + content.Version + ")"
		opened, err = o.interpretIMDB(path, content.Variables)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	if pixels, ok := opened.(*pixelIMDB); ok {
		pixels.closeFile = file.Close
		return pixels, nil
	}
	return opened, file.Close()
}

// topOf finds the imdb's fields. Saved without -struct, they are inside one variable.
func topOf(variables matfile.Struct) (matfile.Struct, error) {
	var unreadable error
	for _, name := range fieldNames(variables) {
		if variables["images"] != nil {
			return variables, nil
		}
		value, err := variables.Get(name)
		if inner, _ := value.(matfile.Struct); inner["images"] != nil {
			return inner, nil
		}
		unreadable = cmp.Or(unreadable, err)
	}
	return variables, unreadable
}

// interpretIMDB tells the kinds apart. An imdb is a convention, not a schema.
func (o *opener) interpretIMDB(path string, variables matfile.Struct) (format, error) {
	top, err := topOf(variables)
	if err != nil {
		return nil, err
	}
	images, err := top.Get("images")
	switch fields, isStruct := images.(matfile.Struct); {
	case err != nil:
		return nil, err
	case isStruct:
		return o.interpretImages(path, top, fields)
	case images == nil:
		return nil, fmt.Errorf("not an imdb: it holds no images.name or images.data, only the variables [%s]; give the imdb.mat that training loads", listed(fieldNames(variables)))
	case matfile.AsArray(images) != nil:
		return o.openPixelIMDB(path, matfile.AsArray(images), top)
	}
	return nil, errors.New("not an imdb: images must be one struct with the field name or data, or an array of pixels")
}

func (o *opener) interpretImages(path string, top, fields matfile.Struct) (format, error) {
	data, err := fields.Get("data")
	if err != nil {
		return nil, err
	} else if pixels := matfile.AsArray(data); pixels != nil && pixels.Count > 0 {
		return o.openPixelIMDB(path, pixels, fields)
	}
	stored, err := fields.Get("name")
	if err != nil {
		return nil, err
	} else if names, ok := matfile.Strings(stored); ok {
		return o.openPathIMDB(path, names, top, fields)
	} else if skipped, ok := stored.(matfile.Skipped); ok {
		return nil, fmt.Errorf("images.name is a MATLAB %s; save it as cellstr(images.name)", skipped)
	}
	return nil, fmt.Errorf("not an imdb: images has the fields %s, and needs name (a cell array of paths) or data (an array of pixels)", listed(fieldNames(fields)))
}

func fieldNames(s matfile.Struct) []string { return slices.Sorted(maps.Keys(s)) }

// newIMDB reads the sets and labels in fields, for the given number of stored images.
func newIMDB(fields matfile.Struct, stored int, info *Info) (*imdb, error) {
	if stored == 0 {
		return nil, errors.New("the imdb lists no images; build it again")
	}
	set, err := fields.Numbers("set")
	if err != nil {
		return nil, err
	}
	count, setOf := stored, func(place int) string { return setName(set.At(place)) }
	switch {
	case set == nil:
		if setOf = nil; fields["set"] != nil {
			info.warn("The imdb's set field holds no numbers, so it is taken to have no splits.")
		}
	case set.Len() != stored:
		count = min(stored, set.Len())
		info.warn("The imdb has %s and a set number for %s; the first %s are used.", human.Count(stored, "image"), human.Number(set.Len()), human.Number(count))
	}
	if count > maxImages {
		return nil, fmt.Errorf("it claims %s; the file is damaged, so copy or save it again", human.Count(count, "image"))
	}
	m := &imdb{}
	if err = m.findLabels(fields, count, stored, info); err == nil {
		m.chosen, m.sets, err = chooseSet(count, setOf, info)
	}
	return m, err
}

// setName follows MatConvNet: 1 is train, 2 val and 3 test.
func setName(number float64) string {
	if number == 1 || number == 2 || number == 3 {
		return splitNames[int(number)-1]
	}
	return strconv.FormatFloat(number, 'g', -1, 64)
}

// findLabels accepts a label an image, or several: in a column each, as MatConvNet has them, or a row.
func (m *imdb) findLabels(fields matfile.Struct, count, stored int, info *Info) error {
	labels, err := fields.Numbers("label")
	if labels == nil && err == nil {
		labels, err = fields.Numbers("labels")
	}
	if labels == nil {
		return err
	}
	fits := func(n int) bool { return n == count || n == stored }
	switch columns, rows := labels.Dims[len(labels.Dims)-1], labels.Dims[0]; {
	case fits(columns):
		m.labelValues, m.imageStep, m.valueStep = labels.Len()/columns, labels.Len()/columns, 1
	case fits(rows):
		m.labelValues, m.imageStep, m.valueStep = labels.Len()/rows, 1, rows
	default:
		info.warn("The labels are left out: their dimensions %v do not fit %s.", labels.Dims, human.Count(count, "image"))
	}
	m.labels = labels
	return nil
}

func (m *imdb) units() int { return len(m.chosen) }

func (m *imdb) appendLabel(label []float64, unit int) []float64 {
	return m.labelAt(label, int(m.chosen[unit]))
}

func (m *imdb) labelAt(label []float64, place int) []float64 {
	for k := range m.labelValues {
		label = append(label, m.labels.At(place*m.imageStep+k*m.valueStep))
	}
	return label
}
