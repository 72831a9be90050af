package index

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/imagefiles"
)

// maskFolders are tried for further images whose names have no folder.
var maskFolders = []string{"masks", "labels", "annotations"}

// addOthers gives the source the further images that are found, and warns of the rest.
func (c Chain) addOthers(ctx context.Context, r *format.Request, source *imagefiles.Source) {
	var first *Index
	for _, x := range c {
		if x.Others == nil || x.Others.Len() == 0 {
			continue
		}
		if !x.relocateOthers(ctx, r) {
			r.Info.Warnf("%s: only the first image of each sample is read, since the others were not found, such as %s.", x.File, x.Others.Paths().At(0))
			x.Others = nil
		} else if first == nil {
			first = x
		}
	}
	if first == nil {
		return
	}
	source.SetOthers(r, c.others)
	if source.Others != nil {
		r.Info.Understand(fmt.Sprintf("An image and those that belong to it, such as %s, are one sample. %s", first.Others.Paths().At(0), format.CountFilesHint))
	}
}

// relocateOthers looks under the root, and then without it, since a root may hold the first images alone.
func (x *Index) relocateOthers(ctx context.Context, r *format.Request) bool {
	others := &Index{File: x.File, Names: x.Others.Paths(), Search: x.Search}
	others.Search.Below = slices.Concat(maskFolders, x.Search.Below)
	for _, root := range slices.Compact([]string{r.Options.Root, ""}) {
		var err error
		x.othersRelocation, err = findImages(ctx, r.Store, others, root)
		if err == nil && !x.mistakesImageForMask() {
			return true
		}
	}
	return false
}

// mistakesImageForMask reports whether masks/1.png was found as images/1.png.
func (x *Index) mistakesImageForMask() bool {
	image := filepath.Clean(x.relocation.path(x.Name(0)))
	return slices.ContainsFunc(x.others(0), func(other imagefiles.Other) bool { return other.IsMask && filepath.Clean(other.Path) == image })
}

func (x *Index) others(i int) []imagefiles.Other {
	if x.Others == nil {
		return nil
	}
	others := x.Others.At(x.row(i))
	for at, other := range others {
		others[at].Path = x.othersRelocation.path(other.Path)
	}
	return others
}

func (c Chain) others(unit int) []imagefiles.Other {
	x, i := c.Find(unit)
	return x.others(i)
}
