package yolo

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/folder"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/index"
	"github.com/iobound/iobound/loader/internal/list"
	"github.com/iobound/iobound/loader/internal/store"
)

// dataset finds the images of a config's splits.
type dataset struct {
	*config
	// file is the YAML's path, and root is Options.Root.
	file, root string
}

// readSet returns an index for each of the set's folders and lists. In the set all, each counts once.
func (d *dataset) readSet(ctx context.Context, r *format.Request, set string) (index.Chain, error) {
	entries := d.sets[set]
	if entries == nil && set != "all" {
		entries = d.sets[format.SplitOf(set)]
	}
	if set == "all" {
		entries = slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(d.sets))...))))
	}
	if entries == nil {
		return nil, format.NoSuchSet(set, d.sets)
	}
	var chain index.Chain
	for _, entry := range entries {
		x, err := d.readEntry(ctx, r, entry)
		// Exports often name a test set that they lack.
		if err != nil && set == "all" && len(entries) > 1 && slices.Contains(d.sets["test"], entry) {
			r.Info.Warnf("The set test is left out: %v.", err)
			continue
		}
		if err != nil {
			return nil, err
		}
		chain = append(chain, x)
	}
	if chain == nil {
		return nil, format.NoSuchSet(set, d.sets)
	}
	return chain, nil
}

func (d *dataset) readEntry(ctx context.Context, r *format.Request, entry string) (*index.Index, error) {
	candidates := d.candidates(entry)
	at := slices.IndexFunc(candidates, func(path string) bool { return store.Exists(ctx, r.Store, path) })
	if at < 0 {
		return nil, fmt.Errorf("%s was not found, and iobound downloads nothing; give the data set's folder with --root. These were tried: %s",
			entry, format.Listed(candidates))
	}
	path := candidates[at]
	if store.IsFolder(ctx, r.Store, path) {
		names, err := folder.ListImages(ctx, r, path)
		return &index.Index{File: d.file, Names: names, Search: index.Search{Near: []string{path}}}, err
	}
	rows, err := list.Read(ctx, r, path, "")
	if err != nil {
		return nil, err
	}
	return &index.Index{File: path, Names: &rows.Names, Line: rows.Line, Search: index.Search{Near: index.Around(path, 2)}}, nil
}

// roots are the folders that the entries may be relative to. Ultralytics looks for path in the working folder, and then in
// a folder datasets. One that was written on another machine is mostly the YAML's own.
func (d *dataset) roots() []string {
	if d.root != "" {
		return []string{filepath.Join(d.root, d.path), filepath.Join(d.root, filepath.Base(d.path)), d.root}
	}
	own := filepath.Dir(d.file)
	switch {
	case d.path == "":
		return []string{own}
	case filepath.IsAbs(d.path):
		return []string{d.path, own, filepath.Join(own, filepath.Base(d.path))}
	}
	return []string{
		filepath.Join(own, d.path), d.path, own, filepath.Join(own, "..", d.path),
		filepath.Join(own, "datasets", d.path), filepath.Join("datasets", d.path), filepath.Join("..", "datasets", d.path),
	}
}

// candidates are where an entry may be, the likeliest first.
func (d *dataset) candidates(entry string) []string {
	var paths []string
	if filepath.IsAbs(entry) && d.root == "" {
		paths = append(paths, entry)
	}
	for _, root := range d.roots() {
		for _, tail := range tails(entry) {
			if path := filepath.Join(root, tail); !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// tails are the entry, and then ever less of it if it leaves the root, as Roboflow's ../train/images does.
// A last step such as images is not enough, since every split has one.
func tails(entry string) []string {
	steps := strings.Split(strings.Trim(entry, "/"), "/")
	all := []string{entry}
	if steps[0] != ".." && !filepath.IsAbs(entry) && !strings.HasSuffix(steps[0], ":") {
		return all
	}
	for first := 1; first < len(steps); first++ {
		if first < len(steps)-1 || steps[first-1] == ".." || format.SplitOf(steps[first]) != "" {
			all = append(all, strings.Join(steps[first:], "/"))
		}
	}
	return all
}

// countSets counts the images of the splits that are there. opened is the count of the one in r.Info.
func (d *dataset) countSets(ctx context.Context, r format.Request, opened int) map[string]int {
	openedSet := r.Info.Set
	// The warnings and the memory are those of sets that are not kept.
	r.Info = &format.Info{}
	r.Budget = &limit.Budget{Limits: r.Budget.Limits}
	counts := map[string]int{}
	for set := range d.sets {
		if set == openedSet {
			counts[set] = opened
		} else if chain, err := d.readSet(ctx, &r, set); err == nil {
			counts[set] = chain.Units()
		}
	}
	return counts
}
