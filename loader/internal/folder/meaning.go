package folder

import (
	"slices"
	"strings"

	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/masks"
)

// step is one folder on the way to some images, with what its name means.
type step struct {
	name string
	role masks.Role
	// split is set if the folder is one.
	split string
}

// route is the steps to a folder from the one that holds all the user's paths.
type route []step

// findRoutes sets the route of every node. Only folders that may hold images decide what a split is.
func findRoutes(nodes []*node) {
	shared := sharedFolder(nodes)
	children := map[string]map[string]bool{}
	for _, n := range nodes {
		parent := ""
		for name := range strings.FieldsFuncSeq(n.path[len(shared):], func(r rune) bool { return r == '/' }) {
			if children[parent] == nil {
				children[parent] = map[string]bool{}
			}
			if n.Images.Len() > 0 || n.Err != nil {
				children[parent][name] = true
			}
			n.route = append(n.route, step{name: name, role: masks.RoleOf(name)})
			parent += name + "/"
		}
	}
	splits := map[string]map[string]string{}
	holdsClasses := map[string]bool{}
	for parent, names := range children {
		holdsClasses[parent] = areClasses(names)
		splits[parent] = splitsAmong(names)
	}
	for _, n := range nodes {
		parent := ""
		for i, s := range n.route {
			n.route[i].split = splits[parent][s.name]
			if holdsClasses[parent] {
				n.route[i].role = masks.None
			}
			parent += s.name + "/"
		}
	}
}

func sharedFolder(nodes []*node) string {
	shared := nodes[0].path
	for _, n := range nodes {
		for !strings.HasPrefix(n.path, shared) {
			shared = shared[:strings.LastIndex(shared[:len(shared)-1], "/")+1]
		}
	}
	return shared
}

// areClasses reports whether a parent has so many other folders that a mask or a picture_frame among them is a class too.
func areClasses(names map[string]bool) bool {
	const many = 8
	plain := 0
	for name := range names {
		if masks.RoleOf(name) == masks.None {
			plain++
		}
	}
	return plain >= many && 2*plain > len(names)
}

// splitsAmong returns the splits among the folders of one parent. A train beside a bus is a
// class, and so are ImageNet's bullet_train and test_tube.
func splitsAmong(names map[string]bool) map[string]string {
	named, plain := map[string]string{}, map[string]string{}
	for name := range names {
		split := format.SplitOf(strings.Join(masks.Words(name), " "))
		if split == "" {
			continue
		}
		named[name] = split
		if len(subjectOf(name)) == 0 {
			plain[name] = split
		}
	}
	switch {
	case areSeveral(named) && 2*len(named) > len(names):
		return named
	case areSeveral(plain) || len(plain) == len(names):
		return plain
	}
	return nil
}

func areSeveral(splits map[string]string) bool {
	seen := map[string]bool{}
	for _, split := range splits {
		seen[split] = true
	}
	return len(seen) > 1
}

// subjectOf is what a split's name says beside the split, a year and a role: cats, for cats_train2017.
func subjectOf(name string) []string {
	return slices.DeleteFunc(masks.Words(name), func(word string) bool {
		return format.SplitOf(word) != "" || masks.RoleOfWord(word) != masks.None || strings.Trim(word, "0123456789") == "" || word == "set" || word == "data"
	})
}

// split returns the first step that is a split, or the zero step.
func (r route) split() step {
	for _, s := range r {
		if s.split != "" {
			return s
		}
	}
	return step{}
}

// class is the same for the folders of one class in all splits. With paired, a folder that is only named as images is no class.
func (r route) class(paired bool) string {
	var names []string
	for _, s := range r {
		switch {
		case s.split != "":
			names = append(names, subjectOf(s.name)...)
		case !paired || s.role != masks.Image || len(subjectOf(s.name)) > 0:
			names = append(names, s.name)
		}
	}
	// This sorts as a walk of the folders does.
	return strings.Join(names, "\x00")
}

// companionSteps counts the steps that are named as masks. A folder of masks has more than that of its images.
func (r route) companionSteps() int {
	count := 0
	for _, s := range r {
		if s.role.IsCompanion() {
			count++
		}
	}
	return count
}

func (r route) has(role masks.Role) bool {
	return slices.ContainsFunc(r, func(s step) bool { return s.role == role })
}

// strictKey is the same for images/train and train_masks: it is the route without the words for roles.
func (r route) strictKey() string {
	var key []string
	for _, s := range r {
		if s.role == masks.None && s.split == "" {
			key = append(key, s.name)
			continue
		}
		for _, word := range masks.Words(s.name) {
			if split := format.SplitOf(word); split != "" {
				key = append(key, split)
			} else if masks.RoleOfWord(word) == masks.None {
				key = append(key, word)
			}
		}
	}
	return strings.ToLower(strings.Join(key, "/"))
}

// looseKey is also the same for PNGImages and PedMasks: of a step that has a role, it keeps only the split.
func (r route) looseKey() string {
	var key []string
	for _, s := range r {
		if s.split != "" {
			key = append(key, s.split)
		} else if s.role == masks.None {
			key = append(key, s.name)
		}
	}
	return strings.Join(key, "/")
}
