package dataset

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/iobound/iobound/internal/address"
	"github.com/iobound/iobound/loader"
)

// rowNumber ends a key of LMDB, such as mask-000000007.
var rowNumber = regexp.MustCompile(`[-_]?\d{4,}$`)

// key is a sample's name in an output that numbers them.
func (r record) key() string { return fmt.Sprintf("%09d", r.id) }

// partNamer names the images of a sample after their folders, members or columns, in words that fit any output.
// Where their source is not known, it names them after their roles.
type partNamer struct{ fromFiles, fromShards, fromTable bool }

func (p *packPlan) partNamer() partNamer {
	fromShards := p.source.Kind == toTar
	return partNamer{fromFiles: p.source.Kind != "" && p.hasFiles(), fromShards: fromShards, fromTable: p.source.Packed && !fromShards}
}

// folder is that of an archive's member without a label, with its slash. It may be all that tells its class.
func (n partNamer) folder(r record) string {
	if !n.fromShards || len(r.Label) > 0 {
		return ""
	}
	if folder := path.Dir(r.StoredName()); folder != "." && filepath.IsLocal(folder) {
		return folder + "/"
	}
	return ""
}

// first is "input." for the member 7.input.jpg, since the user's loader asks for that. The 0 of cat.0.jpg is no such name.
func (n partNamer) first(r record) string {
	if !n.fromShards {
		return ""
	}
	part := memberPart(r.StoredName())
	if part == "" || len(r.Others) == 0 && strings.ContainsFunc(part, unicode.IsDigit) {
		return ""
	}
	return plainName(part) + "."
}

// others gives each further image a name of its own. It is empty only for a member such as 7.png.
func (n partNamer) others(r record) []string {
	var names []string
	// WebDataset ignores the case of these names.
	taken := map[string]bool{}
	for _, other := range r.Others {
		stem := plainName(n.other(r, other))
		name := stem
		for number := 2; taken[strings.ToLower(name)]; number++ {
			name = cmp.Or(stem, "image") + strconv.Itoa(number)
		}
		taken[strings.ToLower(name)] = true
		names = append(names, name)
	}
	return names
}

func (n partNamer) other(r record, other loader.Image) string {
	role := "target"
	if other.IsMask {
		role = "mask"
	}
	switch {
	case n.fromShards:
		return memberPart(other.Name)
	case n.fromFiles:
		return cmp.Or(ownFolder(address.Restore(other.Name), r.Name()), role)
	case n.fromTable:
		return cmp.Or(rowNumber.ReplaceAllString(other.Name, ""), role)
	}
	return role
}

// memberPart is what lies between a member's key and its ending.
func memberPart(member string) string {
	name := path.Base(member)
	_, part, _ := strings.Cut(strings.TrimSuffix(name, path.Ext(name)), ".")
	return part
}

// ownFolder is the first folder of a file that is not on the way to another, or empty.
func ownFolder(file, other string) string {
	theirs := strings.Split(filepath.Dir(other), "/")
	for i, name := range strings.Split(filepath.Dir(file), "/") {
		if i >= len(theirs) || name != theirs[i] {
			return name
		}
	}
	return ""
}

// plainName can be a folder's name, and a part of a member's.
func plainName(name string) string {
	return strings.Trim(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-", r) {
			return r
		}
		return '_'
	}, name), ".")
}
