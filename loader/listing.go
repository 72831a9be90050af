package loader

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/loader/internal/nametable"
)

func isArchive(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{".tar", ".tar.gz", ".tgz", ".tar.zst", ".tar.zstd", ".tzst"}, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// listing is one folder's entries, sorted.
type listing struct {
	images, others nametable.Table
	// children are folders, and links are symbolic links to folders.
	children, links []string
	clutter         int
	err             error
}

func (l *listing) folders() []string { return slices.Concat(l.children, l.links) }

// readListing takes a path that is empty or ends in a slash.
func readListing(path string) *listing {
	l := &listing{}
	folder, err := os.Open(path + ".")
	if l.err = err; err != nil {
		return l
	}
	defer folder.Close()
	for err == nil {
		var entries []fs.DirEntry
		entries, err = folder.ReadDir(1024)
		for _, entry := range entries {
			l.add(path, entry.Name(), entry.Type())
		}
	}
	if !errors.Is(err, io.EOF) {
		l.err = err
	}
	l.images, l.others = l.images.Sorted(), l.others.Sorted()
	slices.Sort(l.children)
	slices.Sort(l.links)
	return l
}

func (l *listing) add(folder, name string, mode fs.FileMode) {
	switch {
	case codec.IsClutter(name):
		l.clutter++
	case mode.IsDir():
		l.children = append(l.children, name)
	case codec.HasEnding(name):
		// A link named as an image is taken on trust: if it is broken, reading it will say so.
		l.images.Add(name)
	case mode&fs.ModeSymlink != 0 && isFolder(folder+name):
		l.links = append(l.links, name)
	default:
		l.others.Add(name)
	}
}

func isFolder(path string) bool {
	stat, err := os.Stat(path)
	return err == nil && stat.IsDir()
}
