package format

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// SplitOf returns the split that a file's or folder's name suggests, or "".
func SplitOf(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r < 'a' || r > 'z' })
	for _, word := range words {
		switch word {
		case "train", "training":
			return "train"
		case "val", "valid", "validation":
			return "val"
		case "test", "testing":
			return "test"
		}
	}
	return ""
}

// ChoosePaths keeps the files or folders that are named after info.Set, for formats that record no
// splits themselves. Without a set it keeps all, and warns if they look like several splits.
func ChoosePaths(paths []string, info *Info) ([]string, error) {
	var chosen, names []string
	splits := map[string]bool{}
	for _, path := range paths {
		name := filepath.Base(path)
		split := SplitOf(name)
		names = append(names, name)
		splits[split] = true
		if name == info.Set || split == info.Set {
			chosen = append(chosen, path)
		}
	}
	if info.Set == "" && splits["train"] && (splits["val"] || splits["test"]) {
		info.Warnf("This looks like several splits (%s), and all are read. For one, add --set train.", Listed(names))
	}
	if info.Set == "" || info.Set == "all" {
		return paths, nil
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("%s: nothing here is named after the set %q; leave --set out, or name one of: %s",
			Listed(info.Paths), info.Set, Listed(append(names, "all")))
	}
	return chosen, nil
}

// ChooseRows keeps the rows of info.Set, by default train, for formats that record each image's split.
// setOf names the split of each of count rows, and is nil if there are none. sets counts the rows of every split.
func ChooseRows(count int, setOf func(row int) string, info *Info) (chosen []int32, sets map[string]int, err error) {
	sets = map[string]int{}
	if setOf != nil {
		for row := range count {
			sets[setOf(row)]++
		}
	}
	if info.Set == "" {
		info.Set = "all"
		if sets["train"] > 0 {
			info.Set = "train"
		}
	}
	for row := range count {
		if info.Set == "all" || setOf != nil && setOf(row) == info.Set {
			chosen = append(chosen, int32(row))
		}
	}
	if len(chosen) == 0 {
		return nil, nil, NoSuchSet(info.Set, sets)
	}
	return chosen, sets, nil
}

// NoSuchSet is the error for a set that is not among the known ones.
func NoSuchSet[T any](set string, known map[string]T) error {
	names := append(slices.Sorted(maps.Keys(known)), "all")
	return fmt.Errorf("no images are in the set %q; give --set one of: %s", set, Listed(names))
}
