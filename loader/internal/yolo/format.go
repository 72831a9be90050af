// Package yolo is the format of Ultralytics' data.yaml, which names the folders or lists of each split's images.
package yolo

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/iobound/iobound/internal/yamlfile"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/index"
	"github.com/iobound/iobound/loader/internal/listing"
	"github.com/iobound/iobound/loader/internal/store"
)

// maxCandidates bounds the YAML files of one folder that are looked into.
const maxCandidates = 16

// Format is the data set of one data.yaml.
type Format struct{}

// Traits implements format.Format.
func (Format) Traits() format.Traits { return format.Traits{Name: "yolo", Single: true} }

// Detect implements format.Format.
func (Format) Detect(_ context.Context, c *format.Candidate) format.Match {
	text, isText := c.Text()
	return format.Possible.If(isText && yamlfile.IsUltralytics(c.Path, text))
}

// DetectFolder implements format.FolderDetector. Of several files it takes data.yaml, or the one that is named after the folder.
func (Format) DetectFolder(ctx context.Context, r *format.Request, path string, top *listing.Folder) (format.Found, error) {
	var found format.Found
	var files []string
	for _, name := range yamlNames(top) {
		file := filepath.Join(path, name)
		c, err := load(ctx, r, file)
		switch {
		case err != nil && index.Stem(name) == "data":
			found.Warnings = append(found.Warnings, fmt.Sprintf("Not used: %v.", err))
		case err == nil && c.classes > 0 && !hasClassFolders(ctx, r.Store, path, c):
			files = append(files, file)
		}
	}
	for _, stem := range []string{"data", "dataset", filepath.Base(r.Store.Resolve(ctx, path))} {
		if at := slices.IndexFunc(files, func(file string) bool { return index.Stem(file) == stem }); at >= 0 {
			files = files[at : at+1]
		}
	}
	if len(files) > 1 {
		return found, fmt.Errorf("%s holds several of Ultralytics' data sets; give one of: %s", path, format.Listed(files))
	}
	found.Members = files
	return found, nil
}

func yamlNames(top *listing.Folder) []string {
	var names []string
	for i := 0; i < top.Others.Len() && len(names) < maxCandidates; i++ {
		if yamlfile.HasEnding(top.Others.At(i)) {
			names = append(names, top.Others.At(i))
		}
	}
	return names
}

// hasClassFolders tells a data set for classification, which Ultralytics reads as a folder of images.
func hasClassFolders(ctx context.Context, s store.Store, folder string, c *config) bool {
	return c.firstClass != "" && store.IsFolder(ctx, s, filepath.Join(folder, "train", c.firstClass)) &&
		!store.IsFolder(ctx, s, filepath.Join(folder, "train", "labels"))
}

func load(ctx context.Context, r *format.Request, path string) (c *config, err error) {
	err = store.Parse(ctx, r.Store, path, func(file *io.SectionReader) error {
		c, err = readConfig(file, r.Budget.Limits)
		return err
	})
	return c, err
}

// Open implements format.Format.
func (Format) Open(ctx context.Context, r *format.Request, paths []string) (format.Source, error) {
	c, err := load(ctx, r, paths[0])
	if err != nil {
		return nil, err
	}
	d := &dataset{config: c, file: paths[0], root: r.Options.Root}
	// The option leads to the data set's folder, and says nothing about the images within it.
	r.Options.Root = ""
	if r.Info.Set == "" && c.sets["train"] == nil {
		r.Info.Set = "all"
	}
	r.Info.Set = cmp.Or(r.Info.Set, "train")
	chain, err := d.readSet(ctx, r, r.Info.Set)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d.file, err)
	}
	source := chain.Open(ctx, r)
	source.Describe = func(ctx context.Context, contents *format.Contents) error {
		contents.Classes = c.classes
		contents.Sets = d.countSets(ctx, *r, chain.Units())
		if source.NotFound == nil {
			return countBoxes(ctx, r.Store, chain, contents)
		}
		return ctx.Err()
	}
	r.Info.Layout = "Ultralytics data set"
	r.Info.Understand(fmt.Sprintf("Read as Ultralytics reads %s, with the long side scaled to %d pixels. For another size, set imgsz in that file.", d.file, c.side))
	r.Info.Recipe = "detect"
	r.Info.Scale = [2]int{c.side, c.side}
	r.Info.Flip = true
	r.Info.HasBoxes = true
	if c.grey {
		r.Info.Channels = 1
	}
	return source, nil
}
