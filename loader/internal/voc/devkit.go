package voc

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/listing"
	"github.com/iobound/iobound/loader/internal/store"
)

var (
	// tasks are the folders below ImageSets. Where several have a set of the same name, the first one's counts.
	tasks        = []string{"Main", "Segmentation", "."}
	standardSets = []string{"train", "val", "trainval", "test"}
)

// Devkit is the years of one or more devkits. It is empty if the folders hold none.
type Devkit []year

// year is a folder such as VOC2007.
type year struct {
	// name is the folder's own, also if path is a link or ".".
	path, name string
	// sets has the file of each set.
	sets map[string]string
}

// ReadDevkit finds the years at or in the folders.
func ReadDevkit(ctx context.Context, s store.Store, folders ...string) Devkit {
	var d Devkit
	for _, folder := range folders {
		top := listing.Read(ctx, s, store.AsFolder(folder))
		d = append(d, findYears(ctx, s, folder, top)...)
	}
	return d
}

func findYears(ctx context.Context, s store.Store, folder string, top *listing.Folder) []year {
	paths := []string{folder}
	for _, name := range top.Subfolders() {
		if strings.HasPrefix(strings.ToUpper(name), "VOC") {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	var years []year
	for _, path := range paths {
		sets := findSets(ctx, s, path)
		if len(sets) > 0 {
			years = append(years, year{path: path, name: filepath.Base(s.Resolve(ctx, path)), sets: sets})
		}
	}
	return years
}

func findSets(ctx context.Context, s store.Store, yearPath string) map[string]string {
	sets := map[string]string{}
	for _, task := range slices.Backward(tasks) {
		folder := filepath.Join(yearPath, "ImageSets", task) + "/"
		names := listing.Read(ctx, s, folder).Others
		for i := range names.Len() {
			if set, isText := strings.CutSuffix(names.At(i), ".txt"); isText {
				sets[set] = folder + names.At(i)
			}
		}
	}
	return sets
}

// yearOf returns the year's folder that a set's file lies in, or "".
func yearOf(ctx context.Context, s store.Store, setFile string) string {
	folder := filepath.Dir(setFile)
	resolve := func(path string) string { return store.AsFolder(s.Resolve(ctx, path)) }
	for _, up := range []string{"../..", ".."} {
		path := filepath.Join(folder, up)
		imageSets := path + "/ImageSets"
		if store.IsFolder(ctx, s, imageSets) && strings.HasPrefix(resolve(folder), resolve(imageSets)) {
			return path
		}
	}
	return ""
}

// SetFiles takes trainval for every year, or 2007_trainval for one. Only the first "_" ends a year.
func (d Devkit) SetFiles(set string) []string {
	set = strings.TrimPrefix(set, "voc_")
	prefix, rest, _ := strings.Cut(set, "_")
	var files []string
	for _, y := range d {
		file := y.sets[set]
		if strings.EqualFold("VOC"+prefix, y.name) {
			file = y.sets[rest]
		}
		if file != "" {
			files = append(files, file)
		}
	}
	return files
}

// choose returns the files of info.Set, which may join several sets with "+". It fills in the default.
func (d Devkit) choose(info *format.Info) ([]string, error) {
	if info.Set == "" {
		info.Set = d.defaultSet()
	}
	all, known := d.mainSets()
	if info.Set == "all" {
		return all, nil
	}
	var files []string
	for set := range strings.SplitSeq(info.Set, "+") {
		named := d.SetFiles(set)
		if named == nil {
			return nil, fmt.Errorf("%s: %w, or a year's own, such as 2007_trainval", format.Listed(d.paths()), format.NoSuchSet(set, known))
		}
		files = append(files, named...)
	}
	return files, nil
}

func (d Devkit) defaultSet() string {
	for _, set := range []string{"train", "trainval"} {
		if d.SetFiles(set) != nil {
			return set
		}
	}
	return "all"
}

// mainSets returns each year's standard sets or, if it has none of those, all of its sets.
func (d Devkit) mainSets() (files []string, names map[string]bool) {
	names = map[string]bool{}
	for _, y := range d {
		own := slices.DeleteFunc(slices.Clone(standardSets), func(set string) bool { return y.sets[set] == "" })
		if len(own) == 0 {
			own = slices.Sorted(maps.Keys(y.sets))
		}
		for _, set := range own {
			names[set] = true
			files = append(files, y.sets[set])
		}
	}
	return files, names
}

func (d Devkit) paths() []string {
	var paths []string
	for _, y := range d {
		paths = append(paths, y.path)
	}
	return paths
}
