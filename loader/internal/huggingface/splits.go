package huggingface

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/iobound/iobound/loader/internal/format"
)

// shard is a file that has not been opened.
type shard struct {
	// split is the data set's own name for it, such as validation, or empty.
	path, split string
	// missing is set if the file should be there, and is not.
	missing error
}

// namedShard tells a file's split from its name, or else from its folder's.
func namedShard(path string) shard {
	s := shard{path: path, split: splitOfFile(filepath.Base(path), false)}
	if folder := filepath.Base(filepath.Dir(path)); s.split == "" && isSplitName(folder) {
		s.split = splitOfFolder(folder)
	}
	return s
}

// splitOfFile knows the Hub's SPLIT-00000-of-00001.parquet and the cache's NAME-SPLIT[-00000-of-00001].arrow.
// Only in a folder that the library wrote can any last word be a split.
func splitOfFile(name string, inCache bool) string {
	ending := filepath.Ext(name)
	stem := strings.TrimSuffix(name, ending)
	m := numbered.FindStringSubmatch(name)
	if m != nil {
		stem = m[1]
	}
	last := stem[strings.LastIndex(stem, "-")+1:]
	switch {
	case stem == "data" || stem == "part" || stem == "shard":
		return ""
	case m != nil && last == stem:
		return stem
	case ending == ".arrow" && last != stem && (inCache || splitWord(last) != ""):
		return last
	}
	return splitWord(stem)
}

// splitWord returns the word of a name that stands for a split, or "".
func splitWord(name string) string {
	for _, word := range strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r < 'a' || r > 'z' }) {
		if format.SplitOf(word) != "" {
			return word
		}
	}
	return ""
}

// isSplitName takes train, train2017, partial-train and split=train, but not my_test_data.
func isSplitName(folder string) bool {
	word := splitOfFolder(folder)
	return word != "" && word == splitWord(word)
}

func splitOfFolder(folder string) string {
	folder = strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(folder), "partial-"), "split=")
	folder, _, _ = strings.Cut(folder, "-part")
	return strings.TrimRight(folder, "0123456789_-")
}

func splitsOf(shards []shard) map[string][]shard {
	splits := map[string][]shard{}
	for _, s := range shards {
		name := cmp.Or(s.split, "other")
		splits[name] = append(splits[name], s)
	}
	return splits
}

// chooseSplit keeps the shards of info.Set, by default train, and sets that to the data set's own name for it.
func chooseSplit(shards []shard, info *format.Info) ([]shard, error) {
	splits := splitsOf(shards)
	wanted := cmp.Or(info.Set, "train")
	// To the datasets library, files without a split are all train.
	if wanted == "all" || wanted == "train" && len(splits["other"]) == len(shards) {
		return shards, nil
	}
	all := slices.Sorted(maps.Keys(splits))
	names := []string{wanted}
	if splits[wanted] == nil {
		names = slices.DeleteFunc(slices.Clone(all), func(name string) bool {
			return !isSplitName(wanted) || format.SplitOf(name) != format.SplitOf(wanted)
		})
	}
	switch {
	case len(names) == 0 && info.Set != "":
		return nil, fmt.Errorf("%s: %w", format.Listed(info.Paths), format.NoSuchSet(info.Set, splits))
	case len(names) == 0 && len(all) > 1:
		info.Set = "all"
		info.Warnf("No split is called train, so all are read (%s). For one, add --set.", format.Listed(all))
		return shards, nil
	case len(names) == 0:
		names = all
	case len(names) > 1:
		info.Warnf("The splits %s are read as %s. For one, give its name to --set.", format.Listed(names), wanted)
	}
	info.Set = wanted
	if len(names) == 1 {
		info.Set = names[0]
	}
	if others := splits["other"]; others != nil && !slices.Contains(names, "other") {
		info.Warnf("Files that are named after no split, such as %s, are not read. To read them too, add --set all.", others[0].path)
	}
	var chosen []shard
	for _, name := range names {
		chosen = append(chosen, splits[name]...)
	}
	return chosen, nil
}
