package feed

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/internal/human"
)

// imageFolderEndings are those that torchvision's ImageFolder takes.
var imageFolderEndings = []string{".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp"}

// imageFolder is the images that lie directly in one folder.
type imageFolder struct {
	// path is as it is stored. meaning is that without the folders which iobound takes for splits.
	path, meaning string
	// class is empty for the top folder.
	class string
	// usual are the units whose endings ImageFolder takes, and all has the others too.
	usual, all []int
}

// indexFolders numbers and orders the images as ImageFolder does. To that, unlike to im2rec, a subfolder is a part of its class.
func (l *labelled) indexFolders() error {
	folders := l.listFolders()
	if err := l.nameClasses(folders); err != nil {
		return err
	}
	slices.SortStableFunc(folders, func(a, b *imageFolder) int {
		return cmp.Or(strings.Compare(a.class, b.class), strings.Compare(a.path, b.path))
	})
	anyUsual := slices.ContainsFunc(folders, func(f *imageFolder) bool { return f.class != "" && f.usual != nil })
	kept := &files{}
	for _, f := range folders {
		label, isClass := slices.BinarySearch(l.classes, f.class)
		if !isClass {
			continue
		}
		if anyUsual {
			f.all = f.usual
		}
		for _, unit := range f.all {
			kept.add(unit, int64(label))
		}
	}
	if left := l.Units() - kept.samples(); left > 0 {
		l.warn("As by ImageFolder, %s in no class's folder, or with an ending such as .gif, will not be read.", human.Count(left, "image"))
	}
	l.order = kept
	return nil
}

func (l *labelled) listFolders() (folders []*imageFolder) {
	names, unit := l.Info().ClassNames, 0
	for sample := range l.Labels() {
		folder, name := path.Split(sample.StoredName())
		folder = strings.TrimSuffix(folder, "/")
		if folders == nil || folders[len(folders)-1].path != folder {
			folders = append(folders, &imageFolder{path: folder})
		}
		f := folders[len(folders)-1]
		if len(sample.Label) > 0 {
			f.meaning = names[int(sample.Label[0])]
		}
		f.all = append(f.all, unit)
		if slices.Contains(imageFolderEndings, strings.ToLower(path.Ext(name))) {
			f.usual = append(f.usual, unit)
		}
		unit++
	}
	return folders
}

// nameClasses gives each folder its class, and lists those in the order of their labels.
func (l *labelled) nameClasses(folders []*imageFolder) error {
	info := l.Info()
	root := info.Paths[0]
	above := root
	if info.Set != "" || !isFolder(root) {
		above = filepath.Join(root, dropSharedTop(folders))
	}
	l.classes = nil
	for _, f := range folders {
		f.class = top(f.path)
		if f.class != "" {
			l.classes = append(l.classes, f.class)
		}
	}
	slices.Sort(l.classes)
	l.classes = slices.Compact(l.classes)
	isClass := func(f *imageFolder) bool {
		return f.class != "" && slices.Contains(strings.Split(f.meaning, "/"), f.class)
	}
	switch {
	case l.classes == nil:
		return fmt.Errorf("%s has no folder for each class; %s", root, onlyClasses)
	case !slices.ContainsFunc(folders, isClass):
		return fmt.Errorf("the folders in %s are splits, not classes; choose one, as with split=%q", root, likeliestSplit(l.classes))
	case len(l.classes) == 1:
		l.warn("%s has just the class %s, so every label is the same. Did you mean the folder below it?", root, l.classes[0])
	}
	if isFolder(above) {
		return l.addEmptyClasses(above)
	}
	return nil
}

// addEmptyClasses keeps the labels of a validation set that lacks some classes in step with those of training.
func (l *labelled) addEmptyClasses(root string) error {
	entries, err := os.ReadDir(root)
	for _, entry := range entries {
		name := entry.Name()
		at, known := slices.BinarySearch(l.classes, name)
		if !known && !codec.IsClutter(name) && isFolder(filepath.Join(root, name)) {
			l.classes = slices.Insert(l.classes, at, name)
			l.warn("The class %s has no images. It keeps its label.", name)
		}
	}
	return err
}

// dropSharedTop looks through the folders that hold all classes, such as a chosen split or the top folder of an archive, and returns their path.
func dropSharedTop(folders []*imageFolder) (dropped string) {
	for {
		deep := slices.IndexFunc(folders, func(f *imageFolder) bool { return strings.Contains(f.path, "/") })
		if deep < 0 {
			return dropped
		}
		shared := top(folders[deep].path)
		if slices.ContainsFunc(folders, func(f *imageFolder) bool { return f.path != "" && top(f.path) != shared }) {
			return dropped
		}
		for _, f := range folders {
			_, f.path, _ = strings.Cut(f.path, "/")
		}
		dropped = path.Join(dropped, shared)
	}
}

func likeliestSplit(names []string) string {
	return names[max(0, slices.IndexFunc(names, func(name string) bool { return strings.Contains(strings.ToLower(name), "train") }))]
}

func top(path string) string {
	name, _, _ := strings.Cut(path, "/")
	return name
}

func isFolder(path string) bool {
	stat, err := os.Stat(path)
	return err == nil && stat.IsDir()
}
