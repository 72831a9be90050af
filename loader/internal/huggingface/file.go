package huggingface

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/arrow"
	"github.com/iobound/iobound/loader/internal/columnar"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/parquet"
	"github.com/iobound/iobound/loader/internal/store"
)

const (
	headBytes = 4 << 10
	// maxLeftOutWarnings keeps a folder of broken files from filling the screen.
	maxLeftOutWarnings = 4
	// noLeaf stands for a leaf that a file lacks, or that is not wanted.
	noLeaf = -1
)

// file is a shard whose layout is known.
type file struct {
	*columnar.Table
	// kind is "Parquet" or "Arrow".
	path, kind string
	size       int64
	// handle stays open if rows are read one by one. Otherwise it is nil.
	handle store.File

	// The numbers of the leaves that are read. bind sets them.
	images       []imageLeaves
	label, boxes int
}

type imageLeaves struct{ bytes, path int }

// NameAt implements format.Origin. Rows count from 0, as in Python.
func (f *file) NameAt(row int64) string { return fmt.Sprintf("%s row %d", f.path, row) }

// close is for a file that is no part of a source. The others are closed with the store.
func (f *file) close() {
	if f.handle != nil {
		_ = f.handle.Close() // it was only read
	}
}

func (f *file) rows() (rows int) {
	for _, b := range f.Blocks {
		rows += b.Rows
	}
	return rows
}

func (f *file) countBlocks(count int) string {
	switch {
	case f.kind == "Parquet":
		return human.Count(count, "row group")
	case count == 1:
		return "1 record batch"
	}
	return human.Number(count) + " record batches"
}

// find returns the number of a leaf that can be read, or noLeaf.
func (f *file) find(path []string) int {
	return slices.IndexFunc(f.Leaves, func(l columnar.Leaf) bool { return l.Kind.CanBeRead() && slices.Equal(l.Path, path) })
}

// bind finds the columns, which the first file decided on.
func (f *file) bind(c *columns) error {
	f.images = nil
	for _, image := range c.images {
		leaves := imageLeaves{bytes: f.find(image.bytes), path: f.find(image.path)}
		if leaves.bytes == noLeaf && leaves.path == noLeaf {
			return fmt.Errorf("unsupported: it lacks the other files' column %q; give it alone", image.name)
		}
		f.images = append(f.images, leaves)
	}
	f.label = f.find(c.label.Path)
	if f.label != noLeaf && f.Leaves[f.label].Kind != c.label.Kind && f.Leaves[f.label].Kind != columnar.Null && c.label.Kind != columnar.Null {
		return fmt.Errorf("unsupported: its column %q is not of the other files' type; give it alone", c.label.Path[0])
	}
	f.boxes = f.find(c.boxes)
	return nil
}

// openFile returns errors without the path.
func openFile(ctx context.Context, s store.Store, path string, limits limit.Limits) (*file, error) {
	handle, err := s.Open(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, store.ErrMissing
	}
	if err != nil {
		return nil, err
	}
	f := &file{path: path, size: handle.Size()}
	err = f.readLayout(io.NewSectionReader(store.NewReader(ctx, handle, store.ReadOptions{}), 0, f.size), limits)
	if err == nil && f.Seekable {
		f.handle = handle
		return f, nil
	}
	return f, cmp.Or(withCause(err), handle.Close())
}

// withCause makes the error for a limit on memory or nesting start as the others do.
func withCause(err error) error {
	if limit.Passed(err) && !strings.HasPrefix(err.Error(), "too large") {
		return fmt.Errorf("too large: %w", err)
	}
	return err
}

func (f *file) readLayout(contents *io.SectionReader, limits limit.Limits) error {
	const shortest = 64 // of a file that can be told
	head, err := columnar.ReadBytes(contents, nil, min(f.size, headBytes))
	switch {
	case err != nil:
	case parquet.IsStart(head):
		f.kind = "Parquet"
		f.Table, err = parquet.Read(contents, limits)
	case arrow.IsStart(head) || bytes.HasPrefix(head, []byte("\xff\xff\xff\xff")):
		f.kind = "Arrow"
		f.Table, err = arrow.Read(contents, limits)
	case bytes.HasPrefix(head, []byte(codec.LFSPointer)):
		err = errors.New("missing: this is a Git LFS pointer, not the data; run `git lfs pull`")
	case f.size < shortest:
		err = columnar.Truncatedf("it has only %s", human.Count(int(f.size), "byte"))
	default:
		err = columnar.Corruptf("it starts as neither Parquet nor Arrow does")
	}
	return err
}

// openAll returns the files that have rows. One bad shard among many does not stop a run, so it is left out.
func openAll(ctx context.Context, r *format.Request, shards []shard) ([]*file, error) {
	opened := make([]*file, len(shards))
	failures := make([]error, len(shards))
	err := store.Parallel(ctx, r.Store, len(shards), func(i int) {
		if failures[i] = shards[i].missing; failures[i] == nil {
			opened[i], failures[i] = openFile(ctx, r.Store, shards[i].path, r.Budget.Limits)
		}
	})
	if err != nil {
		return nil, err
	}
	var files []*file
	var first error
	for i, f := range opened {
		if failures[i] == nil {
			failures[i] = f.Damage
			if len(f.Blocks) > 0 {
				files = append(files, f)
			}
		}
		if failures[i] != nil {
			leaveOut(r.Info, shards[i].path, failures[i])
			first = cmp.Or(first, fmt.Errorf("%s: %w", shards[i].path, failures[i]))
		}
	}
	switch {
	case files != nil:
		return files, nil
	case first == nil:
		return nil, fmt.Errorf("%s: it has no rows; give a data set with images", shards[0].path)
	case errors.Is(first, columnar.ErrDamaged) || errors.Is(first, store.ErrMissing):
		return nil, format.Incomplete(first)
	}
	return nil, first
}

// leaveOut records that a file, or the end of one, is not read.
func leaveOut(info *format.Info, path string, reason error) {
	info.LeaveOut(path, reason)
	switch {
	case len(info.LeftOut) <= maxLeftOutWarnings:
		info.Warnf("Rows are left out. %s: %s.", path, strings.TrimSuffix(reason.Error(), "."))
	case len(info.LeftOut) == maxLeftOutWarnings+1:
		info.Warnf("More files are left out; iobound inspect --verify lists them.")
	}
}
