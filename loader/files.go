package loader

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"

	"github.com/iobound/iobound/internal/limit"
)

const (
	sizeSample = 256
	// exactSizes is the most files that Inspect measures one by one. On network storage each takes a request.
	exactSizes = 4096
)

// imageFiles is a data set of one file an image. A unit is a file.
type imageFiles struct {
	fileCatalogue
	limits limit.Limits
	// facts are those that opening found out, and describe adds those that take more reading.
	facts    Contents
	describe func(context.Context, *Contents) error
	// classOnly is set where a label is a class, and then the offsets of a box.
	classOnly bool
	// lost says why the files cannot be read, if an index's images were not found.
	lost error
	directSupport
}

type fileCatalogue interface {
	catalogue
	// path is empty where an index has no name for the image.
	path(i int) string
	// otherPaths are where else the index may have meant.
	otherPaths(i int) []string
}

func (f *imageFiles) close() error { return nil }

func (f *imageFiles) contents(ctx context.Context) (Contents, error) {
	c := catalogueContents(f, f.classOnly)
	c.Sets, c.Skipped, c.Boxes = f.facts.Sets, f.facts.Skipped, f.facts.Boxes
	if f.lost != nil {
		c.Warnings = []string{f.lost.Error()}
	} else {
		c.Bytes, c.BytesEstimated = f.measure(ctx, exactSizes), f.units() > exactSizes
	}
	if f.describe != nil {
		err := f.describe(ctx, &c)
		return c, err
	}
	return c, ctx.Err()
}

// existing is the first of an image's paths that is there, or else the likeliest.
func (f *imageFiles) existing(i int) string {
	path, others := f.path(i), f.otherPaths(i)
	if others != nil && !exists(path) {
		if at := slices.IndexFunc(others, exists); at >= 0 {
			return others[at]
		}
	}
	return path
}

func (f *imageFiles) name(position int64) string {
	if path := f.existing(int(position)); path != "" {
		return path
	}
	return fmt.Sprintf("image %d of the set", position+1)
}

func (f *imageFiles) cursor(options ReadOptions) (cursor, error) {
	reader := fileReader{options, &f.directSupport, f.limits}
	return &itemCursor{read: func(i int, s *Sample) (err error) {
		s.origin, s.position, s.Label = f, int64(i), f.appendLabel(s.Label, i)
		if s.Data, err = reader.read(f.path(i), &s.buffer); errors.Is(err, errNoSuchFile) && f.otherPaths(i) != nil {
			s.Data, err = reader.read(f.existing(i), &s.buffer)
		}
		return err
	}}, f.lost
}

// measure gives the data set's bytes, from at most so many files spread evenly over it.
func (f *imageFiles) measure(ctx context.Context, most int) int64 {
	count := min(f.units(), most)
	var total atomic.Int64
	_ = inParallel(ctx, count, func(i int) { total.Add(sizeOf(f.existing(i * f.units() / count))) })
	return total.Load() * int64(f.units()) / int64(count)
}

func sizeOf(path string) int64 {
	if stat, err := os.Stat(path); err == nil {
		return stat.Size()
	}
	return 0
}

func totalBytes(ctx context.Context, paths []string) int64 {
	var total atomic.Int64
	_ = inParallel(ctx, len(paths), func(i int) { total.Add(sizeOf(paths[i])) })
	return total.Load()
}

// itemCursor reads a format whose every unit is one sample.
type itemCursor struct {
	at, end int
	read    func(i int, s *Sample) error
}

func (c *itemCursor) seek(from, to int) { c.at, c.end = from, to }

func (c *itemCursor) close() {}

func (c *itemCursor) next(s *Sample) error {
	if c.at >= c.end {
		return io.EOF
	}
	c.at++
	return c.read(c.at-1, s)
}
