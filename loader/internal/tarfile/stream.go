package tarfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
)

const (
	bufferBytes = 64 << 10
	gzipMagic   = "\x1f\x8b\x08"
	zstdMagic   = "\x28\xb5\x2f\xfd"
)

// Compression returns "gzip", "zstd" or "".
func Compression(head []byte) string {
	switch {
	case bytes.HasPrefix(head, []byte(gzipMagic)):
		return "gzip"
	// pzstd starts with a frame that is to be skipped.
	case bytes.HasPrefix(head, []byte(zstdMagic)), bytes.HasPrefix(head, []byte("\x50\x2a\x4d\x18")):
		return "zstd"
	}
	return ""
}

// IsStart reports whether a file is an archive, plain or compressed. head is its first block or more.
func IsStart(file io.ReaderAt, head []byte) bool {
	if Compression(head) == "" {
		return isHeader(head)
	}
	block, err := inflateStart(file, Compression(head))
	// One that cannot be inflated is left to its reader, which says why.
	return isHeader(block) || err != nil && !errors.Is(err, io.EOF)
}

// inflateStart returns a compressed archive's first block, or as much of it as there is.
func inflateStart(file io.ReaderAt, compression string) ([]byte, error) {
	var s Stream
	defer s.Close()
	s.Reset(io.NewSectionReader(file, 0, maxOffset), compression)
	block := make([]byte, blockBytes)
	n, err := s.ReadAt(block, 0)
	return block[:n], err
}

// Stream inflates a compressed archive. Its zero value is ready for Reset.
type Stream struct {
	gzip   gzip.Reader
	zstd   zstdReader
	packed *bufio.Reader
	plain  *bufio.Reader
	at     int64
	err    error
}

// Reset starts on another archive, with the same memory.
func (s *Stream) Reset(from io.Reader, compression string) {
	if s.plain == nil {
		s.packed, s.plain = bufio.NewReaderSize(nil, bufferBytes), bufio.NewReader(nil)
	}
	s.packed.Reset(from)
	if s.at, s.err = 0, nil; compression == "gzip" {
		s.err = s.gzip.Reset(s.packed)
		s.plain.Reset(&s.gzip)
		return
	}
	s.err = s.zstd.reset(s.packed)
	s.plain.Reset(&s.zstd)
}

// Close releases the decompressors, and leaves the zero value.
func (s *Stream) Close() {
	s.zstd.close()
	*s = Stream{}
}

// Failed reports whether nothing more can be read.
func (s *Stream) Failed() bool { return s.err != nil }

// ReadAt goes only forwards, but a block can be read again.
func (s *Stream) ReadAt(p []byte, offset int64) (n int, err error) {
	if s.err == nil && offset < s.at {
		s.err = errors.New("a member overlaps the one before it")
	}
	if s.err == nil {
		var skipped int64
		skipped, s.err = io.CopyN(io.Discard, s.plain, offset-s.at)
		if s.at += skipped; errors.Is(s.err, io.EOF) {
			s.err = io.ErrUnexpectedEOF
		}
	}
	switch {
	case s.err != nil:
	case len(p) <= blockBytes:
		var peeked []byte
		peeked, s.err = s.plain.Peek(len(p))
		n = copy(p, peeked)
	default:
		n, s.err = io.ReadFull(s.plain, p)
		s.at += int64(n)
	}
	return n, s.err
}
