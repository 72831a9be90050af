package folder

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/imagefiles"
	"github.com/iobound/iobound/loader/internal/masks"
	"github.com/iobound/iobound/loader/internal/nametable"
)

const (
	// probedNames is how many names at each end of a folder are looked at for masks among the images.
	probedNames = 8
	// maxCompared is the most masks that an image's name is compared with, one by one.
	maxCompared = 64
)

// file is an image file in a listed folder.
type file struct {
	in   *node
	name string
}

func (f file) path() string { return f.in.path + f.name }

// asOther takes everything for a mask but a photograph that is the network's target.
func (f file) asOther() imagefiles.Other {
	_, role := masks.SplitFile(f.name)
	return imagefiles.Other{Path: f.path(), IsMask: role == masks.Mask || f.in.route.has(masks.Mask)}
}

func filesOf(nodes []*node) []file {
	var files []file
	for _, n := range nodes {
		for i := range n.Images.Len() {
			files = append(files, file{n, n.Images.At(i)})
		}
	}
	return files
}

// pairing makes one sample of an image and its masks. It takes the masks out of the nodes' images.
type pairing struct {
	// example is the first image that has a mask, and that mask.
	example [2]string
	byOrder bool
	// unused counts the masks that are part of no sample, and orphans those of them that have no image.
	unused, orphans int
	firstOrphan     string
	// unmatched is a folder that is named as masks are, and whose files fit no images.
	unmatched string
}

func pair(nodes []*node) *pairing {
	p := &pairing{}
	for _, group := range groupBy(nodes, route.strictKey) {
		images, companions := splitByRole(group)
		p.pairFolders(images, companions, true)
	}
	for _, group := range groupBy(nodes, route.looseKey) {
		images, companions := splitByRole(group)
		// face_images and mask_images are classes, and both hold photographs.
		if len(images) == 1 && images[0].route.has(masks.Image) && !slices.ContainsFunc(companions, startsWithJPEG) {
			p.pairFolders(images, companions, false)
		}
	}
	for _, n := range nodes {
		if !n.paired && mayHoldMasks(&n.Images) {
			p.pairWithin(n)
		}
	}
	return p
}

func (p *pairing) found() bool { return p.example[0] != "" }

// groupBy groups the nodes that hold images and are not yet paired, in the order of their first.
func groupBy(nodes []*node, keyOf func(route) string) [][]*node {
	var groups [][]*node
	places := map[string]int{}
	for _, n := range nodes {
		if n.Images.Len() == 0 || n.paired {
			continue
		}
		key := keyOf(n.route)
		if _, known := places[key]; !known {
			places[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], n)
	}
	return groups
}

func splitByRole(group []*node) (images, companions []*node) {
	least := group[0].route.companionSteps()
	for _, n := range group {
		least = min(least, n.route.companionSteps())
	}
	for _, n := range group {
		if n.route.companionSteps() == least {
			images = append(images, n)
		} else {
			companions = append(companions, n)
		}
	}
	return images, companions
}

func startsWithJPEG(n *node) bool { return codec.Named(n.Images.At(0)) == "JPEG" }

// pairFolders goes by the files' names. With sure, the folders' names leave no doubt, and the files' order will do.
func (p *pairing) pairFolders(imageNodes, maskNodes []*node, sure bool) {
	if maskNodes == nil {
		return
	}
	images, candidates := filesOf(imageNodes), filesOf(maskNodes)
	matches := matchByName(images, candidates)
	if matches == nil && sure && len(imageNodes) == 1 && len(maskNodes) == 1 && imageNodes[0].route.has(masks.Image) {
		matches = matchByOrder(images, candidates)
		p.byOrder = p.byOrder || matches != nil
		if matches == nil {
			p.unmatched = cmp.Or(p.unmatched, maskNodes[0].path)
		}
	}
	if matches != nil {
		p.apply(slices.Concat(imageNodes, maskNodes), images, candidates, matches)
	}
}

// mayHoldMasks spares a large folder of photographs a look at every name.
func mayHoldMasks(names *nametable.Table) bool {
	for i := range min(names.Len(), probedNames) {
		for _, at := range []int{i, names.Len() - 1 - i} {
			if _, role := masks.SplitFile(names.At(at)); role.IsCompanion() {
				return true
			}
		}
	}
	return false
}

// pairWithin pairs 7.png with 7_mask.png in the same folder.
func (p *pairing) pairWithin(n *node) {
	var images, candidates []file
	for _, f := range filesOf([]*node{n}) {
		if _, role := masks.SplitFile(f.name); role.IsCompanion() {
			candidates = append(candidates, f)
		} else {
			images = append(images, f)
		}
	}
	if matches := matchByName(images, candidates); matches != nil {
		p.apply([]*node{n}, images, candidates, matches)
	}
}

// apply leaves the nodes with the images alone, each with the candidates that matches has for it.
func (p *pairing) apply(nodes []*node, images, candidates []file, matches [][]int) {
	for _, n := range nodes {
		// The listing may be shared with the request.
		listed := *n.Folder
		listed.Images = nametable.Table{}
		n.Folder = &listed
		n.paired = true
	}
	matched := make([]bool, len(candidates))
	used := make([]bool, len(candidates))
	for i, image := range images {
		for _, at := range matches[i] {
			matched[at] = true
		}
		var others []imagefiles.Other
		for _, at := range forTraining(matches[i], candidates) {
			used[at] = true
			others = append(others, candidates[at].asOther())
		}
		image.in.Images.Add(image.name)
		image.in.others.Add(others)
		if others != nil && !p.found() {
			p.example = [2]string{image.path(), others[0].Path}
		}
	}
	for at, candidate := range candidates {
		if !used[at] {
			p.unused++
		}
		if !matched[at] {
			p.orphans++
			p.firstOrphan = cmp.Or(p.firstOrphan, candidate.path())
		}
	}
}

// matchByName returns each image's masks, or nil unless at least half of the masks or of the images have a match.
func matchByName(images, candidates []file) [][]int {
	byCore, byStem := map[string][]int{}, map[string][]int{}
	for at, candidate := range candidates {
		core, _ := masks.SplitFile(candidate.name)
		byCore[core] = append(byCore[core], at)
		stem := masks.Stem(candidate.name)
		byStem[stem] = append(byStem[stem], at)
	}
	sharers := map[string]int{}
	cores := make([]string, len(images))
	for i, image := range images {
		cores[i], _ = masks.SplitFile(image.name)
		sharers[cores[i]]++
	}
	matches := make([][]int, len(images))
	count := 0
	for i, image := range images {
		matches[i] = byCore[cores[i]]
		switch {
		case sharers[cores[i]] == 1:
		case len(matches[i]) > maxCompared:
			matches[i] = byStem[masks.Stem(image.name)]
		default:
			// The masks of img_7 are not those of frame_7.
			matches[i] = keep(matches[i], func(at int) bool { return isNamedAfter(candidates[at].name, image.name) })
		}
		if matches[i] != nil {
			count++
		}
	}
	// A stray picture or two beside a class that is called "mask" are no pairs.
	if count == 0 || 2*count < len(candidates) && (2*count < len(images) || !images[0].in.route.has(masks.Image)) {
		return nil
	}
	return matches
}

func isNamedAfter(mask, image string) bool {
	suffix, starts := strings.CutPrefix(masks.Stem(mask), masks.Stem(image))
	return starts && (suffix == "" || masks.RoleOf(suffix).IsCompanion())
}

// matchByOrder pairs two sorted lists of one length, as many loaders do. A lone image gets all the masks.
func matchByOrder(images, candidates []file) [][]int {
	if len(images) > 1 && len(images) != len(candidates) {
		return nil
	}
	matches := make([][]int, len(images))
	for at := range candidates {
		matches[at%len(images)] = append(matches[at%len(images)], at)
	}
	return matches
}

// forTraining picks, of the several files that Cityscapes has for an image, the one that training reads.
func forTraining(matches []int, candidates []file) []int {
	for _, kind := range []string{"_labelTrainIds.", "_labelIds."} {
		if chosen := keep(matches, func(at int) bool { return strings.Contains(candidates[at].name, kind) }); chosen != nil {
			return chosen[:1]
		}
	}
	return matches
}

func keep(all []int, test func(int) bool) []int {
	var kept []int
	for _, one := range all {
		if test(one) {
			kept = append(kept, one)
		}
	}
	return kept
}

// describe says what was guessed, and warns of what was left over.
func (p *pairing) describe(c *catalogue, info *format.Info) {
	if !p.found() {
		if p.unmatched != "" {
			info.Warnf("%s may hold masks, but their names fit no images, so each counts as a sample. If they are masks, name them after their images.", p.unmatched)
		}
		return
	}
	how := "name"
	if p.byOrder {
		how = "sorted order"
	}
	info.Understand(fmt.Sprintf("An image and its mask are one sample, paired by %s: %s with %s. %s", how, p.example[0], p.example[1], format.CountFilesHint))
	if p.orphans > 0 {
		info.Warnf("Skipped %s without an image, such as %s.", human.Count(p.orphans, "mask"), p.firstOrphan)
	}
	var bare []int
	for unit := range c.Units() {
		if c.others(unit) == nil {
			bare = append(bare, unit)
		}
	}
	if bare != nil {
		info.Warnf("No mask was found for %s, such as %s.", human.Count(len(bare), "image"), c.Path(bare[0]))
	}
}
