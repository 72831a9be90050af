package loader

import (
	"errors"
	"io"
	"math"
	"slices"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/loader/internal/recordio"
)

const (
	pageBytes      = 4 << 10
	syncBytes      = 32 << 10
	maxWindowBytes = 2 << 20
	// maxGuessBytes caps a first read: an index that skips records makes extents too long.
	maxGuessBytes = 1 << 20
)

// errImageless marks a record that only carries labels. It is neither an image nor a failure.
var errImageless = errors.New("the record holds no image")

// recordCursor reads a span of units, a file at a time.
type recordCursor struct {
	set       *recordFiles
	unit, end int // what has not been started on
	entry     int // the next of the index's records, up to entryEnd
	entryEnd  int
	scanner   recordScanner
}

func (c *recordCursor) seek(from, to int) {
	c.unit, c.end, c.entry, c.entryEnd = from, to, 0, 0
	c.scanner.stop()
}

func (c *recordCursor) next(s *Sample) error {
	for {
		switch err := c.nextInFile(s); {
		case errors.Is(err, errImageless):
		case errors.Is(err, io.EOF) && c.unit < c.end:
			c.startFile()
		default:
			return err
		}
	}
}

func (c *recordCursor) startFile() {
	f, fileEnd := c.set.locate(c.unit)
	from, to := c.unit-f.firstUnit, min(c.end, fileEnd)-f.firstUnit
	c.unit = f.firstUnit + to
	if !c.set.indexed {
		c.scanner.start(f, int64(from)*c.set.unitBytes, int64(to)*c.set.unitBytes, maxWindowBytes)
		return
	}
	c.entry, c.entryEnd = from, to
	window := maxWindowBytes
	if to-from == 1 {
		window = 0 // a lone record goes straight into its sample, in one read
	}
	c.scanner.start(f, f.offsets[from], f.offsets[to-1]+f.extent(to-1), window)
}

func (c *recordCursor) nextInFile(s *Sample) error {
	if !c.set.indexed {
		return c.scanner.next(s)
	}
	if c.entry >= c.entryEnd {
		return io.EOF
	}
	f := c.scanner.file
	c.entry++
	_, err := c.scanner.read(s, f.offsets[c.entry-1], int(min(f.extent(c.entry-1), maxGuessBytes)))
	return err
}

// recordScanner reads the records that start within a range of one file's bytes.
type recordScanner struct {
	// headsOnly reads just enough of each payload to tell its codec.
	headsOnly bool

	file    *recordFile
	reader  packedReader
	window  window
	at, end int64
	// lost is set while at is not known to be the start of a record.
	lost    bool
	scratch []byte
}

func (r *recordScanner) start(f *recordFile, from, to int64, windowBytes int) {
	r.file, r.at, r.end, r.lost = f, from, min(to, f.size), from > 0
	r.reader.file = &f.packedFile
	r.window = window{file: &r.reader, data: r.window.data[:0], wanted: r.end, most: windowBytes}
}

func (r *recordScanner) stop() { r.file = nil }

func (r *recordScanner) frames() recordio.File {
	return recordio.File{ReaderAt: &r.window, Size: r.file.size}
}

func (r *recordScanner) next(s *Sample) error {
	if r.file == nil {
		return io.EOF
	}
	if r.lost {
		s.origin, s.position = r.file, r.at
		r.scratch = slices.Grow(r.scratch[:0], syncBytes)[:syncBytes]
		var err error
		if r.at, err = r.frames().Sync(r.at, r.end, r.scratch); err != nil {
			r.stop()
			return err
		}
	}
	// Damage just past the range is reported here, since the next range will seek over it.
	if r.at >= r.end && (r.lost || r.at >= r.file.size || r.frames().StartsAt(r.at)) {
		r.stop()
		return io.EOF
	}
	next, err := r.read(s, r.at, 0)
	if r.lost = next == 0; r.lost {
		next = r.at + 4
	}
	r.at = next
	return err
}

// read reads the record at an offset. It returns the next one's offset, or 0 if the framing is broken.
func (r *recordScanner) read(s *Sample, offset int64, guess int) (next int64, err error) {
	s.origin, s.position = r.file, offset
	keep := math.MaxInt32
	if r.headsOnly {
		keep = recordio.HeaderBytes + codec.SniffBytes
	}
	record, err := r.frames().Read(offset, &s.buffer, guess, keep)
	if err != nil {
		return 0, err
	}
	image, err := recordio.ParseImage(record)
	if err != nil {
		return record.Next, err
	}
	if image.PayloadAt == record.Size {
		return record.Next, errImageless
	}
	if r.headsOnly && image.PayloadAt > recordio.HeaderBytes {
		if record, err = r.frames().Read(offset, &s.buffer, 0, image.PayloadAt+codec.SniffBytes); err != nil {
			return 0, err
		}
	}
	s.Data, s.Label = record.Data[image.PayloadAt:], image.AppendLabel(s.Label[:0], record)
	return record.Next, nil
}

// window turns the small reads of a sequential scan into few large ones.
type window struct {
	file   io.ReaderAt
	data   []byte
	start  int64
	wanted int64 // reading ahead stops about here
	most   int
}

func (w *window) ReadAt(p []byte, offset int64) (int, error) {
	served := 0
	if offset >= w.start && offset < w.start+int64(len(w.data)) {
		served = copy(p, w.data[offset-w.start:])
	}
	rest, offset := p[served:], offset+int64(served)
	if len(rest) == 0 {
		return served, nil
	}
	size := int(min(max(w.wanted-offset, pageBytes), int64(w.most)))
	if len(rest) >= size {
		n, err := w.file.ReadAt(rest, offset)
		return served + n, err
	}
	w.data, w.start = slices.Grow(w.data[:0], size)[:size], offset
	n, err := w.file.ReadAt(w.data, offset)
	w.data = w.data[:n]
	if n = copy(rest, w.data); n == len(rest) {
		err = nil
	}
	return served + n, err
}
