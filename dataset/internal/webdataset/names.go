package webdataset

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// placeholder is where a pattern takes a shard's number.
var placeholder = regexp.MustCompile(`%(?:0(\d))?d`)

// Names are those of the shards of one output.
type Names struct {
	folder string
	// A shard's name is prefix, its number with at least so many digits, and suffix. Without digits there is one, named prefix.
	prefix, suffix string
	digits         int
}

// ParseNames takes train.tar, a pattern such as train-%06d.tar, or a folder.
// With several, train.tar stands for train-000000.tar and so on.
func ParseNames(path string, several bool) (Names, error) {
	const usualDigits = 6
	folder, name := filepath.Split(path)
	folder = filepath.Clean(folder)
	stem, isTar := strings.CutSuffix(name, ".tar")
	found := placeholder.FindAllStringSubmatchIndex(name, -1)
	switch {
	case placeholder.MatchString(folder) || len(found) > 1 || found != nil && !isTar || strings.Contains(placeholder.ReplaceAllString(name, ""), "%"):
		return Names{}, fmt.Errorf("%s is no pattern for shards; give one such as train-%%06d.tar", path)
	case strings.Contains(name, "{") && strings.Contains(name, ".."):
		return Names{}, fmt.Errorf("%s has a range, but the number of shards is not known beforehand; give a pattern such as train-%%06d.tar", path)
	case !isTar && slices.Contains([]string{".gz", ".tgz", ".zst", ".xz", ".bz2", ".zip", ".rec"}, filepath.Ext(name)):
		return Names{}, fmt.Errorf("%s is no name for plain tar shards; give one that ends in .tar", path)
	case !isTar:
		return Names{folder: filepath.Clean(path), prefix: "shard-", suffix: ".tar", digits: usualDigits}, nil
	case found != nil:
		digits := 1
		if at := found[0][2]; at >= 0 {
			digits = max(1, int(name[at]-'0'))
		}
		return Names{folder: folder, prefix: name[:found[0][0]], suffix: name[found[0][1]:], digits: digits}, nil
	case several:
		return Names{folder: folder, prefix: stem + "-", suffix: ".tar", digits: usualDigits}, nil
	}
	return Names{folder: folder, prefix: name}, nil
}

func (n Names) numbered() bool { return n.digits > 0 }

func (n Names) name(shard int) string {
	if !n.numbered() {
		return n.prefix
	}
	return fmt.Sprintf("%s%0*d%s", n.prefix, n.digits, shard, n.suffix)
}

func (n Names) path(shard int) string { return filepath.Join(n.folder, n.name(shard)) }

// Existing returns the files that have a shard's name, in the order of their numbers. That
// includes numbers which the new output may not reach, since a glob would mix those shards in.
func (n Names) Existing() []string {
	entries, _ := os.ReadDir(n.folder) // writing reports a folder that cannot be used
	numbers := []int{0}
	for _, entry := range entries {
		number, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(entry.Name(), n.prefix), n.suffix))
		if err == nil && number > 0 && n.numbered() && n.name(number) == entry.Name() {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	var paths []string
	for _, number := range numbers {
		if _, err := os.Lstat(n.path(number)); err == nil {
			paths = append(paths, n.path(number))
		}
	}
	return paths
}

// Check returns an error if a shard's name is taken by something that may not be replaced.
func (n Names) Check(replace bool) error {
	for _, path := range n.Existing() {
		if stat, err := os.Lstat(path); err == nil && stat.IsDir() {
			return fmt.Errorf("%s exists, and even --force does not replace a folder; remove it, or give another name", path)
		}
		if !replace {
			return fmt.Errorf("%s exists; give another name, or --force to replace it", path)
		}
	}
	return nil
}
