package loader

import (
	"fmt"

	"github.com/iobound/iobound/loader/internal/matfile"
	"github.com/iobound/iobound/loader/internal/nametable"
)

// widerCrop is the side of the crops that Tiny Faces trains on.
const widerCrop = 500

func (o *opener) openPathIMDB(path string, names []string, top, fields matfile.Struct) (format, error) {
	shared, err := newIMDB(fields, len(names), o.info)
	if err != nil {
		return nil, err
	}
	stored, err := top.Get("imageDir")
	if err != nil {
		return nil, err
	}
	imageDir, _ := stored.(matfile.Text)
	x := &index{
		file: path, names: &nametable.Table{}, chosen: shared.chosen, label: shared.labelAt,
		search: search{imageDir: string(imageDir[:min(len(imageDir), nametable.MaxNameBytes)]), near: around(path, 1), asRecordedFirst: true},
	}
	for i, name := range names {
		if err := x.names.AddWithin(name, o.budget); err != nil {
			return nil, fmt.Errorf("images.name{%d}: %w", i+1, err)
		}
	}
	o.info.Layout += " of paths"
	// These only set a default, so one that cannot be read is no reason to stop.
	labels, _ := top.Get("labels")
	boxes, _ := top.Get("boxes")
	if wider, _ := labels.(matfile.Struct); wider["rects"] != nil {
		o.info.Layout, o.info.Recipe, o.info.CropSide = o.info.Layout+", for WIDER FACE", "crop", widerCrop
	} else if _, isStruct := boxes.(matfile.Struct); isStruct {
		o.info.Layout, o.info.Recipe = o.info.Layout+", for Fast R-CNN", "detect"
	}
	files := o.openIndexes(indexes{x})
	files.facts.Sets = shared.sets
	return files, nil
}
