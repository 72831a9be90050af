package zip

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/format"
)

// folderBytes is about what a folder takes in memory.
const folderBytes = 160

// tree is the files and folders that unzipping some archives in one place would make. Its top is "".
type tree struct {
	files   map[string]*member
	folders map[string]*folder
	// replaced are the images that a later member of the same name hides.
	replaced []*member
	// overlap is an image's name that two archives share.
	overlap string
}

// folder has the names of its entries.
type folder struct{ files, children []string }

// newTree gives an archive a folder of its own where ownFolder says so.
func newTree(archives []*archive, ownFolder func(*archive) bool, budget *limit.Budget) (*tree, error) {
	t := &tree{files: make(map[string]*member, len(archives[0].members)), folders: map[string]*folder{"": {}}}
	taken := map[string]bool{}
	for _, a := range archives {
		prefix := ""
		if ownFolder(a) {
			// Archives from different folders may have one name.
			for prefix = a.stem(); taken[prefix]; {
				prefix += "_"
			}
			taken[prefix] = true
			prefix += "/"
		}
		for i := range a.members {
			if err := t.add(prefix+a.members[i].name, &a.members[i], budget); err != nil {
				return nil, err
			}
		}
	}
	return t, nil
}

func (t *tree) add(name string, m *member, budget *limit.Budget) error {
	earlier := t.files[name]
	t.files[name] = m
	if earlier == nil {
		parent, base := split(name)
		f, err := t.folder(parent, budget)
		if err != nil {
			return err
		}
		f.files = append(f.files, base)
		return nil
	}
	switch {
	case !m.isImage():
	case earlier.archive == m.archive:
		t.replaced = append(t.replaced, earlier)
	default:
		t.overlap = name
	}
	return nil
}

// folder makes the folder and those above it, where they are new.
func (t *tree) folder(name string, budget *limit.Budget) (*folder, error) {
	if f := t.folders[name]; f != nil {
		return f, nil
	}
	if err := budget.Reserve(folderBytes); err != nil {
		return nil, err
	}
	parentName, base := split(name)
	parent, err := t.folder(parentName, budget)
	if err != nil {
		return nil, err
	}
	parent.children = append(parent.children, base)
	t.folders[name] = &folder{}
	return t.folders[name], nil
}

func split(name string) (parent, base string) {
	parent, base = path.Split(name)
	return strings.TrimSuffix(parent, "/"), base
}

// dataFolder passes the folders that only wrap the data, as `zip -r data.zip data` makes one. It stops above the set.
func (t *tree) dataFolder(set string) string {
	for name := ""; ; {
		f := t.folders[name]
		children := slices.DeleteFunc(slices.Clone(f.children), codec.IsClutter)
		if len(children) != 1 || slices.ContainsFunc(f.files, isData) || isNamedAfter(children[0], set) {
			return name
		}
		child := path.Join(name, children[0])
		if t.folders[child].isClass() {
			return name
		}
		name = child
	}
}

// isClass reports whether a folder has images and nothing else, so that its name may be their label.
func (f *folder) isClass() bool {
	return len(f.children) == 0 && !slices.ContainsFunc(f.files, func(name string) bool { return isData(name) && !codec.HasEnding(name) })
}

func isData(name string) bool {
	upper := strings.ToUpper(name)
	return !codec.IsClutter(name) && !strings.HasPrefix(upper, "README") && !strings.HasPrefix(upper, "LICENSE")
}

func isNamedAfter(name, set string) bool {
	return set != "" && (name == set || format.SplitOf(name) == set)
}

func (m *member) isClutter() bool {
	for part := range strings.SplitSeq(m.name, "/") {
		if codec.IsClutter(part) {
			return true
		}
	}
	return false
}

func (m *member) isImage() bool { return codec.HasEnding(m.name) && !m.isClutter() }

// stem is the archive's name without its ending.
func (a *archive) stem() string {
	name := filepath.Base(a.path)
	return strings.TrimLeft(strings.TrimSuffix(name, filepath.Ext(name)), ".")
}

// nameMatters reports whether the archive's name says what its members' names do not: their class, or their split.
func (a *archive) nameMatters() bool {
	namesSplit := format.SplitOf(a.stem()) != ""
	return slices.ContainsFunc(a.members, func(m member) bool {
		parent, _ := split(m.name)
		return m.isImage() && (parent == "" || namesSplit && format.SplitOf(parent) == "")
	})
}
