// Package coco is the format of COCO's JSON index, and of data sets that copy its form.
package coco

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/index"
	"github.com/iobound/iobound/loader/internal/nametable"
	"github.com/iobound/iobound/loader/internal/store"
)

// imageFolders are for the sets whose images lie in another set's folder.
var imageFolders = map[string]string{
	"minival2014":         "val2014",
	"valminusminival2014": "val2014",
	"test-dev2015":        "test2015",
	"test-dev2017":        "test2017",
}

// Format is a data set of JSON indexes.
type Format struct{}

// Traits implements format.Format.
func (Format) Traits() format.Traits { return format.Traits{Name: "coco", SplitByName: true} }

// Detect implements format.Format.
func (Format) Detect(_ context.Context, c *format.Candidate) format.Match {
	text, isText := c.Text()
	return format.Possible.If(isText && (c.Ending == ".json" || bytes.HasPrefix(text, []byte("{"))))
}

// Open implements format.Format. It reads each file only up to the end of its list of images.
func (Format) Open(ctx context.Context, r *format.Request, paths []string) (format.Source, error) {
	var chain index.Chain
	for _, path := range paths {
		x, err := readIndex(ctx, r, path)
		if err != nil {
			return nil, err
		}
		chain = append(chain, x)
	}
	source := chain.Open(ctx, r)
	source.Describe = func(ctx context.Context, c *format.Contents) error {
		boxes, classes, err := countAll(ctx, r, paths)
		if err != nil {
			c.Warnings = append(c.Warnings, "The list of images is whole, but not what follows it: "+err.Error()+".")
		}
		c.Boxes = boxes
		c.Classes = classes
		return nil
	}
	r.Info.Layout = format.InFiles("COCO JSON", len(chain))
	r.Info.Recipe = "detect"
	r.Info.HasBoxes = true
	return source, nil
}

func readIndex(ctx context.Context, r *format.Request, path string) (*index.Index, error) {
	stem := index.Stem(path)
	set := stem[strings.LastIndex(stem, "_")+1:]
	folder := cmp.Or(imageFolders[set], set)
	var names nametable.Table
	err := store.Parse(ctx, r.Store, path, func(file *io.SectionReader) (err error) {
		names, err = Images(file, folder, r.Budget)
		return err
	})
	if err != nil {
		return nil, err
	}
	search := index.Search{
		Near:  index.Around(path, 1),
		Below: []string{"images/" + folder, folder, "images", "data", "JPEGImages"},
	}
	return &index.Index{File: path, Names: &names, Search: search}, nil
}

// countAll counts the annotations of all the files, which share their categories.
func countAll(ctx context.Context, r *format.Request, paths []string) (boxes, classes int, err error) {
	for _, path := range paths {
		err := store.Parse(ctx, r.Store, path, func(file *io.SectionReader) error {
			annotations, categories, err := Count(file, r.Budget.Limits)
			boxes += annotations
			classes = max(classes, categories)
			return err
		})
		if err != nil {
			return 0, 0, err
		}
	}
	return boxes, classes, nil
}
