package loader

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"time"

	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/store"
)

// ReadOptions change how a Reader gets its bytes.
type ReadOptions struct {
	// Cold reads past the page cache, which keeps what it has. Where the file system cannot do
	// that, what is about to be read is dropped from the cache, and nothing else.
	Cold bool
	// Observe, if set, is told of each request to the storage.
	Observe func(Access)
}

// Access is one request to the storage.
type Access struct {
	// Open is zero where the file was open already.
	Open, Read time.Duration
	// Bytes is how many were read.
	Bytes int
	// Evicted is set if a cold read had to drop cached pages.
	Evicted bool
}

// Reader reads the samples in a span of units.
type Reader struct {
	ctx   context.Context
	data  *Dataset
	units int
	// cursor is nil after Close.
	cursor format.Cursor
	// current is what the cursor reads into. Its memory belongs to the caller's Sample.
	current *format.Sample
	// interrupted is set once Next has said why the rest of the span cannot be read.
	interrupted bool
}

// NewReader returns a reader for one goroutine. It fails if an index's images were not found.
func (d *Dataset) NewReader() (*Reader, error) { return d.NewReaderWith(ReadOptions{}) }

// NewReaderWith is NewReader with options.
func (d *Dataset) NewReaderWith(options ReadOptions) (*Reader, error) {
	return d.NewReaderContext(context.Background(), options)
}

// NewReaderContext is NewReaderWith for a reader that stops when the context ends.
func (d *Dataset) NewReaderContext(ctx context.Context, options ReadOptions) (*Reader, error) {
	storeOptions := store.ReadOptions{Cold: options.Cold}
	if options.Observe != nil {
		storeOptions.Observe = func(a store.Access) { options.Observe(Access(a)) }
	}
	cursor, err := d.source.NewCursor(ctx, storeOptions)
	if err != nil {
		return nil, err
	}
	return &Reader{ctx: ctx, data: d, units: d.Units(), cursor: cursor, current: &format.Sample{}}, nil
}

// Select starts on the units from first up to, and not including, end.
func (r *Reader) Select(first, end int) {
	r.interrupted = false
	if r.cursor != nil {
		r.cursor.Select(min(max(first, 0), r.units), min(max(end, 0), r.units))
	}
}

// Next reads the next sample, and returns io.EOF after the span's last. Any other error
// concerns that one sample, whose Name is set, and reading can go on.
//
// Once the reader's context has ended, Next returns the context's error, and after Close it returns
// fs.ErrClosed. It also returns Dataset.Err. Each ends the span: the call after it returns io.EOF.
func (r *Reader) Next(s *Sample) error {
	*s = Sample{Label: s.Label[:0], Others: s.Others[:0], buffer: s.buffer}
	if r.interrupted {
		return io.EOF
	}
	if r.cursor == nil {
		return r.interrupt(fs.ErrClosed)
	}
	err := r.read(s)
	// This comes after the read, since a format may take a cancelled request for damage or for a missing label.
	if ended := cmp.Or(r.data.Err(), r.ctx.Err()); ended != nil {
		return r.interrupt(ended)
	}
	return err
}

func (r *Reader) read(s *Sample) error {
	c := r.current
	c.Label = s.Label
	c.Others = s.Others
	c.Buffer = s.buffer
	err := r.cursor.Next(c)
	*s = Sample{Data: c.Data, Width: c.Width, Height: c.Height, Channels: c.Channels, Label: c.Label, LabelErr: c.LabelErr, Others: c.Others, buffer: c.Buffer, place: c.Place}
	*c = format.Sample{}
	return err
}

func (r *Reader) interrupt(reason error) error {
	r.interrupted = true
	return reason
}

// Close releases the reader's files and decompressors. It is safe to call twice.
// The samples that were read stay valid.
func (r *Reader) Close() error {
	if r.cursor == nil {
		return nil
	}
	err := r.cursor.Close()
	r.cursor = nil
	return err
}
