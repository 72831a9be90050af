// Package imdb is the format of MatConvNet's imdb.mat, which either names its images or holds their pixels.
package imdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/matfile"
	"github.com/iobound/iobound/loader/internal/store"
)

// Format is the data set of one imdb.
type Format struct{}

// Traits implements format.Format.
func (Format) Traits() format.Traits {
	return format.Traits{
		Name:    "imdb",
		Single:  true,
		Endings: []string{".mat"},
		Hints:   map[string]string{".mat": "it has no header of a MAT file; in MATLAB, save it with -v7"},
	}
}

// Detect implements format.Format.
func (Format) Detect(_ context.Context, c *format.Candidate) format.Match {
	return format.Certain.If(matfile.IsHeader(c.Head))
}

// Open implements format.Format.
func (Format) Open(ctx context.Context, r *format.Request, paths []string) (format.Source, error) {
	path := paths[0]
	opened, err := r.Store.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	file := &matFile{path: path, file: opened}
	var source format.Source
	err = file.with(ctx, func() (err error) {
		source, err = openFile(ctx, r, file)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if _, readsLater := source.(*pixelSource); readsLater {
		return source, nil
	}
	return source, opened.Close()
}

// matFile is the io.ReaderAt that a MAT file's values keep, to be read when they are asked for.
// That may be after the context of Open has ended, so each use brings its own.
type matFile struct {
	path string
	file store.File

	mu     sync.Mutex
	reader *store.Reader
}

// with calls use, whose reads stop when the context ends. Only such a function may read values.
func (f *matFile) with(ctx context.Context, use func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reader = store.NewReader(ctx, f.file, store.ReadOptions{})
	return use()
}

func (f *matFile) ReadAt(p []byte, offset int64) (int, error) { return f.reader.ReadAt(p, offset) }

// openFile tells the layouts apart. An imdb is a convention, not a schema.
func openFile(ctx context.Context, r *format.Request, file *matFile) (format.Source, error) {
	content, err := matfile.Read(file, file.file.Size(), r.Budget.Limits)
	if err != nil {
		return nil, err
	}
	r.Info.Layout = "MatConvNet imdb (" + content.Version + ")"
	top, err := topOf(content.Variables)
	if err != nil {
		return nil, err
	}
	images, err := top.Get("images")
	if err != nil {
		return nil, err
	}
	if images == nil {
		return nil, fmt.Errorf("not an imdb: it holds no images.name or images.data, only the variables [%s]; give the imdb.mat that training loads",
			format.Listed(fieldNames(content.Variables)))
	}
	if fields, isStruct := images.(matfile.Struct); isStruct {
		return openImagesStruct(ctx, r, file, top, fields)
	}
	if pixels := matfile.AsArray(images); pixels != nil {
		return openPixels(r, file, pixels, top)
	}
	return nil, errors.New("not an imdb: images must be one struct with the field name or data, or an array of pixels")
}

// topOf finds the imdb's fields. Saved without -struct, they are inside one variable.
func topOf(variables matfile.Struct) (matfile.Struct, error) {
	if variables["images"] != nil {
		return variables, nil
	}
	var unreadable error
	for _, name := range fieldNames(variables) {
		value, err := variables.Get(name)
		inner, _ := value.(matfile.Struct)
		if inner["images"] != nil {
			return inner, nil
		}
		unreadable = cmp.Or(unreadable, err)
	}
	return variables, unreadable
}

func openImagesStruct(ctx context.Context, r *format.Request, file *matFile, top, fields matfile.Struct) (format.Source, error) {
	data, err := fields.Get("data")
	if err != nil {
		return nil, err
	}
	if pixels := matfile.AsArray(data); pixels != nil && pixels.Count > 0 {
		return openPixels(r, file, pixels, fields)
	}
	stored, err := fields.Get("name")
	if err != nil {
		return nil, err
	}
	if names, ok := matfile.Strings(stored); ok {
		return openPaths(ctx, r, file.path, names, top, fields)
	}
	if skipped, ok := stored.(matfile.Skipped); ok {
		return nil, fmt.Errorf("images.name is a MATLAB %s; save it as cellstr(images.name)", skipped)
	}
	return nil, fmt.Errorf("not an imdb: images has the fields %s, and needs name (a cell array of paths) or data (an array of pixels)",
		format.Listed(fieldNames(fields)))
}

func fieldNames(s matfile.Struct) []string { return slices.Sorted(maps.Keys(s)) }
