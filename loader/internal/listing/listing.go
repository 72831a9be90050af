// Package listing sorts a folder's entries into images, other files and subfolders.
package listing

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/loader/internal/nametable"
	"github.com/iobound/iobound/loader/internal/store"
)

// Folder is one folder's entries, each kind sorted by name.
type Folder struct {
	Images, Others nametable.Table
	// Children are folders, and Links are symbolic links to folders.
	Children, Links []string
	// Clutter counts what systems and tools leave behind, such as .DS_Store.
	Clutter int
	// Err says why the folder could not be listed to its end.
	Err error
}

// Read lists a folder, whose path is empty or ends in a slash.
func Read(ctx context.Context, s store.Store, path string) *Folder {
	f := &Folder{}
	f.Err = s.List(ctx, path, func(name string, mode fs.FileMode) {
		switch {
		case codec.IsClutter(name):
			f.Clutter++
		case mode.IsDir():
			f.Children = append(f.Children, name)
		case codec.HasEnding(name):
			// A link named as an image is taken on trust: if it is broken, reading it will say so.
			f.Images.Add(name)
		case mode&fs.ModeSymlink != 0 && store.IsFolder(ctx, s, path+name):
			f.Links = append(f.Links, name)
		default:
			f.Others.Add(name)
		}
	})
	f.Images = f.Images.Sorted()
	f.Others = f.Others.Sorted()
	slices.Sort(f.Children)
	slices.Sort(f.Links)
	return f
}

// Subfolders are the children and the links.
func (f *Folder) Subfolders() []string { return slices.Concat(f.Children, f.Links) }

// IsArchive reports whether a name has the ending of a tar archive, plain or compressed.
func IsArchive(name string) bool {
	name = strings.ToLower(name)
	endings := []string{".tar", ".tar.gz", ".tgz", ".tar.zst", ".tar.zstd", ".tzst"}
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}
