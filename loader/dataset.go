// Package loader reads image data sets: RecordIO files, tar shards, image folders, MatConvNet's
// imdb.mat, lists, Pascal VOC, COCO, roidb caches and experiment files. It opens them read-only and decodes nothing.
//
// A data set is a run of units, any span of which can be read apart from the others. A unit
// may be one record, a range of bytes that holds several or none, or a whole compressed file.
package loader

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/iobound/iobound/internal/human"
)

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
	// MaxRecordBytes bounds one stored image (1 GiB), MaxInflatedBytes what an index or a pixel imdb takes in
	// memory (three quarters of what is free), and MaxNesting the depth of its values (64).
	MaxRecordBytes, MaxInflatedBytes int64
	MaxNesting                       int
}

// Info is what opening a data set found out.
type Info struct {
	// Kind is "recordio", "tar", "folder", "imdb", "list", "voc", "coco" or "roidb". Layout says more, in words.
	Kind, Layout string
	Paths        []string
	// Set is the split that was opened, and Root the folder in which an index's images were found. Several are joined by ";".
	Set, Root string
	// Images is the number in the split. If Estimated is set, it comes from a sample.
	Images    int
	Estimated bool
	// Bytes is the split's size, or zero if that is unknown. Of many files, a sample is measured.
	Bytes int64
	// Packed is set where neighbouring units lie next to each other in a file.
	Packed bool
	// Streams is set where a unit is a whole file, which can only be read from its start.
	Streams bool
	// Shards is the number of tar files, each of which a training loader gives to one worker.
	Shards int
	// FixedShards is set where training keeps a rank to its own shard from epoch to epoch.
	FixedShards bool
	// InMemory is set where reading involves no storage.
	InMemory bool
	// Recipe, Channels and Order are the format's conventions, where it has any.
	Recipe, Order string
	Channels      int
	// CropSide is that of a random square crop, and Scale the short side and the most for the long side in the recipe detect.
	CropSide int
	Scale    [2]int
	Flip     bool
	Warnings []string
	// LeftOut has the shards and RecordIO files that could not be opened, each with the reason.
	LeftOut map[string]error
}

func (i *Info) leaveOut(path string, reason error) {
	if i.LeftOut == nil {
		i.LeftOut = map[string]error{}
	}
	i.LeftOut[path] = reason
}

// Sample is one image as it is stored. Reading into the same Sample again reuses its memory.
type Sample struct {
	// Data is an image file's bytes or, if Width is set, rows of interleaved 8-bit pixels.
	Data                    []byte
	Width, Height, Channels int
	Label                   []float64

	buffer   []byte
	origin   interface{ name(position int64) string }
	position int64
	// member is the name within an archive.
	member string
}

// Name says where the sample came from, in a way that a user can find it by.
func (s *Sample) Name() string {
	if s.origin == nil {
		return ""
	} else if s.member != "" {
		return s.member + " in " + s.origin.name(s.position)
	}
	return s.origin.name(s.position)
}

// Clone returns a copy that shares no memory with the sample.
func (s *Sample) Clone() Sample {
	c := *s
	c.Data, c.Label, c.buffer = slices.Clone(s.Data), slices.Clone(s.Label), nil
	return c
}

// StoredName is the data set's own name for the sample, such as its path below the root.
func (s *Sample) StoredName() string {
	if c, ok := s.origin.(catalogue); ok {
		return c.storedName(int(s.position))
	}
	return cmp.Or(s.member, filepath.Base(s.Name()))
}

// format is one kind of data set, opened.
type format interface {
	units() int
	cursor(ReadOptions) (cursor, error)
	extents(first, end int) []Extent
	contents(ctx context.Context) (Contents, error)
	// shard changes what differs in a copy of the data set's Info.
	shard(ctx context.Context, t turn, info *Info) (format, error)
	close() error
}

// cursor is a format's side of Reader.
type cursor interface {
	seek(from, to int)
	next(s *Sample) error
	close()
}

// Dataset is an open data set. It is safe for concurrent use.
type Dataset struct {
	info   Info
	format format
	// borrowed is set for a shard, whose files are another data set's.
	borrowed bool
	// readers are the open ones of the data set and of its shards.
	readers *sync.Map
}

// Info describes the data set.
func (d *Dataset) Info() Info { return d.info }

// Units is the number of units.
func (d *Dataset) Units() int { return d.format.units() }

// Close closes the data set's files, and those that its readers still hold.
func (d *Dataset) Close() error {
	if d.borrowed {
		return nil
	}
	for reader := range d.readers.Range {
		_ = reader.(*Reader).Close() // it only read
	}
	return d.format.close()
}

// NewReader returns a reader for one goroutine. It fails if an index's images were not found.
func (d *Dataset) NewReader() (*Reader, error) { return d.NewReaderWith(ReadOptions{}) }

// NewReaderWith is NewReader with options.
func (d *Dataset) NewReaderWith(options ReadOptions) (*Reader, error) {
	return d.NewReaderContext(context.Background(), options)
}

// NewReaderContext is NewReaderWith for a reader that stops when the context ends.
func (d *Dataset) NewReaderContext(ctx context.Context, options ReadOptions) (*Reader, error) {
	c, err := d.format.cursor(options)
	if err != nil {
		return nil, err
	}
	r := &Reader{ctx: ctx, cursor: c, units: d.Units(), open: d.readers}
	d.readers.Store(r, true)
	return r, nil
}

// Reader reads the samples in a span of units.
type Reader struct {
	ctx    context.Context
	cursor cursor
	units  int
	open   *sync.Map
	closed bool
	// stopped is set once Next has said why it cannot read the selected span.
	stopped bool
}

// Close releases the reader's files and decompressors. It is safe to call twice.
func (r *Reader) Close() error {
	r.closed = true
	r.cursor.close()
	r.open.Delete(r)
	return nil
}

// Select starts on the units from first up to, and not including, end.
func (r *Reader) Select(first, end int) {
	r.stopped = false
	r.cursor.seek(min(max(first, 0), r.units), min(max(end, 0), r.units))
}

// Next reads the next sample, and returns io.EOF after the span's last. Any other error
// concerns that one sample, whose Name is set, and reading can go on.
//
// Once the reader's context has ended, Next returns the context's error, and after Close it returns
// fs.ErrClosed. Either ends the span: the call after it returns io.EOF.
func (r *Reader) Next(s *Sample) error {
	*s = Sample{buffer: s.buffer, Label: s.Label[:0]}
	err := r.ctx.Err()
	if r.closed {
		err = fs.ErrClosed
	}
	switch {
	case r.stopped:
		return io.EOF
	case err != nil:
		r.stopped = true
		return err
	}
	return r.cursor.next(s)
}

func (i *Info) warn(format string, args ...any) {
	i.Warnings = append(i.Warnings, fmt.Sprintf(format, args...))
}

// listed gives the first few names, for a message.
func listed(names []string) string {
	const most = 6
	text := strings.Join(names[:min(len(names), most)], ", ")
	if len(names) > most {
		text += " and " + human.Number(len(names)-most) + " more"
	}
	return text
}
