package index

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/loader/internal/store"
)

const (
	maxProbes = 32
	// maxRules bounds the origins of an index that was joined from several machines' lists.
	maxRules   = 8
	shownPaths = 12
)

// Search says where a format keeps its images.
type Search struct {
	// ImageDir is what the index puts before its names.
	ImageDir string
	// Near are the folders to look in if no root is given, and Below are subfolders to try in each.
	Near, Below []string
	// AsRecordedFirst prefers the working folder to those near the index.
	AsRecordedFirst bool
}

// Around returns a file's folder, and so many of the folders above it.
func Around(file string, up int) []string {
	folders := []string{filepath.Dir(file)}
	for range up {
		folders = append(folders, filepath.Join(folders[len(folders)-1], ".."))
	}
	return folders
}

// finder tries relocations on some of an index's names.
type finder struct {
	// relocation is the best so far.
	relocation
	store   store.Store
	index   *Index
	hasRoot bool
	// bases are the folders that may hold the images, and probes the names that are looked for.
	bases, probes []string
	isFolder      map[string]bool
	// tried are the paths of the first probe.
	tried []string
}

// findImages looks under the root or, without one, where the index says and around it.
// The longest tail of the recorded paths that finds the most images wins.
func findImages(ctx context.Context, s store.Store, x *Index, root string) (relocation, error) {
	f := &finder{store: s, index: x, hasRoot: root != "", isFolder: map[string]bool{}}
	f.imageDir = store.AsFolder(strings.ReplaceAll(x.Search.ImageDir, `\`, "/"))
	f.shared = f.sharedFolder()
	f.probes = x.probes()
	f.bases = x.Search.bases(ctx, s, root)

	f.chooseRule(ctx)
	f.addOrigins(ctx)
	found, ending := f.count(ctx, f.relocation)
	if found == 0 || f.rules == nil {
		return relocation{}, f.notFound()
	}
	f.ending = ending
	return f.relocation, nil
}

func (s Search) bases(ctx context.Context, in store.Store, root string) []string {
	near := s.Near
	if root != "" {
		near = []string{root}
	}
	var bases []string
	for _, folder := range near {
		bases = append(bases, store.AsFolder(folder))
		for _, below := range s.Below {
			path := filepath.Join(folder, below)
			if store.IsFolder(ctx, in, path) {
				bases = append(bases, store.AsFolder(path))
			}
		}
	}
	return bases
}

// probes are names from all over the chosen split, with its first and its last.
func (x *Index) probes() []string {
	var named []int32
	for i := range x.len() {
		if x.Name(i) != "" {
			named = append(named, int32(i))
		}
	}
	names := make([]string, min(len(named), maxProbes))
	for i := range names {
		at := i * (len(named) - 1) / max(len(names)-1, 1)
		names[i] = x.Name(int(named[at]))
	}
	return names
}

// sharedFolder is the longest folder that all the recorded paths start with.
func (f *finder) sharedFolder() string {
	shared := ""
	for row := range f.index.Names.Len() {
		name := f.index.Names.At(row)
		if name == "" {
			continue
		}
		path := f.recorded(name)
		if shared == "" {
			shared = folderOf(path)
		}
		for !strings.HasPrefix(path, shared) {
			shared = folderOf(shared[:len(shared)-1])
		}
		if shared == "" {
			break
		}
	}
	return shared
}

// folderOf is a path up to and with its last slash.
func folderOf(path string) string { return path[:strings.LastIndex(path, "/")+1] }

// chooseRule keeps the first candidate that finds the most probes.
func (f *finder) chooseRule(ctx context.Context) {
	best := 0
	for _, candidate := range f.candidates() {
		rules := []rule{candidate}
		found, _ := f.count(ctx, f.withRules(rules))
		if found > best {
			best = found
			f.rules = rules
		}
		if best == len(f.probes) {
			return
		}
	}
}

// candidates drop only folders that all the index's names share, so one split's files are never taken for another's.
func (f *finder) candidates() []rule {
	tails := f.tails(f.shared)
	switch {
	case f.hasRoot && f.imageDir != "" && strings.HasPrefix(f.shared, f.imageDir):
		return slices.Insert(tails, 0, rule{f.imageDir, f.bases[0]})
	case f.hasRoot:
		return tails
	case f.index.Search.AsRecordedFirst || isAbsolute(f.shared):
		return slices.Insert(tails, 0, rule{})
	}
	return append(tails, rule{})
}

// tails are the rules that drop ever more of a folder.
func (f *finder) tails(folder string) []rule {
	var rules []rule
	for end := range len(folder) + 1 {
		// An absolute path cannot be joined to a base as it is.
		if end == 0 && !isAbsolute(folder) || end > 0 && folder[end-1] == '/' {
			for _, base := range f.bases {
				rules = append(rules, rule{folder[:end], base})
			}
		}
	}
	return rules
}

// addOrigins gives a rule of their own to names that do not share the others' folder.
func (f *finder) addOrigins(ctx context.Context) {
	for _, name := range f.probes {
		_, found := f.locate(ctx, f.relocation, name)
		if !found && len(f.rules) < maxRules {
			f.addOrigin(ctx, name)
		}
	}
}

// addOrigin takes the first rule that finds the name, if that finds more probes and mistakes no other image for it.
func (f *finder) addOrigin(ctx context.Context, name string) {
	path := f.recorded(name)
	for _, candidate := range f.tails(folderOf(path)) {
		extended := f.withRules(append([]rule{candidate}, f.rules...))
		_, found := f.locate(ctx, extended, name)
		if !found || len(candidate.prefix) <= len(f.shared) {
			continue
		}
		before, _ := f.count(ctx, f.relocation)
		after, _ := f.count(ctx, extended)
		if after > before && f.isOnly(path, path[len(candidate.prefix)-1:]) {
			f.rules = extended.rules
		}
		return
	}
}

// isOnly reports whether no other of the index's paths has the tail.
func (f *finder) isOnly(path, tail string) bool {
	for row := range f.index.Names.Len() {
		other := f.recorded(f.index.Names.At(row))
		if other != path && strings.HasSuffix("/"+other, tail) {
			return false
		}
	}
	return true
}

// count returns the number of probes that a relocation finds, and the ending that most of them needed.
func (f *finder) count(ctx context.Context, r relocation) (total int, commonest string) {
	needed := map[string]int{}
	for _, name := range f.probes {
		ending, found := f.locate(ctx, r, name)
		if !found {
			continue
		}
		total++
		if codec.HasEnding(name) {
			continue
		}
		needed[ending]++
		if needed[ending] > needed[commonest] {
			commonest = ending
		}
	}
	return total, commonest
}

// locate reports whether a relocation finds a name, and with which ending.
func (f *finder) locate(ctx context.Context, r relocation, name string) (ending string, found bool) {
	// A copy at the recorded place may be on another disk than the one that was asked for.
	if f.hasRoot && r.ruleFor(r.recorded(name)) < 0 {
		return "", false
	}
	moved := r.moved(name)
	if name == f.probes[0] && !slices.Contains(f.tried, filepath.Clean(moved)) {
		f.tried = append(f.tried, filepath.Clean(moved))
	}
	paths := r.otherPaths(name)
	if paths == nil {
		paths = []string{moved}
	}
	for i, path := range paths {
		if f.isFile(ctx, path) {
			return endings[i%len(endings)], true
		}
	}
	return "", false
}

// isFile remembers folders, since most candidates fail there, and on network storage each request takes time.
func (f *finder) isFile(ctx context.Context, path string) bool {
	folder := filepath.Dir(path)
	if _, known := f.isFolder[folder]; !known {
		f.isFolder[folder] = store.IsFolder(ctx, f.store, folder)
	}
	if !f.isFolder[folder] {
		return false
	}
	entry, err := f.store.Stat(ctx, path)
	return err == nil && !entry.IsFolder
}

func (f *finder) notFound() error {
	name := f.probes[0]
	note := ""
	if !codec.HasEnding(name) {
		note = ", also with .jpg and other extensions"
	}
	if !utf8.ValidString(name) {
		note += " (the name is not UTF-8, so saving the index as that may help)"
	}
	tried := f.tried
	if len(tried) > shownPaths {
		tried = append(tried[:shownPaths], "and more")
	}
	return fmt.Errorf("%s: its images were not found; give their folder with --root. For %s these paths were tried%s: %s",
		f.index.File, name, note, strings.Join(tried, ", "))
}
