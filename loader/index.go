package loader

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/nametable"
)

// index is a file that names image files: an imdb, a list, a VOC set, COCO's JSON or a roidb.
type index struct {
	file  string
	names *nametable.Table
	// chosen are the places among names of the split that was opened, or nil for all.
	chosen []int32
	// label appends that of the image at a place. It is nil if there are none.
	label  func(label []float64, place int) []float64
	search search
	where  relocation
}

func (x *index) len() int {
	if x.chosen != nil {
		return len(x.chosen)
	}
	return x.names.Len()
}

func (x *index) place(unit int) int {
	if x.chosen != nil {
		return int(x.chosen[unit])
	}
	return unit
}

func (x *index) name(unit int) string { return x.names.At(x.place(unit)) }

// indexes are read one after another, as the sets of 2007_trainval+2012_trainval are.
type indexes []*index

// openIndexes looks for the images. If they are not found, the data set can still be inspected.
func (o *opener) openIndexes(all indexes) *imageFiles {
	files := &imageFiles{fileCatalogue: all, limits: o.budget.Limits}
	o.info.Images = all.units()
	var roots []string
	for _, x := range all {
		unnamed := 0
		for unit := range x.len() {
			if x.name(unit) == "" {
				unnamed++
			}
		}
		if unnamed == x.len() {
			files.lost = fmt.Errorf("%s: every name in the set %s is empty; choose another with --set", x.file, o.info.Set)
			return files
		} else if unnamed > 0 {
			o.info.warn("The index has an empty name for %s.", human.Count(unnamed, "image"))
		}
		if x.where, files.lost = findImages(x, o.Root); files.lost != nil {
			return files
		}
		roots = append(roots, x.where.roots()...)
	}
	roots = withoutSeen(roots, map[string]bool{}, func(root string) string { return root })
	o.info.Root, o.info.Bytes = strings.Join(roots, ";"), files.measure(o.ctx, sizeSample)
	return files
}

func (all indexes) units() (count int) {
	for _, x := range all {
		count += x.len()
	}
	return count
}

func (all indexes) find(unit int) (*index, int) {
	for unit >= all[0].len() {
		unit, all = unit-all[0].len(), all[1:]
	}
	return all[0], unit
}

func (all indexes) storedName(i int) string {
	x, unit := all.find(i)
	return x.name(unit)
}

func (all indexes) path(i int) string {
	x, unit := all.find(i)
	return x.where.path(x.name(unit))
}

func (all indexes) otherPaths(i int) []string {
	x, unit := all.find(i)
	return x.where.otherPaths(x.name(unit))
}

func (all indexes) appendLabel(label []float64, i int) []float64 {
	if x, unit := all.find(i); x.label != nil {
		return x.label(label, x.place(unit))
	}
	return label
}

// chooseSet keeps one of the splits that an index records, by default train. setOf names the split of each of count images.
func chooseSet(count int, setOf func(place int) string, info *Info) (chosen []int32, sets map[string]int, err error) {
	sets = map[string]int{}
	for place := 0; setOf != nil && place < count; place++ {
		sets[setOf(place)]++
	}
	if info.Set == "" {
		if info.Set = "train"; sets["train"] == 0 {
			info.Set = "all"
		}
	}
	for place := range count {
		if info.Set == "all" || setOf != nil && setOf(place) == info.Set {
			chosen = append(chosen, int32(place))
		}
	}
	if len(chosen) == 0 {
		return nil, nil, noSuchSet(info.Set, sets)
	}
	return chosen, sets, nil
}

func noSuchSet[T any](set string, sets map[string]T) error {
	return fmt.Errorf("no images are in the set %q; give --set one of: %s", set, listed(append(slices.Sorted(maps.Keys(sets)), "all")))
}

// stoppable is a file whose reads fail once the context has ended.
type stoppable struct {
	ctx  context.Context
	file *os.File
}

func (s stoppable) ReadAt(p []byte, offset int64) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.file.ReadAt(p, offset)
}

// parseFile names the file in any error.
func parseFile(ctx context.Context, path string, parse func(*io.SectionReader) error) error {
	file, size, err := openRegular(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := parse(io.NewSectionReader(stoppable{ctx, file}, 0, size)); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
