package loader

import (
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/iobound/iobound/internal/human"
)

// maxAnnotationBytes is far above an image's objects.
const maxAnnotationBytes = 4 << 20

var (
	vocTasks = []string{"Main", "Segmentation", "."}
	vocSets  = []string{"train", "val", "trainval", "test"}
)

// vocYearOf returns the folder, such as VOC2007, of a set's file, or "".
func vocYearOf(setFile string) string {
	for _, up := range []string{"../..", ".."} {
		if year := filepath.Join(filepath.Dir(setFile), up); isFolder(year+"/ImageSets") && strings.HasPrefix(actualPath(filepath.Dir(setFile)), actualPath(year+"/ImageSets")) {
			return year
		}
	}
	return ""
}

// vocYears are the folders with sets at or in a devkit.
func vocYears(path string, top *listing) (years []string) {
	candidates := []string{path}
	for _, name := range top.folders() {
		if strings.HasPrefix(strings.ToUpper(name), "VOC") {
			candidates = append(candidates, filepath.Join(path, name))
		}
	}
	return slices.DeleteFunc(candidates, func(year string) bool { return len(vocSetFiles(year)) == 0 })
}

// vocSetFiles are by name. Where several tasks have a set, it is the first one's.
func vocSetFiles(year string) map[string]string {
	files := map[string]string{}
	for _, task := range slices.Backward(vocTasks) {
		folder := filepath.Join(year, "ImageSets", task) + "/"
		names := readListing(folder).others
		for i := range names.Len() {
			if set, isText := strings.CutSuffix(names.At(i), ".txt"); isText {
				files[set] = folder + names.At(i)
			}
		}
	}
	return files
}

// devkit holds the set files of each year.
type devkit struct {
	years []string
	files map[string]map[string]string
}

func newDevkit(paths []string) devkit {
	d := devkit{files: map[string]map[string]string{}}
	for _, path := range paths {
		d.years = append(d.years, vocYears(path, readListing(asFolder(path)))...)
	}
	for _, year := range d.years {
		d.files[year] = vocSetFiles(year)
	}
	return d
}

// named takes trainval for every year, or 2007_trainval for one. Only the first "_" ends a year.
func (d devkit) named(set string) (files []string) {
	set = strings.TrimPrefix(set, "voc_")
	for _, year := range d.years {
		name := set
		if prefix, rest, _ := strings.Cut(set, "_"); strings.EqualFold("VOC"+prefix, filepath.Base(actualPath(year))) {
			name = rest
		}
		if file := d.files[year][name]; file != "" {
			files = append(files, file)
		}
	}
	return files
}

func (d devkit) choose(info *Info) (files []string, err error) {
	for _, set := range []string{"train", "trainval", "all"} {
		if info.Set == "" && (set == "all" || d.named(set) != nil) {
			info.Set = set
		}
	}
	known := map[string]bool{}
	for _, year := range d.years {
		own := slices.DeleteFunc(slices.Clone(vocSets), func(set string) bool { return d.files[year][set] == "" })
		if len(own) == 0 {
			own = slices.Sorted(maps.Keys(d.files[year]))
		}
		for _, set := range own {
			known[set], files = true, append(files, d.files[year][set])
		}
	}
	if info.Set == "all" {
		return files, nil
	}
	files = nil
	for set := range strings.SplitSeq(info.Set, "+") {
		if d.named(set) == nil {
			return nil, fmt.Errorf("%s: %w, or a year's own, such as 2007_trainval", listed(d.years), noSuchSet(set, known))
		}
		files = append(files, d.named(set)...)
	}
	return files, nil
}

// openVOC takes devkits, or the files of sets.
func (o *opener) openVOC(paths []string) (_ format, err error) {
	folders := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !isFolder(path) })
	d := newDevkit(folders)
	var setFiles []string
	if len(folders) == len(paths) {
		setFiles, err = d.choose(o.info)
	} else if setFiles, err = chooseSplit(paths, o.info); len(folders) > 0 {
		err = fmt.Errorf("%s: a devkit and a set's file cannot be read as one data set; give one at a time", listed(paths))
	}
	if err != nil {
		return nil, err
	}
	all, err := o.readVOCSets(setFiles)
	if err != nil {
		return nil, err
	}
	files := o.openIndexes(all)
	files.describe = func(ctx context.Context, c *Contents) error {
		c.Sets = d.count(&opener{ctx: ctx, budget: o.budget, info: &Info{}})
		return countObjects(ctx, all, c)
	}
	o.info.Kind, o.info.Layout, o.info.Recipe = kindVOC, several("Pascal VOC sets", len(all)), "detect"
	return files, nil
}

func (o *opener) readVOCSets(setFiles []string) (all indexes, err error) {
	seen := map[[2]string]bool{}
	for _, path := range setFiles {
		// Devkits come with empty sets.
		if sizeOf(path) == 0 && len(setFiles) > 1 {
			continue
		}
		list, err := o.readList(path, "")
		if err != nil {
			return nil, err
		}
		year := vocYearOf(path)
		x := &index{file: path, names: &list.Names, search: search{near: []string{year}, below: []string{"JPEGImages", filepath.Base(actualPath(year)) + "/JPEGImages"}}}
		for place := range list.Names.Len() {
			// trainval repeats train and val.
			if id := [2]string{year, list.Names.At(place)}; !seen[id] || o.info.Set != "all" {
				seen[id], x.chosen = true, append(x.chosen, int32(place))
			}
		}
		if x.chosen != nil {
			all = append(all, x)
		}
	}
	if all == nil {
		return nil, fmt.Errorf("%s: these sets are empty; choose another with --set", listed(setFiles))
	}
	return all, nil
}

func (d devkit) count(o *opener) map[string]int {
	counts := map[string]int{}
	for _, set := range vocSets {
		for _, path := range d.named(set) {
			if list, err := o.readList(path, ""); err == nil {
				counts[set] += list.Names.Len()
			}
		}
	}
	return counts
}

// countObjects reads the annotations that there are. Test sets come without any.
func countObjects(ctx context.Context, all indexes, c *Contents) error {
	years := map[*index]string{}
	for _, x := range all {
		years[x] = vocYearOf(x.file)
	}
	var mu sync.Mutex
	var unreadable []string
	names := map[string]bool{}
	err := inParallel(ctx, all.units(), func(i int) {
		x, unit := all.find(i)
		path := filepath.Join(years[x], "Annotations", x.name(unit)+".xml")
		if !exists(path) {
			return
		}
		var annotation struct {
			Objects []string `xml:"object>name"`
		}
		err := parseFile(ctx, path, func(file *io.SectionReader) error {
			decoder := xml.NewDecoder(io.LimitReader(file, maxAnnotationBytes))
			// Names are only told apart, so their encoding does not matter.
			decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
			return decoder.Decode(&annotation)
		})
		mu.Lock()
		defer mu.Unlock()
		if c.Boxes += len(annotation.Objects); err != nil {
			unreadable = append(unreadable, err.Error())
		}
		for _, name := range annotation.Objects {
			names[strings.TrimSpace(name)] = true
		}
	})
	if c.Classes = len(names); unreadable != nil {
		c.Warnings = append(c.Warnings, fmt.Sprintf("Could not read %s, such as %s.", human.Count(len(unreadable), "annotation"), slices.Min(unreadable)))
	}
	return err
}
