// Package tar is the format of tar shards, plain or compressed, as WebDataset writes them.
package tar

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/listing"
	"github.com/iobound/iobound/loader/internal/store"
	"github.com/iobound/iobound/loader/internal/tarfile"
)

// Format is a data set of tar archives.
type Format struct{}

// Traits implements format.Format.
func (Format) Traits() format.Traits {
	return format.Traits{Name: "tar", SplitByName: true, HoldsImages: true, Endings: []string{".tar"}}
}

// Detect implements format.Format.
func (Format) Detect(_ context.Context, c *format.Candidate) format.Match {
	if tarfile.IsStart(c.File, c.Head) {
		return format.Certain
	}
	if listing.IsArchive(c.Path) && tarfile.IsCutStart(c.File, c.Head) {
		return format.Possible
	}
	return format.Possible.If(c.Ending == ".tar" && tarfile.HoldsHeader(c.File, c.Size))
}

// Open implements format.Format. It keeps no file open, since there may be more shards than a process can hold.
func (Format) Open(ctx context.Context, r *format.Request, paths []string) (format.Source, error) {
	archives, err := examineAll(ctx, r, paths)
	if err != nil {
		return nil, err
	}
	s := newSource(r, archives, chooseKey(ctx, r.Store, archives[0]))
	census, err := s.estimateImages(ctx, r.Info)
	switch {
	case err != nil:
		return nil, err
	case census.Images == 0 && census.Unusable > 0:
		return nil, fmt.Errorf("found no images: %w", census.FirstProblem)
	case census.Images == 0:
		return nil, fmt.Errorf("%s: found no images (no member has the ending of a %s); %s", format.Listed(paths), codec.Names, format.MeasureTheJob)
	case s.streams:
		s.set.DivideIntoFiles()
	default:
		s.set.DivideIntoRanges(r.Info.Images)
	}
	r.Info.Layout = human.Count(len(archives), "tar shard") + ", " + format.Listed(compressionsOf(archives))
	r.Info.ImagesPerSample = format.ImagesPerSample(census.Images, census.Others)
	if census.Others > 0 {
		r.Info.Understand("The images whose names agree up to the first dot are one sample, as in WebDataset. " + format.CountFilesHint)
	}
	if key := s.labelKey.Load(); key != nil {
		r.Info.Understand(fmt.Sprintf("The labels are %q in the .json members.", *key))
	}
	r.Info.Bytes = s.set.Bytes
	r.Info.Packed = true
	r.Info.HasBoxes = s.sawBoxes.Load()
	r.Info.Streams = s.streams
	r.Info.Shards = len(archives)
	r.Info.Order = "chunk"
	return s, nil
}

// archive is one tar file.
type archive struct {
	path string
	size int64
	// compression is empty for a plain file.
	compression string
	// nestedEnd is as tarfile.NestedEnd gives it.
	nestedEnd int64
}

// examineAll leaves out what is no archive, since one bad shard among many does not stop a run.
func examineAll(ctx context.Context, r *format.Request, paths []string) ([]archive, error) {
	examined := make([]archive, len(paths))
	failures := make([]error, len(paths))
	err := store.Parallel(ctx, r.Store, len(paths), func(i int) {
		examined[i], failures[i] = examine(ctx, r, paths[i])
	})
	if err != nil {
		return nil, err
	}
	var archives []archive
	var reasons []string
	for i, path := range paths {
		if failures[i] != nil {
			reasons = append(reasons, failures[i].Error())
			r.Info.LeaveOut(path, failures[i])
			continue
		}
		archives = append(archives, examined[i])
	}
	if len(archives) == 0 {
		return nil, failures[0]
	}
	if len(reasons) > 0 {
		r.Info.Warnf("Left out %s.", format.Listed(reasons))
	}
	return archives, nil
}

func examine(ctx context.Context, r *format.Request, path string) (archive, error) {
	f, c, err := r.DetectFile(ctx, path)
	if err != nil {
		return archive{}, err
	}
	if f != (Format{}) {
		return archive{}, fmt.Errorf("%s: not a tar archive; give it alone", path)
	}
	a := archive{path: path, size: c.Size, compression: tarfile.Compression(c.Head)}
	if !tarfile.StartsNested(c.Head) {
		return a, nil
	}
	err = store.Parse(ctx, r.Store, path, func(file *io.SectionReader) error {
		a.nestedEnd = tarfile.NestedEnd(file)
		return nil
	})
	return a, err
}

func compressionsOf(archives []archive) []string {
	var names []string
	for _, a := range archives {
		names = append(names, cmp.Or(a.compression, "plain"))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
