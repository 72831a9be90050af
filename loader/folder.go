package loader

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/nametable"
)

// strayImages beside tar shards are taken for previews and reports, if the shards are far larger.
const strayImages = 4

// imageFolder is a folder that directly holds images. As in MXNet's im2rec, each is a class,
// and they are numbered in the order of a sorted walk.
type imageFolder struct {
	// path is how to open it and relative how it is named in the data set; each is empty or ends in a slash.
	path, relative string
	names          *nametable.Table
	first          int // the number of images in the folders before it
}

type folders []imageFolder

// leftovers are what a walk met beside images.
type leftovers struct {
	others, clutter      int
	example              string
	archives, unreadable []string
}

func (o *opener) openFolders(paths []string) (format, error) {
	var all folders
	var left leftovers
	for _, path := range paths {
		found, err := o.listRoot(path)
		if err != nil {
			return nil, err
		}
		for _, v := range found {
			if left.add(v); v.images.Len() > 0 {
				all = append(all, imageFolder{v.path, v.relative, &v.images, o.info.Images})
				o.info.Images += v.images.Len()
			}
		}
	}
	files := &imageFiles{fileCatalogue: all, limits: o.budget.Limits, facts: Contents{Skipped: left.others + left.clutter}}
	if len(all) > 0 {
		o.info.Bytes = files.measure(o.ctx, sizeSample)
	}
	if left.archives != nil && o.info.Images <= strayImages && totalBytes(o.ctx, left.archives) > 2*o.info.Bytes {
		return o.openShardsAmong(left.archives)
	}
	if len(all) == 0 {
		return nil, left.noImagesError(paths)
	}
	left.warn(o.info)
	o.info.Layout = "image files in " + human.Count(len(all), "folder")
	return files, nil
}

func (o *opener) openShardsAmong(archives []string) (format, error) {
	if o.info.Images > 0 {
		o.info.warn("The tar shards are read, and not the %s beside them.", human.Count(o.info.Images, "image file"))
	}
	o.info.Kind = kindTar
	return o.openTar(archives)
}

func (v visited) archives() (paths []string) {
	for i := range v.others.Len() {
		if isArchive(v.others.At(i)) {
			paths = append(paths, v.path+v.others.At(i))
		}
	}
	return paths
}

func (l *leftovers) add(v visited) {
	if l.others == 0 && v.others.Len() > 0 {
		l.example = v.path + v.others.At(0)
	}
	l.others, l.clutter = l.others+v.others.Len(), l.clutter+v.clutter
	l.archives = append(l.archives, v.archives()...)
	if v.err != nil {
		l.unreadable = append(l.unreadable, v.err.Error())
	}
}

func (l *leftovers) warn(info *Info) {
	if l.others > 0 {
		info.warn("Skipped %s without an image's ending, such as %s.", human.Count(l.others, "file"), l.example)
	}
	if l.archives != nil {
		info.warn("Only the image files are read. For the %s among them, give their names, such as %s.", human.Count(len(l.archives), "tar archive"), l.archives[0])
	}
	if l.unreadable != nil {
		info.warn("Skipped what could not be listed: %s.", listed(l.unreadable))
	}
}

func (l *leftovers) noImagesError(paths []string) error {
	hint := "give a folder of images, or the file that training reads"
	if l.unreadable != nil {
		hint = l.unreadable[0]
	} else if l.others > 0 {
		hint = fmt.Sprintf("if the data set is a file in it, such as %s, give that file", l.example)
	}
	return fmt.Errorf("%s: no images here or below (no file has the ending of a %s); %s", listed(paths), codec.Names, hint)
}

// listRoot lists one typed path, a folder or a single image, and keeps the chosen split.
func (o *opener) listRoot(path string) ([]visited, error) {
	if !isFolder(path) {
		folder, name := filepath.Split(path)
		single := visited{place{path: folder}, &listing{}}
		single.images.Add(name)
		return []visited{single}, nil
	}
	found, loop, err := listTree(o.ctx, path, o.listed[asFolder(path)])
	if err != nil {
		return nil, err
	} else if loop != "" {
		o.info.warn("The link %s leads in a circle, so each folder is counted once. Your own loader may never finish listing; remove the link.", loop)
	}
	return o.keepSplit(found)
}

// keepSplit goes by the names of the top folders, and of the tar shards at the top.
func (o *opener) keepSplit(found []visited) ([]visited, error) {
	top := func(v visited) string { return cmp.Or(strings.Split(v.relative, "/")[0], ".") }
	var tops []string
	for _, v := range found {
		if v.images.Len() > 0 || v.relative != "" && v.archives() != nil {
			tops = append(tops, top(v))
		}
		if v.relative == "" && v.images.Len() <= strayImages {
			tops = append(tops, v.archives()...)
		}
	}
	if tops == nil {
		return found, nil
	}
	chosen, err := chooseSplit(slices.Compact(tops), o.info)
	if err != nil || o.info.Set == "" || o.info.Set == "all" {
		return found, err
	}
	found = slices.DeleteFunc(found, func(v visited) bool { return !slices.Contains(chosen, top(v)) })
	if shards := slices.DeleteFunc(chosen, func(name string) bool { return !isArchive(name) }); len(shards) > 0 {
		atTop := visited{listing: &listing{}}
		for _, path := range shards {
			atTop.others.Add(path)
		}
		found = append(found, atTop)
	}
	return found, nil
}

func (f folders) units() int { return f[len(f)-1].first + f[len(f)-1].names.Len() }

func (f folders) find(i int) (class int, name string) {
	class = sort.Search(len(f), func(k int) bool { return f[k].first > i }) - 1
	return class, f[class].names.At(i - f[class].first)
}

func (f folders) path(i int) string {
	class, name := f.find(i)
	return f[class].path + name
}

func (f folders) otherPaths(int) []string { return nil }

func (f folders) storedName(i int) string {
	class, name := f.find(i)
	return f[class].relative + name
}

func (f folders) appendLabel(label []float64, i int) []float64 {
	class, _ := f.find(i)
	return append(label, float64(class))
}
