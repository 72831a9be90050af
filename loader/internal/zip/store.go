package zip

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/store"
)

// mount is a store.Store that shows a tree as a folder at the path root. Other paths go to the store below.
type mount struct {
	store.Store
	tree   *tree
	root   string
	limits limit.Limits
}

// inside returns a path's name in the tree.
func (m *mount) inside(path string) (name string, ok bool) {
	name, ok = strings.CutPrefix(filepath.Clean(path), filepath.Clean(m.root))
	if !ok || name == "" {
		return "", ok
	}
	return strings.CutPrefix(name, "/")
}

// pathOf is the reverse of inside.
func (m *mount) pathOf(name string) string { return strings.TrimSuffix(m.root+"/"+name, "/") }

// memberAt returns nil where no member is.
func (m *mount) memberAt(path string) *member {
	name, ok := m.inside(path)
	if !ok {
		return nil
	}
	return m.tree.files[name]
}

func notFound(op, path string) error { return &fs.PathError{Op: op, Path: path, Err: fs.ErrNotExist} }

func (m *mount) Stat(ctx context.Context, path string) (store.Entry, error) {
	name, ok := m.inside(path)
	switch {
	case !ok:
		return m.Store.Stat(ctx, path)
	case m.tree.folders[name] != nil:
		return store.Entry{IsFolder: true}, nil
	case m.tree.files[name] != nil:
		return store.Entry{Size: m.tree.files[name].size}, nil
	}
	return store.Entry{}, notFound("stat", path)
}

func (m *mount) List(ctx context.Context, path string, visit func(name string, mode fs.FileMode)) error {
	name, ok := m.inside(path)
	if !ok {
		return m.Store.List(ctx, path, visit)
	}
	f := m.tree.folders[name]
	if f == nil {
		return notFound("open", path)
	}
	for _, child := range f.children {
		visit(child, fs.ModeDir)
	}
	for _, file := range f.files {
		visit(file, 0)
	}
	return ctx.Err()
}

func (m *mount) Glob(ctx context.Context, pattern string) []string {
	inner, ok := m.inside(pattern)
	if !ok {
		return m.Store.Glob(ctx, pattern)
	}
	var paths []string
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(m.tree.files)), maps.Keys(m.tree.folders)) {
		if matches, _ := path.Match(inner, name); matches {
			paths = append(paths, m.pathOf(name))
		}
	}
	slices.Sort(paths)
	return paths
}

func (m *mount) Resolve(ctx context.Context, path string) string {
	if name, ok := m.inside(path); ok {
		return m.pathOf(name)
	}
	return m.Store.Resolve(ctx, path)
}

func (m *mount) Open(ctx context.Context, path string) (store.File, error) {
	name, ok := m.inside(path)
	switch {
	case !ok:
		return m.Store.Open(ctx, path)
	case m.tree.files[name] == nil:
		return nil, notFound("open", path)
	}
	file, err := m.tree.files[name].open(ctx, m.limits)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

func (m *mount) ReadFile(ctx context.Context, path string, buffer *[]byte, limits limit.Limits, options store.ReadOptions) ([]byte, error) {
	name, ok := m.inside(path)
	if !ok {
		return m.Store.ReadFile(ctx, path, buffer, limits, options)
	}
	member := m.tree.files[name]
	if member == nil {
		return nil, store.ErrMissing
	}
	return member.read(ctx, buffer, limits, options)
}
