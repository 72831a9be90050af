package loader

import (
	"context"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/store"
)

// Files yields the paths that make up the data set, and whether each is one image. Its indexes, its side files
// and the shards that were left out are among them. A path may come twice, be a folder, or not exist.
func (d *Dataset) Files() iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for _, path := range slices.Concat(d.files, slices.Sorted(maps.Keys(d.info.LeftOut))) {
			if !yield(path, false) {
				return
			}
		}
		for unit := 0; unit < d.Units() && !d.info.Packed; unit++ {
			for _, extent := range d.source.Extents(unit, unit+1) {
				if !yield(extent.Path, true) {
					return
				}
			}
		}
	}
}

// fileLog is a store that notes the files which are opened between start and stop.
type fileLog struct {
	store.Store

	mu      sync.Mutex
	logging bool
	paths   []string
}

// start comes after detection, which also opens files that are no part of the data set.
func (l *fileLog) start(named, members []string) {
	l.logging = true
	l.paths = slices.Concat(named, members)
}

// Open implements store.Store.
func (l *fileLog) Open(ctx context.Context, path string) (store.File, error) {
	l.mu.Lock()
	if l.logging {
		l.paths = append(l.paths, path)
	}
	l.mu.Unlock()
	return l.Store.Open(ctx, path)
}

// stop adds what im2rec writes beside a .rec, which belongs to it even where it is not read.
func (l *fileLog) stop(info *format.Info) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.logging = false
	slices.Sort(l.paths)
	paths := slices.Compact(l.paths)
	if info.Kind != "recordio" {
		return paths
	}
	var beside []string
	for _, path := range paths {
		stem := strings.TrimSuffix(path, filepath.Ext(path))
		beside = append(beside, stem+".idx", stem+".lst")
	}
	return append(paths, beside...)
}
