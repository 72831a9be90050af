// Package voc is the format of Pascal VOC: a devkit with a folder per year, whose sets list the ids of images.
package voc

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/index"
	"github.com/iobound/iobound/loader/internal/list"
	"github.com/iobound/iobound/loader/internal/listing"
	"github.com/iobound/iobound/loader/internal/store"
)

// Format is a data set of devkits, or of the files of sets.
type Format struct{}

// Traits implements format.Format.
func (Format) Traits() format.Traits {
	return format.Traits{Name: "voc", Hints: map[string]string{".xml": "an XML file is no data set; give the folder of images or, for Pascal VOC, the VOC devkit's folder"}}
}

// Detect implements format.Format. A set is a list that lies below ImageSets.
func (Format) Detect(ctx context.Context, c *format.Candidate) format.Match {
	_, isText := c.Text()
	return format.Possible.If(isText && yearOf(ctx, c.Store, c.Path) != "")
}

// DetectFolder implements format.FolderDetector.
func (Format) DetectFolder(ctx context.Context, r *format.Request, path string, top *listing.Folder) (format.Found, error) {
	// The set may name a folder of images, even in a devkit.
	if slices.Contains(top.Subfolders(), r.Options.Set) || len(findYears(ctx, r.Store, path, top)) == 0 {
		return format.Found{}, nil
	}
	return format.Found{Members: []string{path}}, nil
}

// Open implements format.Format.
func (Format) Open(ctx context.Context, r *format.Request, paths []string) (format.Source, error) {
	folders := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !store.IsFolder(ctx, r.Store, path) })
	devkit := ReadDevkit(ctx, r.Store, folders...)
	var setFiles []string
	var err error
	switch len(folders) {
	case len(paths):
		setFiles, err = devkit.choose(r.Info)
	case 0:
		setFiles, err = format.ChoosePaths(paths, r.Info)
	default:
		err = fmt.Errorf("%s: a devkit and a set's file cannot be read as one data set; give one at a time", format.Listed(paths))
	}
	if err != nil {
		return nil, err
	}
	chain, err := ReadSets(ctx, r, setFiles)
	if err != nil {
		return nil, err
	}
	addMasks(ctx, r.Store, chain)
	source := chain.Open(ctx, r)
	source.Describe = func(ctx context.Context, c *format.Contents) error {
		c.Sets = countSets(ctx, *r, devkit)
		return countObjects(ctx, r.Store, chain, c)
	}
	r.Info.Layout = format.InFiles("Pascal VOC sets", len(chain))
	r.Info.Recipe = "detect"
	// The sets with masks are for segmentation, which uses no boxes.
	r.Info.HasBoxes = r.Info.ImagesPerSample == 0
	return source, nil
}

// ReadSets reads the files of sets, and leaves out the empty ones.
func ReadSets(ctx context.Context, r *format.Request, setFiles []string) (index.Chain, error) {
	type image struct{ year, id string }
	seen := map[image]bool{}
	var chain index.Chain
	for _, path := range setFiles {
		// Devkits come with empty sets.
		if len(setFiles) > 1 && store.SizeOf(ctx, r.Store, path) == 0 {
			continue
		}
		rows, err := list.Read(ctx, r, path, "")
		if err != nil {
			return nil, err
		}
		year := yearOf(ctx, r.Store, path)
		yearName := filepath.Base(r.Store.Resolve(ctx, year))
		x := &index.Index{
			File:   path,
			Names:  &rows.Names,
			Search: index.Search{Near: []string{year}, Below: []string{"JPEGImages", yearName + "/JPEGImages"}},
		}
		for row := range rows.Names.Len() {
			key := image{year, rows.Names.At(row)}
			// trainval repeats train and val.
			if seen[key] && r.Info.Set == "all" {
				continue
			}
			seen[key] = true
			x.Chosen = append(x.Chosen, int32(row))
		}
		if x.Chosen != nil {
			chain = append(chain, x)
		}
	}
	if chain == nil {
		return nil, fmt.Errorf("%s: these sets are empty; choose another with --set", format.Listed(setFiles))
	}
	return chain, nil
}
