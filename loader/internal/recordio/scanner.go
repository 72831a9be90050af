package recordio

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/packed"
	"github.com/iobound/iobound/loader/internal/store"
)

// syncBytes are searched at once for the start of a record.
const syncBytes = 32 << 10

// scanner is a packed.Scanner for the records that start within a range of one file's bytes.
type scanner struct {
	files *recordFiles
	// headsOnly reads just enough of each payload to tell its codec.
	headsOnly bool
	reader    *store.Reader
	window    packed.Window
	scratch   []byte

	// part is nil once the range has been read.
	part    *packed.Part
	at, end int64
	// lost is set while at is not known to be the start of a record.
	lost bool
	// previous is the offset of the record that led to at, or -1.
	previous int64
}

func newScanner(ctx context.Context, files *recordFiles, options store.ReadOptions, headsOnly bool) *scanner {
	return &scanner{files: files, headsOnly: headsOnly, reader: store.NewReader(ctx, nil, options)}
}

func (s *scanner) Start(r packed.Range, windowBytes int) {
	s.part = r.Part
	s.at = r.From
	s.end = min(r.To, r.Part.Size)
	s.lost = r.From > 0
	s.previous = -1
	s.reader.File = s.files.byID[r.Part.ID]
	s.window.Reset(s.reader, s.end, windowBytes)
}

// Close has nothing to release, since the files are the data set's.
func (s *scanner) Close() error { return nil }

func (s *scanner) frames() File {
	return File{ReaderAt: &s.window, Size: s.part.Size, Check: s.files.checkSize}
}

func (s *scanner) Next(sample *format.Sample) error {
	if s.part == nil {
		return io.EOF
	}
	if s.lost {
		sample.Place = format.Place{Origin: s.part, Position: s.at}
		if err := s.resync(); err != nil {
			s.part = nil
			return err
		}
	}
	// Damage just past the range is reported here, since the next range will seek over it.
	if s.at >= s.end && (s.lost || s.at >= s.part.Size || s.frames().StartsAt(s.at)) {
		s.part = nil
		return io.EOF
	}
	next, err := s.read(sample, s.at, 0)
	s.advance(next)
	return err
}

// resync moves to the first record that starts at or after the current offset.
func (s *scanner) resync() (err error) {
	s.scratch = slices.Grow(s.scratch[:0], syncBytes)[:syncBytes]
	s.at, err = s.frames().Sync(s.at, s.end, s.scratch)
	return err
}

// advance moves to the next record or, if next is 0, to where the search for one starts.
func (s *scanner) advance(next int64) {
	s.lost = next == 0
	if !s.lost {
		s.previous = s.at
		s.at = next
		return
	}
	if s.previous >= 0 && !s.frames().StartsAt(s.at) {
		// The fault may be in the length that led here, and then whole records were passed over.
		s.at = s.previous
	}
	s.at += int64(len(magic))
	s.previous = -1
}

// read reads the record at an offset. It returns the next one's offset, or 0 if the framing is broken.
func (s *scanner) read(sample *format.Sample, offset int64, guess int) (next int64, err error) {
	sample.Place = format.Place{Origin: s.part, Position: offset}
	keep := math.MaxInt32
	if s.headsOnly {
		keep = HeaderBytes + codec.SniffBytes
	}
	record, err := s.frames().Read(offset, &sample.Buffer, guess, keep)
	if limit.Passed(err) {
		return record.Next, err
	}
	if err != nil {
		return 0, err
	}
	image, err := ParseImage(record)
	if err != nil {
		return record.Next, err
	}
	if image.PayloadAt == record.Size {
		return record.Next, packed.ErrNoImage
	}
	if s.headsOnly && image.PayloadAt > HeaderBytes {
		record, err = s.frames().Read(offset, &sample.Buffer, 0, image.PayloadAt+codec.SniffBytes)
		if err != nil {
			return 0, err
		}
	}
	sample.Data = record.Data[image.PayloadAt:]
	sample.Label = image.AppendLabel(sample.Label[:0], record)
	if s.headsOnly && codec.Sniff(sample.Data) == "" && codec.Unsupported(sample.Data) == "" {
		return record.Next, fmt.Errorf("its payload is not a %s image (raw pixels have no recorded shape)", codec.Names)
	}
	return record.Next, nil
}
