package tar

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/packed"
	"github.com/iobound/iobound/loader/internal/store"
	"github.com/iobound/iobound/loader/internal/tarfile"
)

const (
	maxLabelBytes = 64
	// trustedBytes is how much memory is allocated for a compressed member before its data has been seen.
	trustedBytes = 16 << 20
)

// scanner is a packed.Scanner for a range of one archive. A sample is the neighbouring members whose
// names differ only in their ending, such as 7.jpg and 7.cls. Since a range may start within a
// sample, it leaves the first one that it meets to the range before.
type scanner struct {
	ctx      context.Context
	store    store.Store
	archives []archive
	limits   limit.Limits
	// headsOnly leaves the images unread.
	headsOnly bool

	// reader has a file from Start until the range has been read.
	reader *store.Reader
	window packed.Window
	stream tarfile.Stream
	walker tarfile.Walker
	label  []float64
	progress
}

// progress is how far a scanner has come in its range.
type progress struct {
	// part is nil once the range has been read.
	part *packed.Part
	end  int64
	// plain gives the archive's bytes, inflated if need be.
	plain io.ReaderAt
	// compressed is set for a compressed archive, and tells how much of it has been read.
	compressed *io.SectionReader

	// ahead is a member that has been seen and not taken, or an error that has not been reported.
	ahead    tarfile.Member
	aheadErr error
	hasAhead bool

	key string
	// owned is set if the current sample is this range's, begun if the next will be, and last if there is no next.
	owned, begun, last bool
	// imageEnd is the offset after the latest image.
	imageEnd int64
}

func (s *scanner) Start(r packed.Range, windowBytes int) {
	s.finish()
	s.progress = progress{part: r.Part, end: r.To, plain: &s.window, owned: r.From == 0, begun: r.From == 0}
	file, err := s.store.Open(s.ctx, r.Part.Path)
	if err != nil {
		s.aheadErr = fmt.Errorf("unreadable: %w", err)
		s.hasAhead = true
		s.owned = true
		s.walker.Stop()
		return
	}
	s.reader.File = file
	s.window.Reset(s.reader, min(r.To, r.Part.Size), windowBytes)
	compression := s.archives[r.Part.ID].compression
	if compression == "" {
		s.walker.Start(s.plain, r.From, r.To)
		s.walker.IgnoreMarkersBefore(s.archives[r.Part.ID].nestedEnd)
		return
	}
	s.compressed = io.NewSectionReader(&s.window, 0, r.Part.Size)
	s.stream.Reset(s.compressed, compression)
	s.plain = &s.stream
	s.walker.Start(s.plain, r.From, 0)
}

// finish ends the range, and closes its file.
func (s *scanner) finish() {
	if s.reader.File != nil {
		_ = s.reader.File.Close() // it was only read
	}
	s.reader.File = nil
	s.part = nil
}

func (s *scanner) Close() error {
	s.finish()
	s.stream.Close()
	return nil
}

func (s *scanner) Next(sample *format.Sample) error {
	found := false
	var failure error
	for s.part != nil {
		m, err := s.peek()
		ending := path.Ext(m.Name)
		key := strings.TrimSuffix(m.Name, ending)
		// A member that cannot be passed over is reported as a failed image.
		isImage := codec.HasEnding(m.Name) || s.checkSize(m) != nil
		// An image is held back until its label has had the chance to follow.
		if found && (err != nil || key != s.key || isImage) {
			break
		}
		s.hasAhead = false
		if err != nil {
			sample.Place = format.Place{Origin: s.part, Position: m.At}
			if errors.Is(err, io.EOF) {
				s.finish()
			}
			return err
		}
		if !s.enter(m, key) {
			s.finish()
			break
		}
		switch {
		case s.owned && isImage:
			found = true
			sample.Place = format.Place{Origin: s.part, Position: m.At, Member: m.Name}
			failure = s.readImage(sample, m)
		case s.owned && (ending == ".cls" || ending == ".class"):
			s.readLabel(m)
		}
	}
	if !found {
		return io.EOF
	}
	sample.Label = append(sample.Label[:0], s.label...)
	return failure
}

// peek returns the next member without taking it.
func (s *scanner) peek() (tarfile.Member, error) {
	for !s.hasAhead {
		s.ahead, s.aheadErr = s.walker.Next()
		if s.compressed != nil && s.stream.Failed() {
			s.walker.Stop()
		}
		if s.aheadErr == nil {
			s.hasAhead = !isClutter(s.ahead.Name)
		} else {
			// Damage after a sample is reported by the range that owns the sample.
			s.hasAhead = s.owned || errors.Is(s.aheadErr, io.EOF)
		}
	}
	return s.ahead, s.aheadErr
}

func isClutter(name string) bool {
	return codec.IsClutter(path.Base(name)) || strings.Contains("/"+name, "/__MACOSX/")
}

// enter moves on to a member of the sample with the key, and reports whether the range goes on.
func (s *scanner) enter(m tarfile.Member, key string) bool {
	if key != s.key {
		s.beginSample(key)
		if s.last {
			return false
		}
	}
	if s.compressed == nil && m.At >= s.end {
		s.last = true
	}
	return s.owned || !s.last
}

func (s *scanner) beginSample(key string) {
	if s.compressed != nil && s.end < s.part.Size {
		read, _ := s.compressed.Seek(0, io.SeekCurrent) // asking for the offset cannot fail
		s.last = read >= s.end && s.imageEnd > 0
	}
	s.key = key
	s.label = s.label[:0]
	s.owned = s.begun
	s.begun = true
}

// checkSize fails for a member that the file cannot hold, or that is too large to be inflated only to be passed over.
func (s *scanner) checkSize(m tarfile.Member) error {
	if s.compressed != nil {
		return s.limits.Record(max(m.Size, m.At-s.imageEnd))
	}
	left := s.part.Size - m.DataAt()
	if m.Size > left {
		return fmt.Errorf("truncated: the member has %d bytes and the file ends after %d", m.Size, left)
	}
	return nil
}

func (s *scanner) readImage(sample *format.Sample, m tarfile.Member) error {
	if err := s.checkSize(m); err != nil {
		s.walker.Stop()
		return err
	}
	s.imageEnd = m.DataAt() + m.Size
	if err := s.limits.Record(m.Size); err != nil {
		return err
	}
	if s.headsOnly {
		return nil
	}
	step := int64(math.MaxInt64)
	if s.compressed != nil {
		step = trustedBytes
	}
	sample.Buffer = sample.Buffer[:0]
	for int64(len(sample.Buffer)) < m.Size {
		have := len(sample.Buffer)
		want := int(min(m.Size-int64(have), max(step, int64(have))))
		sample.Buffer = slices.Grow(sample.Buffer, want)[:have+want]
		n, err := s.plain.ReadAt(sample.Buffer[have:], m.DataAt()+int64(have))
		if n < want {
			s.walker.Stop()
			return tarfile.Explain(err)
		}
	}
	sample.Data = sample.Buffer
	return nil
}

func (s *scanner) readLabel(m tarfile.Member) {
	text := make([]byte, min(m.Size, maxLabelBytes))
	n, _ := s.plain.ReadAt(text, m.DataAt()) // reading the next header meets the same failure, and reports it
	label, err := strconv.ParseFloat(strings.TrimSpace(string(text[:n])), 64)
	if err == nil {
		s.label = append(s.label[:0], label)
	}
}
