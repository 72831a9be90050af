package imdb

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/matfile"
)

// maxImages is far above what MATLAB can hold names or pixels for.
const maxImages = 1 << 25

// rows are what every imdb says about its images: their splits and their labels.
type rows struct {
	// chosen holds, for each unit, its image's row among all of the file's images.
	chosen []int32
	sets   map[string]int
	labels labels
}

// readRows reads the sets and labels in fields, for the given number of stored images.
func readRows(fields matfile.Struct, stored int, info *format.Info) (rows, error) {
	if stored == 0 {
		return rows{}, errors.New("the imdb lists no images; build it again")
	}
	set, err := fields.Numbers("set")
	if err != nil {
		return rows{}, err
	}
	count := stored
	var setOf func(row int) string
	if set != nil {
		count = min(stored, set.Len())
		setOf = func(row int) string { return setName(set.At(row)) }
	}
	switch {
	case set == nil && fields["set"] != nil:
		info.Warnf("The imdb's set field holds no numbers, so it is read without splits.")
	case set != nil && set.Len() != stored:
		info.Warnf("The imdb has %s and a set number for %s; the first %s are used.", human.Count(stored, "image"), human.Number(set.Len()), human.Number(count))
	}
	if count > maxImages {
		return rows{}, fmt.Errorf("it claims %s; the file is damaged, so copy or save it again", human.Count(count, "image"))
	}
	var r rows
	r.labels, err = readLabels(fields, count, stored, info)
	if err != nil {
		return rows{}, err
	}
	r.chosen, r.sets, err = format.ChooseRows(count, setOf, info)
	return r, err
}

// setName follows MatConvNet's numbering.
func setName(number float64) string {
	switch number {
	case 1:
		return "train"
	case 2:
		return "val"
	case 3:
		return "test"
	}
	return strconv.FormatFloat(number, 'g', -1, 64)
}

// labels are those of all the images. The zero value gives each an empty label.
type labels struct {
	values *matfile.Numeric
	// Each label has length values. Value k of row i is at i*rowStep + k*valueStep.
	length, rowStep, valueStep int
	// unread says why the labels that the imdb has are left out.
	unread error
}

// readLabels accepts one value per image, or several: in a column each, as MatConvNet has them, or in a row.
func readLabels(fields matfile.Struct, count, stored int, info *format.Info) (labels, error) {
	values, err := fields.Numbers("label")
	if values == nil && err == nil {
		values, err = fields.Numbers("labels")
	}
	if err != nil {
		return labels{}, err
	}
	if values == nil {
		if holdsOther(fields["label"]) || holdsOther(fields["labels"]) {
			return leaveOut(errors.New("they are not an array of numbers; save them as one"), info), nil
		}
		return labels{}, nil
	}
	fits := func(n int) bool { return n == count || n == stored }
	if last := values.Dims[len(values.Dims)-1]; fits(last) {
		length := values.Len() / last
		return labels{values: values, length: length, rowStep: length, valueStep: 1}, nil
	}
	if first := values.Dims[0]; fits(first) {
		return labels{values: values, length: values.Len() / first, rowStep: 1, valueStep: first}, nil
	}
	return leaveOut(fmt.Errorf("their dimensions %v do not fit %s; save a column for each image", values.Dims, human.Count(count, "image")), info), nil
}

// holdsOther reports whether a field that gave no numbers is more than absent or empty.
func holdsOther(field matfile.Value) bool {
	switch v := field.(type) {
	case nil, *matfile.Numeric, *matfile.Array:
		return false
	case matfile.Cell:
		return len(v) > 0
	case matfile.Text:
		return v != ""
	}
	return true
}

func leaveOut(reason error, info *format.Info) labels {
	info.Warnf("The labels are left out: %v.", reason)
	return labels{unread: fmt.Errorf("the imdb's labels cannot be read: %w", reason)}
}

func (l labels) check(int) error { return l.unread }

func (l labels) appendRow(label []float64, row int) []float64 {
	for k := range l.length {
		label = append(label, l.values.At(row*l.rowStep+k*l.valueStep))
	}
	return label
}
