package imdb

import (
	"context"
	"fmt"

	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/index"
	"github.com/iobound/iobound/loader/internal/matfile"
	"github.com/iobound/iobound/loader/internal/nametable"
)

// widerCrop is the side of the crops that Tiny Faces trains on.
const widerCrop = 500

// openPaths opens an imdb that names its images.
func openPaths(ctx context.Context, r *format.Request, path string, names []string, top, fields matfile.Struct) (format.Source, error) {
	images, err := readRows(fields, len(names), r.Info)
	if err != nil {
		return nil, err
	}
	stored, err := top.Get("imageDir")
	if err != nil {
		return nil, err
	}
	imageDir, _ := stored.(matfile.Text)
	imageDir = imageDir[:min(len(imageDir), nametable.MaxNameBytes)]
	x := &index.Index{
		File:       path,
		Names:      &nametable.Table{},
		Chosen:     images.chosen,
		Label:      images.labels.appendRow,
		CheckLabel: images.labels.check,
		Search:     index.Search{ImageDir: string(imageDir), Near: index.Around(path, 1), AsRecordedFirst: true},
	}
	for i, name := range names {
		if err := x.Names.AddWithin(name, r.Budget); err != nil {
			return nil, fmt.Errorf("images.name{%d}: %w", i+1, err)
		}
	}
	r.Info.Layout += " of paths"
	describeTask(top, r.Info)
	source := index.Chain{x}.Open(ctx, r)
	source.Describe = func(_ context.Context, c *format.Contents) error {
		c.Sets = images.sets
		return nil
	}
	return source, nil
}

// describeTask knows the imdbs of two detectors by their fields.
func describeTask(top matfile.Struct, info *format.Info) {
	// These only set a default, so one that cannot be read is no reason to stop.
	labels, _ := top.Get("labels")
	boxes, _ := top.Get("boxes")
	wider, _ := labels.(matfile.Struct)
	_, hasBoxes := boxes.(matfile.Struct)
	info.HasBoxes = hasBoxes || wider["rects"] != nil
	switch {
	case wider["rects"] != nil:
		info.Layout += ", for WIDER FACE"
		info.Recipe = "crop"
		info.CropSide = widerCrop
	case hasBoxes:
		info.Layout += ", for Fast R-CNN"
		info.Recipe = "detect"
	}
}
