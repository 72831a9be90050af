// Package loader reads image data sets: RecordIO files, tar shards, image folders, MatConvNet's
// imdb.mat, lists, Pascal VOC, COCO, roidb caches and experiment files. It opens them read-only and decodes nothing.
//
// A data set is a run of units, any span of which can be read apart from the others. A unit
// may be one record, a range of bytes that holds several or none, or a whole compressed file.
package loader

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/pathspec"
)

// ErrIncomplete matches an error of Open if the data set is there, but is truncated or cannot be listed.
var ErrIncomplete = format.ErrIncomplete

// Options say which part of a data set to open, and where its pieces are.
type Options struct {
	// Root is the folder that holds the images of an index.
	Root string
	// Set is a split: train, val, test, all or a VOC set. The default is train where the format records splits, or else all.
	Set string
	// Index is a RecordIO file's .idx, if that is not beside it under the same name.
	Index string
	// WithoutIndex reads every record of a RecordIO file, whatever an .idx lists.
	WithoutIndex bool
	// Column is the one with the paths in a table: its heading, or its number from 1.
	Column string
	// Samples is "files" to count each image by itself, where several would make one sample. The default is "auto".
	Samples string
	// MaxRecordBytes bounds one stored image (1 GiB), MaxInflatedBytes what an index or a pixel imdb takes in
	// memory (three quarters of what is free), and MaxNesting the depth of its values (64).
	MaxRecordBytes, MaxInflatedBytes int64
	MaxNesting                       int
	// MaxRequests (a million) and MaxDownloadBytes (25 GB) cap what the data set may ask of object storage until it is closed.
	MaxRequests, MaxDownloadBytes int64
}

// Open opens the data set at the paths, telling its kind from the content. Several paths of one
// kind count as one data set, and so do paths joined by ";", globs, and ranges such as {000..127}.
// A path, Options.Root and Options.Index may be s3://, http:// or https:// URLs. The context is for this call only.
func Open(ctx context.Context, paths []string, options Options) (*Dataset, error) {
	if min(options.MaxRecordBytes, options.MaxInflatedBytes, int64(options.MaxNesting), options.MaxRequests, options.MaxDownloadBytes) < 0 {
		return nil, errors.New("a limit cannot be below 0")
	}
	at, err := locate(ctx, paths, options)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	return openAt(ctx, at, options)
}

// Reopen opens the whole data set again, with other options but the same Root and Index. Unlike Open on Info.Paths,
// it keeps what signs requests to object storage, and counts toward the same caps.
func (d *Dataset) Reopen(ctx context.Context, options Options) (*Dataset, error) {
	return openAt(ctx, d.place, options)
}

func openAt(ctx context.Context, at place, options Options) (*Dataset, error) {
	options.Root = at.root
	options.Index = at.index
	files := &fileLog{Store: at.newStore()}
	r := format.NewRequest(files, formats, format.Options(options))
	source, err := open(ctx, r, at.patterns, files)
	// Once the context has ended or the storage has failed, files seem to be missing, so no other outcome can be trusted.
	err = cmp.Or(ctx.Err(), at.failure(), withURLs(err))
	if err != nil {
		_ = r.Store.Close() // its files were only read
		return nil, err
	}
	at.restoreURLs(r.Info)
	return &Dataset{info: *r.Info, source: source, store: r.Store, place: at, files: files.stop(r.Info)}, nil
}

func open(ctx context.Context, r *format.Request, patterns []string, files *fileLog) (format.Source, error) {
	r.Info.Paths = pathspec.Split(ctx, r.Store, patterns)
	paths, err := pathspec.Expand(ctx, r.Store, r.Info.Paths)
	if err != nil {
		return nil, err
	}
	f, members, err := r.Detect(ctx, paths)
	if err != nil {
		return nil, err
	}
	files.start(paths, members)
	if s := r.Options.Samples; s != "" && s != "auto" && s != "files" {
		return nil, fmt.Errorf("unknown way to count samples, %q; use auto or files", s)
	}
	traits := f.Traits()
	if r.Options.Index != "" && (!traits.TakesIndex || len(members) != 1) {
		return nil, fmt.Errorf("the index %s needs a single RecordIO file; of several, each .idx is found beside its file", r.Options.Index)
	}
	if r.Options.Root != "" && traits.HoldsImages {
		r.Info.Warnf("--root is not used: this data set holds its images itself.")
	}
	if r.Options.Column != "" && !traits.TakesColumn {
		r.Info.Warnf("--column is not used: this data set is not a table.")
	}
	if traits.SplitByName {
		members, err = format.ChoosePaths(members, r.Info)
		if err != nil {
			return nil, err
		}
	}
	return r.OpenAs(ctx, f, members)
}
