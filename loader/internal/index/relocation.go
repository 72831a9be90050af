package index

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/iobound/iobound/internal/codec"
)

// endings are tried in turn on a name that has none.
var endings = []string{"", ".jpg", ".png", ".jpeg", ".JPEG", ".JPG", ".PNG", ".webp", ".bmp", ".tif", ".tiff"}

// rule replaces the start of a recorded path by base. Each is empty or ends in a slash.
type rule struct{ prefix, base string }

// relocation turns an index's names into paths on this machine. The index was often made on
// another, or its folder is relative to wherever training ran.
type relocation struct {
	imageDir string
	// shared is the folder that all the recorded paths start with.
	shared string
	// The first rule that fits is used.
	rules []rule
	// ending is what most of the names without one lack.
	ending string
}

func (r relocation) withRules(rules []rule) relocation {
	r.rules = rules
	return r
}

func isAbsolute(path string) bool {
	return strings.HasPrefix(path, "/") || len(path) > 2 && path[1:3] == ":/"
}

// recorded is an image's path as the index meant it, with forward slashes.
func (r relocation) recorded(name string) string {
	name = strings.ReplaceAll(name, `\`, "/")
	if isAbsolute(name) {
		return name
	}
	return r.imageDir + name
}

// ruleFor is -1 for an absolute path unless a rule names its folder.
func (r relocation) ruleFor(path string) int {
	return slices.IndexFunc(r.rules, func(one rule) bool {
		return strings.HasPrefix(path, one.prefix) && (one.prefix != "" || !isAbsolute(path))
	})
}

func (r relocation) moved(name string) string {
	path := r.recorded(name)
	if i := r.ruleFor(path); i >= 0 {
		return r.rules[i].base + path[len(r.rules[i].prefix):]
	}
	return path
}

func (r relocation) path(name string) string {
	switch {
	case name == "":
		return ""
	case r.ending == "" || codec.HasEnding(name):
		return r.moved(name)
	}
	return r.moved(name) + r.ending
}

// otherPaths allow for another ending, and for accents that were composed on one system and not on the other.
func (r relocation) otherPaths(name string) (paths []string) {
	ascii := utf8.RuneCountInString(name) == len(name)
	if name == "" || ascii && codec.HasEnding(name) {
		return nil
	}
	spellings := []string{name}
	if !ascii {
		spellings = slices.Compact([]string{name, norm.NFC.String(name), norm.NFD.String(name)})
	}
	tried := endings
	if codec.HasEnding(name) {
		tried = endings[:1]
	}
	for _, spelling := range spellings {
		for _, ending := range tried {
			paths = append(paths, r.moved(spelling)+ending)
		}
	}
	return paths
}

// roots are the folders that stand in for the index's own.
func (r relocation) roots() (roots []string) {
	for _, rule := range r.rules {
		below, within := strings.CutPrefix(r.imageDir, rule.prefix)
		switch {
		case rule.prefix == "" && isAbsolute(r.shared):
			roots = append(roots, filepath.Clean(r.shared))
		case within:
			roots = append(roots, filepath.Clean(rule.base+below))
		default:
			roots = append(roots, filepath.Clean(rule.base))
		}
	}
	return roots
}
