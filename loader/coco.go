package loader

import (
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/iobound/iobound/loader/internal/coco"
)

// cocoFolders are for the sets whose images lie in another's folder.
var cocoFolders = map[string]string{"minival2014": "val2014", "valminusminival2014": "val2014", "test-dev2015": "test2015", "test-dev2017": "test2017"}

func (o *opener) openCOCO(paths []string) (format, error) {
	var all indexes
	for _, path := range paths {
		set := stem(path)[strings.LastIndex(stem(path), "_")+1:]
		folder := cmp.Or(cocoFolders[set], set)
		x := &index{file: path, search: search{near: around(path, 1), below: []string{"images/" + folder, folder, "images", "data", "JPEGImages"}}}
		if err := parseFile(o.ctx, path, func(file *io.SectionReader) error {
			names, err := coco.Images(file, folder, o.budget)
			x.names = &names
			return err
		}); err != nil {
			return nil, err
		}
		all = append(all, x)
	}
	files := o.openIndexes(all)
	files.describe = func(ctx context.Context, c *Contents) error {
		for _, path := range paths {
			if err := parseFile(ctx, path, func(file *io.SectionReader) error {
				annotations, categories, err := coco.Count(file, o.budget.Limits)
				c.Boxes, c.Classes = c.Boxes+annotations, max(c.Classes, categories)
				return err
			}); err != nil {
				c.Boxes, c.Classes, c.Warnings = 0, 0, append(c.Warnings, "The list of images is whole, but not what follows it: "+err.Error()+".")
				break
			}
		}
		return ctx.Err()
	}
	o.info.Kind, o.info.Layout, o.info.Recipe = kindCOCO, several("COCO JSON", len(all)), "detect"
	return files, nil
}
