// Package recordio is the format of dmlc and MXNet: .rec files of framed image records, and the
// .idx files that list them.
package recordio

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/packed"
	"github.com/iobound/iobound/loader/internal/store"
)

// Format is a data set of RecordIO files.
type Format struct{}

// Traits implements format.Format.
func (Format) Traits() format.Traits {
	return format.Traits{
		Name:        "recordio",
		SplitByName: true,
		HoldsImages: true,
		TakesIndex:  true,
		Endings:     []string{".rec", ".idx"},
		Hints:       map[string]string{".idx": "this only lists records; give the .rec file that goes with it"},
	}
}

// Open implements format.Format. With an index for each file a unit is a record; otherwise it is a range of bytes.
func (Format) Open(ctx context.Context, r *format.Request, paths []string) (format.Source, error) {
	set, files, err := openFiles(ctx, r, paths)
	if err != nil {
		return nil, err
	}
	indexed := false
	if !r.Options.WithoutIndex {
		indexed, err = loadIndexes(ctx, r, set.Parts, files)
		if err != nil {
			return nil, err
		}
	}
	r.Info.Bytes = set.Bytes
	r.Info.Packed = true
	r.Info.FixedShards = true
	r.Info.Layout = human.Count(len(paths), "RecordIO file")
	if indexed {
		r.Info.Layout += " with an index"
		return openIndexed(ctx, set, files, r.Info)
	}
	r.Info.Layout += " without an index"
	r.Info.Order = "chunk"
	return openRanges(ctx, set, r.Info)
}

// recordFiles are a data set's open files, which all its readers and shards share.
type recordFiles struct {
	// byID has the file of each packed.Part.
	byID []store.File
	// checkSize refuses a record that is past the limit.
	checkSize func(bytes int64) error
}

func openFiles(ctx context.Context, r *format.Request, paths []string) (*packed.Set, *recordFiles, error) {
	files := &recordFiles{checkSize: r.Budget.Record}
	set := &packed.Set{Store: r.Store}
	set.NewScanner = func(ctx context.Context, options store.ReadOptions, headsOnly bool) packed.Scanner {
		return newScanner(ctx, files, options, headsOnly)
	}
	for id, path := range paths {
		file, err := r.Store.Open(ctx, path)
		if err != nil {
			return nil, nil, err
		}
		files.byID = append(files.byID, file)
		set.Add(&packed.Part{Path: path, ID: id, Size: file.Size(), To: file.Size()})
	}
	return set, files, nil
}

func noImagesError(set *packed.Set, census packed.Census) error {
	if limit.Passed(census.FirstProblem) || errors.Is(census.FirstProblem, format.ErrIncomplete) {
		return census.FirstProblem
	}
	problem := cmp.Or(census.FirstProblem, errors.New(set.Parts[0].Path+": its records have labels and no payload"))
	return fmt.Errorf("found no images: %w; pack the images with MXNet's im2rec", problem)
}
