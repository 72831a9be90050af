package loader

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/imagelist"
)

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

func (o *opener) readList(path, column string) (list *imagelist.List, err error) {
	err = parseFile(o.ctx, path, func(file *io.SectionReader) (err error) {
		// A list takes about its own size in memory, so one past the limit need not be read.
		if err = o.budget.Inflated(file.Size()); err == nil {
			list, err = imagelist.Read(file, column, o.budget)
		}
		return err
	})
	for i := 0; err == nil && i < len(list.Warnings); i++ {
		o.info.warn("%s: %s", path, list.Warnings[i])
	}
	return list, err
}

func (o *opener) openLists(paths []string) (format, error) {
	lists, err := o.readLists(paths)
	if err != nil {
		return nil, err
	}
	var all indexes
	sets := map[string]int{}
	for _, l := range lists {
		if err := l.choose(sets, o.info); err != nil {
			return nil, fmt.Errorf("%s: %w", l.file, err)
		}
		all = append(all, &l.index)
	}
	files, first := o.openIndexes(all), lists[0]
	switch rec := strings.TrimSuffix(first.file, filepath.Ext(first.file)) + ".rec"; {
	case files.lost != nil && !first.list.Sure:
		return nil, fmt.Errorf("%s: %s; give one of those, or a folder of images. Read as a list: %w", first.file, notADataSet, files.lost)
	case files.lost != nil && exists(rec):
		files.lost = fmt.Errorf("%w. To measure the packed images instead, give the .rec: %s", files.lost, rec)
	}
	style := first.list.Style
	if filepath.Base(actualPath(filepath.Dir(first.file))) == "imglists" && style != imagelist.Boxes {
		style = imagelist.MTCNN
	}
	if style == imagelist.MTCNN || style == imagelist.Boxes {
		o.info.Recipe, files.classOnly = "none", true
	}
	o.info.Layout, files.facts.Sets = several(style, len(lists)), sets
	return files, nil
}

// several says of how many files a layout is, unless that is one.
func several(layout string, files int) string {
	if files > 1 {
		return layout + " in " + human.Count(files, "file")
	}
	return layout
}

type listIndex struct {
	index
	list *imagelist.List
}

// readLists keeps the lists that are named after the typed set, unless they have a column for it.
func (o *opener) readLists(paths []string) (lists []*listIndex, err error) {
	for _, path := range paths {
		list, err := o.readList(path, o.Column)
		if err != nil {
			return nil, err
		}
		split := cmp.Or(splitOf(filepath.Base(path)), "train")
		below := []string{"images", stem(path), split, "images/" + split, "JPEGImages", "WIDER_" + split + "/images"}
		label := func(label []float64, place int) []float64 { return append(label, list.Label(place)...) }
		lists = append(lists, &listIndex{index{file: path, names: &list.Names, label: label, search: search{near: around(path, 2), below: below}}, list})
	}
	if lists[0].list.Splits != nil {
		return lists, nil
	}
	chosen, err := chooseSplit(paths, o.info)
	return slices.DeleteFunc(lists, func(l *listIndex) bool { return !slices.Contains(chosen, l.file) }), err
}

func (l *listIndex) choose(sets map[string]int, info *Info) (err error) {
	splits := l.list.Splits
	if splits == nil {
		return nil
	}
	names := map[string]string{}
	setOf := func(place int) string {
		stored := splits[place]
		if _, known := names[stored]; !known {
			// "Training" and "valid" are train and val, unless they were typed as they are.
			if names[stored] = stored; stored != info.Set && !strings.ContainsAny(stored, "_- ") {
				names[stored] = cmp.Or(splitOf(stored), stored)
			}
		}
		return names[stored]
	}
	var own map[string]int
	l.chosen, own, err = chooseSet(len(splits), setOf, info)
	for name, count := range own {
		sets[name] += count
	}
	return err
}
