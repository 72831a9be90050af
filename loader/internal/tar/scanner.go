package tar

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/jsonrow"
	"github.com/iobound/iobound/loader/internal/packed"
	"github.com/iobound/iobound/loader/internal/store"
	"github.com/iobound/iobound/loader/internal/tarfile"
)

const (
	// trustedBytes is how much memory is allocated for a compressed member before its data has been seen.
	trustedBytes = 16 << 20
)

// scanner is a packed.Scanner for a range of one archive. A sample is the neighbouring members whose
// names have the same key, such as 7.left.jpg and 7.cls. Since a range may start within a
// sample, it leaves the first one that it meets to the range before.
type scanner struct {
	ctx      context.Context
	store    store.Store
	archives []archive
	limits   limit.Limits
	// keyOf gives the part of a name that the members of one sample share.
	keyOf func(name string) string
	// labelKey and sawBoxes are the source's.
	labelKey *atomic.Pointer[string]
	sawBoxes *atomic.Bool
	// headsOnly leaves the images unread.
	headsOnly bool

	// reader has a file from Start until the range has been read.
	reader *store.Reader
	window packed.Window
	stream tarfile.Stream
	walker tarfile.Walker
	group  group
	// text is memory for a .json member.
	text []byte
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
	s.group.reset("")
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
	if !s.group.hasImage() {
		if err := s.gather(sample); err != nil {
			return err
		}
	}
	return s.group.take(sample)
}

// gather reads on to the end of the next sample that has an image. Only an error's place goes into sample.
func (s *scanner) gather(sample *format.Sample) error {
	for s.part != nil {
		m, err := s.peek()
		key := s.keyOf(m.Name)
		// A member that cannot be passed over is reported as a failed image.
		isImage := codec.HasEnding(m.Name) || s.checkSize(m) != nil
		// Images are held back until their labels have had the chance to follow.
		if s.group.hasImage() && (err != nil || key != s.key || isImage && s.group.isFull()) {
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
			image := s.group.addImage(format.Place{Origin: s.part, Position: m.At, Member: m.Name}, m.Size)
			image.data, image.err = s.readImage(&image.buffer, m)
		case s.owned && isLabel(m.Name):
			s.group.addLabel(m.Name, s.readLabel(m))
		case s.owned && isJSON(m.Name):
			s.group.addJSONLabel(m.Name, s.readJSONLabel(m))
		}
	}
	if !s.group.hasImage() {
		return io.EOF
	}
	return nil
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
	if s.sampledEnough() {
		return false
	}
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

// sampledEnough reports whether a range that is only the start of a compressed archive has been read.
func (s *scanner) sampledEnough() bool {
	if s.compressed == nil || s.end >= s.part.Size {
		return false
	}
	read, _ := s.compressed.Seek(0, io.SeekCurrent) // asking for the offset cannot fail
	return read >= s.end && s.imageEnd > 0
}

func (s *scanner) beginSample(key string) {
	s.key = key
	s.group.reset(key)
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

// readImage reads a member into the buffer, which grows as needed.
func (s *scanner) readImage(buffer *[]byte, m tarfile.Member) ([]byte, error) {
	if err := s.checkSize(m); err != nil {
		s.walker.Stop()
		return nil, err
	}
	s.imageEnd = m.DataAt() + m.Size
	if err := s.limits.Record(m.Size); err != nil || s.headsOnly {
		return nil, err
	}
	step := int64(math.MaxInt64)
	if s.compressed != nil {
		step = trustedBytes
	}
	*buffer = (*buffer)[:0]
	for int64(len(*buffer)) < m.Size {
		have := len(*buffer)
		want := int(min(m.Size-int64(have), max(step, int64(have))))
		*buffer = slices.Grow(*buffer, want)[:have+want]
		n, err := s.plain.ReadAt((*buffer)[have:], m.DataAt()+int64(have))
		if n < want {
			s.walker.Stop()
			return nil, tarfile.Explain(err)
		}
	}
	return *buffer, nil
}

func (s *scanner) readLabel(m tarfile.Member) label {
	if m.Size > maxLabelBytes {
		return label{err: fmt.Errorf("%s is too long for a label; write the class's number in it", m.Name)}
	}
	text := make([]byte, m.Size)
	if n, err := s.plain.ReadAt(text, m.DataAt()); n < len(text) {
		return label{err: fmt.Errorf("%s cannot be read: %w", m.Name, tarfile.Explain(err))}
	}
	return parseLabel(m.Name, string(text))
}

func (s *scanner) readJSONLabel(m tarfile.Member) label {
	if m.Size > maxJSONBytes {
		return label{}
	}
	s.text = slices.Grow(s.text[:0], int(m.Size))[:m.Size]
	if n, err := s.plain.ReadAt(s.text, m.DataAt()); n < len(s.text) {
		return label{err: fmt.Errorf("%s cannot be read: %w", m.Name, tarfile.Explain(err))}
	}
	if jsonrow.NamesBoxes(s.text) {
		s.sawBoxes.Store(true)
	}
	l, key := parseJSONLabel(m.Name, s.text)
	if key != "" && s.labelKey.Load() == nil {
		s.labelKey.Store(new(key))
	}
	return l
}
