package tfrecord

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
)

const streamReadBytes = 1 << 20

// compressionOf returns "gzip", "zlib" or "". A plain file may start as either does, so its header is tried first.
func compressionOf(head []byte) string {
	switch _, plain := recordLength(head); {
	case plain:
		return ""
	case bytes.HasPrefix(head, []byte("\x1f\x8b\x08")):
		return "gzip"
	case len(head) > 1 && head[0] == 0x78 && (0x7800+int(head[1]))%31 == 0:
		return "zlib"
	}
	return ""
}

// startsWithFrame reports whether the head of a file, plain or compressed, is that of a record.
func startsWithFrame(head []byte) bool {
	if compressionOf(head) != "" {
		head, _ = inflateHeader(head) // zeros are no header
	}
	_, ok := recordLength(head)
	return ok
}

// isCutShort reports whether a whole compressed file ends before it yields a header.
func isCutShort(file []byte) bool {
	_, err := inflateHeader(file)
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

func inflateHeader(head []byte) ([]byte, error) {
	var s stream
	s.reset(io.NewSectionReader(bytes.NewReader(head), 0, int64(len(head))), compressionOf(head))
	header := make([]byte, headerBytes)
	_, err := io.ReadFull(&s, header)
	return header, err
}

// stream inflates a file.
type stream struct {
	file     *io.SectionReader
	buffered *bufio.Reader
	inflater io.Reader
	// err is set if the file has no header of its compression.
	err error
}

func (s *stream) reset(file *io.SectionReader, compression string) {
	if size := int(min(file.Size(), streamReadBytes)); s.buffered == nil || s.buffered.Size() < size {
		s.buffered = bufio.NewReaderSize(nil, size)
	}
	s.file = file
	s.buffered.Reset(file)
	if compression == "gzip" {
		s.inflater, s.err = gzip.NewReader(s.buffered)
	} else {
		s.inflater, s.err = zlib.NewReader(s.buffered)
	}
}

func (s *stream) Read(p []byte) (int, error) {
	if s.err != nil {
		return 0, s.err
	}
	return s.inflater.Read(p)
}

// consumed is how many compressed bytes have been inflated.
func (s *stream) consumed() int64 {
	read, _ := s.file.Seek(0, io.SeekCurrent) // asking for the offset cannot fail
	return read - int64(s.buffered.Buffered())
}

func explainInflating(err error) error {
	if err == nil {
		return nil
	}
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	if corrupt || errors.Is(err, gzip.ErrChecksum) || errors.Is(err, gzip.ErrHeader) || errors.Is(err, zlib.ErrChecksum) {
		return fmt.Errorf("corrupt: the rest of the file cannot be inflated: %w", err)
	}
	return explain(err)
}
