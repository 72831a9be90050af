package imagelist

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
)

// minSide is that of MNIST's images.
const minSide = 28

// labels are those of a list's rows, with where each was read.
type labels struct {
	values []float64
	// ends is nil if there are no labels. Otherwise row i has the values from ends[i] up to ends[i+1].
	ends []int
	// classes are the numbers of the classes, if those have names.
	classes map[string]int
	// classNames are those of all the lists that were numbered together.
	classNames []string
	// doubt says why no label of the list can be trusted.
	doubt string

	lineNumbers []uint32
	// noted are the rows that have a note, in rising order.
	noted []int
	notes []labelNote
}

// Label is row i's numbers. Classes that have names are numbered from 0, in sorted order.
func (l *labels) Label(i int) []float64 {
	if l.ends == nil {
		return nil
	}
	return l.values[l.ends[i]:l.ends[i+1]]
}

// ClassNames has the name of each label, or is nil where the labels are numbers.
func (l *labels) ClassNames() []string { return l.classNames }

// Line says where row i is in the file, and what it has in place of a label.
func (l *labels) Line(i int) string {
	if blank := l.note(i).blank; blank != "" {
		return fmt.Sprintf("line %d, with %+q for a label", l.lineNumbers[i], blank)
	}
	return fmt.Sprint("line ", l.lineNumbers[i])
}

// CheckLabel fails if row i has a label that could not be read, or may have been misread.
func (l *labels) CheckLabel(i int) error {
	if l.doubt != "" {
		return errors.New(l.doubt)
	}
	if fault := l.note(i).fault; fault != "" {
		return errors.New(fault)
	}
	return nil
}

func (l *labels) note(i int) labelNote {
	at, found := slices.BinarySearch(l.noted, i)
	if !found {
		return labelNote{}
	}
	return l.notes[at]
}

// NumberClasses gives a class's name the same number in all the lists, which are read as one data set.
func NumberClasses(lists ...*List) {
	all := map[string]int{}
	for _, l := range lists {
		maps.Copy(all, l.classes)
	}
	names := slices.Sorted(maps.Keys(all))
	for i, class := range names {
		all[class] = i
	}
	for _, l := range lists {
		if len(l.classes) > 0 {
			l.classNames = names
			l.renumber(all)
		} else if len(all) > 0 && l.ends != nil {
			l.doubt = "its labels are numbers, and another list's are names; write them alike"
		}
	}
}

func (l *labels) renumber(numbers map[string]int) {
	renumbered := map[float64]float64{}
	for class, old := range l.classes {
		renumbered[float64(old)] = float64(numbers[class])
		l.classes[class] = numbers[class]
	}
	for i, value := range l.values {
		l.values[i] = renumbered[value]
	}
}

// holdSizes reports whether all labels have, in the same two neighbouring places, what could be a width and a height.
func (l *labels) holdSizes() bool {
	isSide := func(v float64) bool { return v >= minSide && v <= math.MaxUint16 && v == math.Trunc(v) }
	length := len(l.Label(0))
	for at := range length - 1 {
		fits := true
		for i := 0; fits && i < len(l.lineNumbers); i++ {
			label := l.Label(i)
			fits = len(label) == length && isSide(label[at]) && isSide(label[at+1])
		}
		if fits {
			return true
		}
	}
	return false
}
