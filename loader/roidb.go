package loader

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"regexp"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/roidb"
)

var vocCacheName = regexp.MustCompile(`voc_(\d+)_(.+?)_(gt|selective_search)_roidb`)

func (o *opener) openROIDB(paths []string) (format, error) {
	var all indexes
	var unnamed error
	boxes := 0
	o.info.Recipe = "detect"
	for _, path := range paths {
		var cache *roidb.Cache
		if err := parseFile(o.ctx, path, func(file *io.SectionReader) (err error) {
			cache, err = roidb.Read(file, file.Size(), o.budget)
			return err
		}); err != nil {
			return nil, err
		}
		x := &index{file: path, names: &cache.Names, search: search{near: around(path, 2)}}
		if cache.Labels != nil {
			o.info.Recipe, x.label = "none", func(label []float64, place int) []float64 { return append(label, cache.Labels[place]) }
		}
		if cache.Named == 0 {
			unnamed = cmp.Or(unnamed, o.nameBySet(x))
		}
		all, boxes = append(all, x), boxes+cache.Boxes
	}
	files := o.openIndexes(all)
	o.info.Layout, files.facts.Boxes, files.lost = several("pickled roidb", len(all)), boxes, cmp.Or(unnamed, files.lost)
	return files, nil
}

// nameBySet is for py-faster-rcnn's caches, whose entry i is line i of the set that they are named after.
func (o *opener) nameBySet(x *index) error {
	problem := x.file + `: its entries have no "image" key, as in py-faster-rcnn, so it cannot name its images`
	parts := vocCacheName.FindStringSubmatch(filepath.Base(x.file))
	if parts == nil {
		return fmt.Errorf("%s; give the VOC devkit or COCO's JSON that it was made from", problem)
	}
	top := cmp.Or(o.Root, around(x.file, 1)[1])
	setFiles := newDevkit([]string{top + "/VOCdevkit" + parts[1], top + "/VOCdevkit", top}).named(parts[1] + "_" + parts[2])
	if setFiles == nil {
		return fmt.Errorf("%s; give --root the VOC devkit that has the set %s_%s, or give that devkit as the data set", problem, parts[1], parts[2])
	}
	sets, err := o.readVOCSets(setFiles[:1])
	if err != nil {
		return fmt.Errorf("%s, and its set cannot be read: %w", problem, err)
	} else if count := sets[0].names.Len(); count != x.names.Len() {
		return fmt.Errorf("%s, and %s lists %s for its %s entries; the cache is stale, so give the devkit as the data set",
			problem, setFiles[0], human.Count(count, "image"), human.Number(x.names.Len()))
	}
	x.names, x.search = sets[0].names, sets[0].search
	x.search.below = append(x.search.below, "VOCdevkit"+parts[1]+"/VOC"+parts[1]+"/JPEGImages", "VOCdevkit/VOC"+parts[1]+"/JPEGImages")
	return nil
}
