package format

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/listing"
	"github.com/iobound/iobound/loader/internal/store"
)

const (
	// Suggest looks into so many folders, and at so many files of each ending in one, up to maxTriedFiles in all.
	maxTriedFolders   = 32
	maxFilesPerEnding = 4
	maxTriedFiles     = 64
)

// refusal is the error for a file that package foreign knows.
type refusal struct{ path, name string }

func (e refusal) Error() string {
	return fmt.Sprintf("%s: this is %s, which iobound does not read; %s", e.path, e.name, MeasureTheJob)
}

// IsRefusal reports whether an error names a kind of data set that no format reads.
func IsRefusal(err error) bool {
	_, is := errors.AsType[refusal](err)
	return is
}

// refuseShards refuses a folder that an index of foreign shards describes, whatever pictures lie beside them.
func (r *Request) refuseShards(ctx context.Context, path string, top *listing.Folder) error {
	const index = "index.json"
	for i := range top.Others.Len() {
		if top.Others.At(i) != index {
			continue
		}
		if _, _, err := r.DetectFile(ctx, store.AsFolder(path)+index); IsRefusal(err) {
			return err
		}
	}
	return nil
}

// Listing is a folder's entries. Its path is empty or ends in a slash.
type Listing struct {
	Path string
	*listing.Folder
}

// Suggest says what to give instead of paths that hold no images. It names only what it could open, among the
// folders below them and their files. If there is nothing but a data set that no format reads, it returns that refusal.
func (r *Request) Suggest(ctx context.Context, paths []string, folders []Listing) (string, error) {
	const fallback = "give a folder of images or, whatever your data is, leave the path out and run `iobound run -- python train.py`"
	if r.isTrial {
		return fallback, nil
	}
	folders = folders[:min(len(folders), maxTriedFolders)]
	var refused error
	tried := 0
	for _, folder := range folders {
		candidates := someFiles(folder)
		if !slices.ContainsFunc(paths, func(path string) bool { return store.AsFolder(path) == folder.Path }) {
			candidates = slices.Insert(candidates, 0, strings.TrimSuffix(folder.Path, "/"))
		}
		for _, path := range candidates[:min(len(candidates), maxTriedFiles-tried)] {
			tried++
			kind, err := r.try(ctx, path)
			if err == nil {
				return fmt.Sprintf("to read the data set in it (%s), give %s", kind, path), nil
			}
			if refused == nil && IsRefusal(err) {
				refused = err
			}
		}
	}
	return fallback, refused
}

// Detects reports whether a file fits any format.
func (r *Request) Detects(ctx context.Context, path string) bool {
	_, _, err := r.DetectFile(ctx, path)
	return err == nil
}

// RefuseLarger returns the refusal of a file in the folders that no format reads, if it has more than so many bytes.
func (r *Request) RefuseLarger(ctx context.Context, folders []Listing, bytes int64) error {
	var paths []string
	for _, folder := range folders[:min(len(folders), maxTriedFolders)] {
		paths = append(paths, someFiles(folder)...)
	}
	for _, path := range paths[:min(len(paths), maxTriedFiles)] {
		if store.SizeOf(ctx, r.Store, path) <= bytes {
			continue
		}
		if _, _, err := r.DetectFile(ctx, path); IsRefusal(err) {
			return err
		}
	}
	return nil
}

func someFiles(folder Listing) []string {
	var paths []string
	seen := map[string]int{}
	for i := 0; i < folder.Others.Len() && len(paths) < maxTriedFiles; i++ {
		name := folder.Others.At(i)
		seen[filepath.Ext(name)]++
		if seen[filepath.Ext(name)] <= maxFilesPerEnding {
			paths = append(paths, folder.Path+name)
		}
	}
	return paths
}

// try opens a path as a user would, and returns its kind if its samples can be read.
func (r *Request) try(ctx context.Context, path string) (kind string, err error) {
	trial := NewRequest(r.Store, r.Formats, Options{})
	trial.Budget = &limit.Budget{Limits: r.Budget.Limits}
	trial.Info.Paths = []string{path}
	trial.isTrial = true
	f, members, err := trial.Detect(ctx, trial.Info.Paths)
	if err != nil {
		return "", err
	}
	source, err := trial.OpenAs(ctx, f, members)
	if err != nil {
		return "", err
	}
	cursor, err := source.NewCursor(ctx, store.ReadOptions{})
	if err != nil {
		return "", err
	}
	return trial.Info.Kind, cursor.Close()
}
