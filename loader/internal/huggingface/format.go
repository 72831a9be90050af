// Package huggingface is the format of images in Parquet and Arrow files, as the datasets library
// keeps them: shards, a clone of a Hub repository, the output of save_to_disk, or its cache.
package huggingface

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/arrow"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/listing"
	"github.com/iobound/iobound/loader/internal/parquet"
	"github.com/iobound/iobound/loader/internal/store"
)

// Format is a data set of Parquet or Arrow files. Info.Kind says which.
type Format struct{}

// Traits implements format.Format.
func (Format) Traits() format.Traits {
	return format.Traits{Name: "Parquet or Arrow", TakesColumn: true, Endings: shardEndings}
}

// Detect implements format.Format.
func (Format) Detect(_ context.Context, c *format.Candidate) format.Match {
	if arrow.IsStart(c.Head) {
		return format.Certain
	}
	// A list may start with the same four letters.
	if _, isText := c.Text(); parquet.IsStart(c.Head) && !isText {
		return format.Certain
	}
	return format.Possible.If(isShard(c.Path))
}

// DetectFolder implements format.FolderDetector. It leaves a folder whose tables only describe other data.
func (Format) DetectFolder(ctx context.Context, r *format.Request, path string, top *listing.Folder) (format.Found, error) {
	t := findShards(ctx, r.Store, path, top)
	if len(t.shards) == 0 || t.hasOtherData() && !t.holdsImages(ctx, r) {
		return format.Found{}, nil
	}
	found := format.Found{Members: []string{path}}
	if t.images > manyImages {
		found.Warnings = []string{"The Parquet or Arrow files are read, and not the image files beside them. For those, give their own folder."}
	}
	return found, nil
}

// Open implements format.Format.
func (Format) Open(ctx context.Context, r *format.Request, paths []string) (format.Source, error) {
	shards, err := collect(ctx, r, paths)
	if err != nil {
		return nil, err
	}
	chosen, err := chooseSplit(shards, r.Info)
	if err != nil {
		return nil, err
	}
	files, err := openAll(ctx, r, chosen)
	if err != nil {
		return nil, err
	}
	d := &dataSet{store: r.Store, limits: r.Budget.Limits, shards: shards, apart: r.Options.CountsFiles()}
	if d.columns, err = chooseColumns(ctx, r, files[0]); err != nil {
		return nil, err
	}
	d.files = slices.DeleteFunc(files, func(f *file) bool {
		err := f.bind(d.columns)
		if err != nil {
			leaveOut(r.Info, f.path, err)
		}
		return err != nil
	})
	s := newSource(d, partsOf(d.files), everyRow)
	if err := s.study(ctx, r); err != nil {
		return nil, err
	}
	s.describe(r.Info)
	d.describe(r.Info)
	return s, nil
}

// collect returns the files that were named, and those in the folders that were.
func collect(ctx context.Context, r *format.Request, paths []string) ([]shard, error) {
	var shards []shard
	for _, path := range paths {
		top := r.Listings[store.AsFolder(path)]
		if top == nil {
			shards = append(shards, namedShard(path))
			continue
		}
		found, err := findShards(ctx, r.Store, path, top).choose(ctx, r)
		if err != nil {
			return nil, err
		}
		shards = append(shards, found...)
	}
	return shards, nil
}

func (d *dataSet) describe(info *format.Info) {
	info.Kind = strings.ToLower(d.files[0].kind)
	blocks := 0
	for _, f := range d.files {
		blocks += len(f.Blocks)
	}
	info.Layout = fmt.Sprintf("%s, %s", human.Count(len(d.files), d.files[0].kind+" file"), d.files[0].countBlocks(blocks))
	info.Root = d.finder.root
	info.Understand(d.columns.explain(d.apart))
	info.Packed = true
	info.ClassNames = d.columns.classNames
	info.HasBoxes = d.columns.boxes != nil
}
