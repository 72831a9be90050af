package huggingface

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/iobound/iobound/loader/internal/store"
)

// finder locates the images of rows that have only a path. Its zero value takes paths as they are.
type finder struct {
	// A path loses its prefix, which is a folder on the machine that wrote it, and is then below root.
	root, prefix string
	// err is set if the images were not found.
	err error
}

func (f finder) locate(name string) string {
	name = strings.ReplaceAll(name, `\`, "/")
	rest, ok := strings.CutPrefix(name, f.prefix)
	if f.root == "" || !ok || f.prefix == "" && filepath.IsAbs(name) {
		return name
	}
	return store.AsFolder(f.root) + rest
}

// findImages tries some paths as they are and then without more and more of their folders: below root
// if that is given, and otherwise around the shard.
func findImages(ctx context.Context, s store.Store, shard, root string, names []string) finder {
	const parents, tried = 3, 4
	names = names[:min(len(names), tried)]
	roots := []string{root}
	if root == "" {
		roots = append(foldersAbove(shard, parents), "")
	}
	first := strings.ReplaceAll(names[0], `\`, "/")
	for cut := range len(first) {
		if cut > 0 && first[cut-1] != '/' {
			continue
		}
		for _, r := range roots {
			f := finder{root: r, prefix: first[:cut]}
			if cut == 0 && filepath.IsAbs(first) {
				f.root = ""
			}
			if f.root == "" && (root != "" || cut > 0) {
				continue
			}
			if slices.ContainsFunc(names, func(name string) bool { return store.Exists(ctx, s, f.locate(name)) }) {
				return f
			}
		}
	}
	if strings.Contains(first, "://") {
		return finder{err: fmt.Errorf("%s: its rows hold addresses such as %q, and no images; save_to_disk writes a copy with the images in it", shard, names[0])}
	}
	return finder{err: fmt.Errorf("%s: its rows hold paths such as %q, and those images were not found; give their folder with --root", shard, names[0])}
}

// foldersAbove returns a file's own folder first. It keeps the start of an address as it is.
func foldersAbove(path string, count int) (folders []string) {
	for range count {
		at := strings.LastIndex(path, "/")
		name := path[at+1:]
		switch {
		case at == 0 || at > 0 && path[at-1] == '/':
			return folders
		case name == "." || name == "..":
			path = strings.TrimPrefix(path+"/..", "./")
		case at < 0:
			path = "."
		default:
			path = path[:at]
		}
		folders = append(folders, path)
	}
	return folders
}
