package loader

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/iobound/iobound/internal/codec"
)

const (
	rootProbes = 32
	// maxRules bounds the origins of an index that was joined from several machines' lists.
	maxRules   = 8
	shownPaths = 12
)

// search says where a format keeps its images.
type search struct {
	// imageDir is what the index puts before its names.
	imageDir string
	// near are the folders to look in without a typed root, and below are subfolders to try in each.
	near, below []string
	// asRecordedFirst prefers the working folder to those near the index.
	asRecordedFirst bool
}

// around is an index's folder, and some of those above it.
func around(file string, up int) []string {
	folders := []string{filepath.Dir(file)}
	for range up {
		folders = append(folders, filepath.Join(folders[len(folders)-1], ".."))
	}
	return folders
}

// finder tries relocations on some of an index's names.
type finder struct {
	*index
	relocation
	bases, probes []string
	folders       map[string]bool
	typedRoot     bool
	// tried are the paths of the first probe.
	tried []string
}

// findImages looks under the typed root or, without one, where the index says and around it.
// The longest tail of the recorded paths that finds the most images wins.
func findImages(x *index, root string) (relocation, error) {
	f := &finder{index: x, folders: map[string]bool{}, typedRoot: root != ""}
	f.imageDir = asFolder(strings.ReplaceAll(x.search.imageDir, `\`, "/"))
	f.shared, f.probes = f.sharedFolder(), x.someNames()
	near := x.search.near
	if root != "" {
		near = []string{root}
	}
	for _, folder := range near {
		f.bases = append(f.bases, asFolder(folder))
		for _, below := range x.search.below {
			if path := filepath.Join(folder, below); isFolder(path) {
				f.bases = append(f.bases, asFolder(path))
			}
		}
	}
	best := 0
	for _, candidate := range f.candidates() {
		with := f.with([]rule{candidate})
		if found, _ := f.count(with, f.probes); found > best {
			if best, f.rules = found, with.rules; best == len(f.probes) {
				break
			}
		}
	}
	f.addOrigins()
	if best, f.ending = f.count(f.relocation, f.probes); best == 0 || f.rules == nil {
		return relocation{}, f.notFound()
	}
	return f.relocation, nil
}

func (f *finder) with(rules []rule) relocation {
	r := f.relocation
	r.rules = rules
	return r
}

func (f *finder) notFound() error {
	name, tried, also := f.probes[0], f.tried, ""
	if !codec.HasEnding(name) {
		also = ", also with .jpg and other endings"
	}
	if len(tried) > shownPaths {
		tried = append(tried[:shownPaths], "and more")
	}
	if !utf8.ValidString(name) {
		also += " (the name is not UTF-8, so saving the index as that may help)"
	}
	return fmt.Errorf("%s: its images were not found; give their folder with --root. For %s these paths were tried%s: %s", f.file, name, also, strings.Join(tried, ", "))
}

// someNames are spread over the chosen split, with its first and its last.
func (x *index) someNames() (names []string) {
	var named []int32
	for unit := range x.len() {
		if x.name(unit) != "" {
			named = append(named, int32(unit))
		}
	}
	count := min(len(named), rootProbes)
	for i := range count {
		names = append(names, x.name(int(named[i*(len(named)-1)/max(count-1, 1)])))
	}
	return names
}

// sharedFolder is the longest folder that all the recorded paths start with.
func (f *finder) sharedFolder() string {
	shared, first := "", true
	for i := 0; i < f.names.Len() && (first || shared != ""); i++ {
		if f.names.At(i) == "" {
			continue
		}
		path := f.recorded(f.names.At(i))
		if first {
			shared, first = path[:strings.LastIndex(path, "/")+1], false
		}
		for !strings.HasPrefix(path, shared) {
			shared = shared[:strings.LastIndex(shared[:len(shared)-1], "/")+1]
		}
	}
	return shared
}

// tails are the rules that drop ever more of a folder.
func (f *finder) tails(folder string) (rules []rule) {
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

// candidates drop only folders that all the index's names share, so one split's files are never taken for another's.
func (f *finder) candidates() []rule {
	tails := f.tails(f.shared)
	switch {
	case f.typedRoot && f.imageDir != "" && strings.HasPrefix(f.shared, f.imageDir):
		return slices.Insert(tails, 0, rule{f.imageDir, f.bases[0]})
	case f.typedRoot:
		return tails
	case f.search.asRecordedFirst || isAbsolute(f.shared):
		return slices.Insert(tails, 0, rule{})
	}
	return append(tails, rule{})
}

// addOrigins gives a rule of their own to names that do not share the others' folder.
func (f *finder) addOrigins() {
	for _, name := range f.probes {
		if _, found := f.locate(f.relocation, name); found || len(f.rules) == maxRules {
			continue
		}
		path := f.recorded(name)
		for _, candidate := range f.tails(path[:strings.LastIndex(path, "/")+1]) {
			with := f.with(append([]rule{candidate}, f.rules...))
			if _, found := f.locate(with, name); !found || len(candidate.prefix) <= len(f.shared) {
				continue
			}
			before, _ := f.count(f.relocation, f.probes)
			if after, _ := f.count(with, f.probes); after > before && f.isOnly(path, path[len(candidate.prefix)-1:]) {
				f.rules = with.rules
			}
			break
		}
	}
}

// isOnly reports whether no other of the index's paths has the tail.
func (f *finder) isOnly(path, tail string) bool {
	for i := range f.names.Len() {
		if other := f.recorded(f.names.At(i)); other != path && strings.HasSuffix("/"+other, tail) {
			return false
		}
	}
	return true
}

// count gives the number of names that are found, and the ending that most of them needed.
func (f *finder) count(r relocation, names []string) (total int, commonest string) {
	needed := map[string]int{}
	for _, name := range names {
		ending, found := f.locate(r, name)
		if !found {
			continue
		}
		if total++; !codec.HasEnding(name) {
			if needed[ending]++; needed[ending] > needed[commonest] {
				commonest = ending
			}
		}
	}
	return total, commonest
}

func (f *finder) locate(r relocation, name string) (ending string, found bool) {
	// A copy at the recorded place may be on another disk than the one that was asked for.
	if f.typedRoot && r.ruleFor(r.recorded(name)) < 0 {
		return "", false
	}
	if path := filepath.Clean(r.moved(name)); name == f.probes[0] && !slices.Contains(f.tried, path) {
		f.tried = append(f.tried, path)
	}
	paths := r.otherPaths(name)
	if paths == nil {
		paths = []string{r.moved(name)}
	}
	for i, path := range paths {
		// Most candidates fail at the folder, and on network storage each question takes time.
		folder := filepath.Dir(path)
		if _, asked := f.folders[folder]; !asked {
			f.folders[folder] = isFolder(folder)
		}
		if !f.folders[folder] {
			continue
		}
		if stat, err := os.Stat(path); err == nil && !stat.IsDir() {
			return endings[i%len(endings)], true
		}
	}
	return "", false
}
