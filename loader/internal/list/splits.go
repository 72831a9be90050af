package list

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/iobound/iobound/loader/internal/format"
)

// splits chooses the lists and rows of a set, and counts the samples of every split.
type splits struct {
	counts map[string]int
	// countsImages is set if the rows of an image are one sample.
	countsImages bool
}

// chooseLists keeps the lists of the set, unless they have a column for it. splitOf is as in Open.
func (s *splits) chooseLists(lists []listFile, splitOf func(path string) string, info *format.Info) ([]listFile, error) {
	if lists[0].Splits != nil {
		return lists, nil
	}
	var paths []string
	for _, l := range lists {
		paths = append(paths, l.path)
	}
	if splitOf != nil && !slices.ContainsFunc(paths, func(path string) bool { return splitOf(path) == "" }) {
		return s.chooseRecorded(lists, splitOf, info)
	}
	chosen, err := format.ChoosePaths(paths, info)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(lists, func(l listFile) bool { return !slices.Contains(chosen, l.path) }), nil
}

func (s *splits) chooseRecorded(lists []listFile, splitOf func(path string) string, info *format.Info) ([]listFile, error) {
	info.Set = setName(info.Set, "")
	rows, _, err := format.ChooseRows(len(lists), func(i int) string { return splitOf(lists[i].path) }, info)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", format.Listed(info.Paths), err)
	}
	for _, l := range lists {
		for range l.Rows(s.samples(l)) {
			s.counts[splitOf(l.path)]++
		}
	}
	var chosen []listFile
	for _, i := range rows {
		chosen = append(chosen, lists[i])
	}
	return chosen, nil
}

// samples returns the rows that stand for a sample each, or nil for all.
func (s *splits) samples(l listFile) []int32 {
	if s.countsImages {
		return l.Images(nil)
	}
	return nil
}

// chooseRows returns the rows of the set, or nil without a column for it.
func (s *splits) chooseRows(l listFile, info *format.Info) ([]int32, error) {
	if l.Splits == nil {
		return nil, nil
	}
	names := map[string]string{}
	setOf := func(row int) string {
		stored := l.Splits[row]
		name, known := names[stored]
		if !known {
			name = setName(stored, info.Set)
			names[stored] = name
		}
		return name
	}
	chosen, _, err := format.ChooseRows(len(l.Splits), setOf, info)
	for row := range l.Rows(s.samples(l)) {
		s.counts[setOf(row)]++
	}
	return chosen, err
}

// setName turns "Training" and "valid" into train and val, unless the user asked for them as they are.
func setName(stored, wanted string) string {
	if stored == wanted || strings.ContainsAny(stored, "_- ") {
		return stored
	}
	return cmp.Or(format.SplitOf(stored), stored)
}
