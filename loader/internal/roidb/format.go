// Package roidb is the format of the gt_roidb.pkl caches of detection code.
package roidb

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"regexp"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/index"
	"github.com/iobound/iobound/loader/internal/pickles"
	"github.com/iobound/iobound/loader/internal/store"
	"github.com/iobound/iobound/loader/internal/voc"
)

var vocCacheName = regexp.MustCompile(`voc_(\d+)_(.+?)_(gt|selective_search)_roidb`)

// Format is a data set of pickled caches.
type Format struct{}

// Traits implements format.Format.
func (Format) Traits() format.Traits {
	return format.Traits{Name: "roidb", SplitByName: true, Endings: []string{".pkl"}}
}

// Detect implements format.Format.
func (Format) Detect(_ context.Context, c *format.Candidate) format.Match {
	// Protocol 0 has no header, and starts with the list itself.
	isProtocol0 := c.Ending == ".pkl" && bytes.HasPrefix(c.Head, []byte("(l"))
	return format.Likely.If(pickles.IsStart(c.Head) || isProtocol0)
}

// Open implements format.Format.
func (Format) Open(ctx context.Context, r *format.Request, paths []string) (format.Source, error) {
	var chain index.Chain
	var unnamed error
	boxes := 0
	r.Info.Recipe = "detect"
	for _, path := range paths {
		var cache *Cache
		err := store.Parse(ctx, r.Store, path, func(file *io.SectionReader) (err error) {
			cache, err = Read(file, file.Size(), r.Budget)
			return err
		})
		if err != nil {
			return nil, err
		}
		x := &index.Index{File: path, Names: &cache.Names, Search: index.Search{Near: index.Around(path, 2)}}
		x.Label = cache.appendLabel
		x.CheckLabel = cache.checkLabel
		if cache.Labels[0].IsNumber {
			// Only MTCNN has labels, and its images are crops already.
			r.Info.Recipe = "none"
		}
		if cache.Named == 0 {
			err := takeNamesFromSet(ctx, r, x)
			unnamed = cmp.Or(unnamed, err)
		}
		chain = append(chain, x)
		boxes += cache.Boxes
	}
	r.Info.HasBoxes = boxes > 0
	source := chain.Open(ctx, r)
	source.NotFound = cmp.Or(unnamed, source.NotFound)
	source.Describe = func(_ context.Context, c *format.Contents) error {
		c.Boxes = boxes
		return nil
	}
	r.Info.Layout = format.InFiles("pickled roidb", len(chain))
	return source, nil
}

// takeNamesFromSet is for py-faster-rcnn's caches, whose entry i is line i of the VOC set that they are named after.
func takeNamesFromSet(ctx context.Context, r *format.Request, x *index.Index) error {
	problem := x.File + `: its entries have no "image" key, as in py-faster-rcnn, so it cannot name its images`
	match := vocCacheName.FindStringSubmatch(filepath.Base(x.File))
	if match == nil {
		return fmt.Errorf("%s; give the VOC devkit or COCO's JSON that it was made from", problem)
	}
	year := match[1]
	set := year + "_" + match[2]
	top := cmp.Or(r.Options.Root, index.Around(x.File, 1)[1])
	setFiles := voc.ReadDevkit(ctx, r.Store, top+"/VOCdevkit"+year, top+"/VOCdevkit", top).SetFiles(set)
	if setFiles == nil {
		return fmt.Errorf("%s; give --root the VOC devkit that has the set %s, or give that devkit as the data set", problem, set)
	}
	sets, err := voc.ReadSets(ctx, r, setFiles[:1])
	if err != nil {
		return fmt.Errorf("%s, and its set cannot be read: %w", problem, err)
	}
	names := sets[0].Names
	if names.Len() != x.Names.Len() {
		return fmt.Errorf("%s, and %s lists %s for its %s entries; the cache is stale, so give the devkit as the data set",
			problem, setFiles[0], human.Count(names.Len(), "image"), human.Number(x.Names.Len()))
	}
	x.Names = names
	x.Search = sets[0].Search
	images := "/VOC" + year + "/JPEGImages"
	x.Search.Below = append(x.Search.Below, "VOCdevkit"+year+images, "VOCdevkit"+images)
	return nil
}
