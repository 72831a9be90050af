package loader

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

const sizeSample = 256

// imageFiles is a data set of one file an image. A unit is a file.
type imageFiles struct {
	fileCatalogue
	sets map[string]int
	// lost says why the files cannot be read, if an index's images were not found.
	lost error
	directSupport
}

type fileCatalogue interface {
	catalogue
	// path is empty where an index has no name for the image.
	path(i int) string
}

func (f *imageFiles) close() error { return nil }

func (f *imageFiles) contents(context.Context) (Contents, error) {
	c := catalogueContents(f)
	c.Sets = f.sets
	if f.lost != nil {
		c.Warnings = []string{f.lost.Error()}
	}
	return c, nil
}

func (f *imageFiles) name(position int64) string {
	if path := f.path(int(position)); path != "" {
		return path
	}
	return fmt.Sprintf("image %d of the set", position+1)
}

func (f *imageFiles) cursor(options ReadOptions) (cursor, error) {
	reader := fileReader{options, &f.directSupport}
	return &itemCursor{read: func(i int, s *Sample) (err error) {
		s.origin, s.position, s.Label = f, int64(i), f.appendLabel(s.Label, i)
		s.Data, err = reader.read(f.path(i), &s.buffer)
		return err
	}}, f.lost
}

// estimateBytes measures files spread evenly over the data set, and all files of a small one.
func (f *imageFiles) estimateBytes() int64 {
	var total atomic.Int64
	var group errgroup.Group
	group.SetLimit(parallelIO)
	count := min(f.units(), sizeSample)
	for i := range count {
		group.Go(func() error {
			if stat, err := os.Stat(f.path(i * f.units() / count)); err == nil {
				total.Add(stat.Size())
			}
			return nil
		})
	}
	_ = group.Wait()
	return total.Load() * int64(f.units()) / int64(count)
}

// itemCursor reads a format whose every unit is one sample.
type itemCursor struct {
	at, end int
	read    func(i int, s *Sample) error
}

func (c *itemCursor) seek(from, to int) { c.at, c.end = from, to }

func (c *itemCursor) next(s *Sample) error {
	if c.at >= c.end {
		return io.EOF
	}
	c.at++
	return c.read(c.at-1, s)
}

// nameTable holds many names in one string: four bytes a name beside the text, and nothing
// for the garbage collector to follow.
type nameTable struct {
	text string
	ends []uint32
}

func newNameTable(names []string) nameTable {
	t := nameTable{text: strings.Join(names, ""), ends: make([]uint32, len(names))}
	end := 0
	for i, name := range names {
		end += len(name)
		t.ends[i] = uint32(end)
	}
	return t
}

func (t nameTable) len() int { return len(t.ends) }

func (t nameTable) at(i int) string {
	if i == 0 {
		return t.text[:t.ends[0]]
	}
	return t.text[t.ends[i-1]:t.ends[i]]
}
