// Package arrow reads columns of Arrow's IPC files, in the stream format and the file format.
//
// arrow-go decodes the schema. Its own reader is not used, since that loads a whole record batch
// for one row, where training reads single rows in a random order.
package arrow

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/columnar"
)

const (
	fileMagic = "ARROW1"
	// continuation comes before the length of each message.
	continuation = "\xff\xff\xff\xff"
	prefixBytes  = 8
	// firstReadBytes hold most messages without their body.
	firstReadBytes = 4 << 10
	// maxMagicBytes is the most that a writer pads the file format's magic to.
	maxMagicBytes = 64
)

// IsStart reports whether a file starts with the file format's magic, or with the schema of a stream.
func IsStart(head []byte) bool {
	if bytes.HasPrefix(head, []byte(fileMagic)) {
		return true
	}
	if !bytes.HasPrefix(head, []byte(continuation)) || len(head) < prefixBytes {
		return false
	}
	m, err := parseMessage(head[prefixBytes:])
	return err == nil && m.kind == schemaMessage
}

// Read returns the layout of a file. It goes from one message to the next, since a stream has no index.
func Read(file *io.SectionReader, limits limit.Limits) (*columnar.Table, error) {
	w := walk{file: file, end: file.Size(), limits: limits}
	if err := w.findStream(); err != nil {
		return nil, err
	}
	first, err := w.next()
	if errors.Is(err, io.EOF) || err == nil && first.kind != schemaMessage {
		err = columnar.Corruptf("it does not start with a schema")
	}
	if err != nil {
		return nil, err
	}
	s, err := parseSchema(first, limits)
	if err != nil {
		return nil, err
	}
	t := &columnar.Table{Features: s.features, Seekable: true}
	for _, l := range s.leaves {
		t.Leaves = append(t.Leaves, l.Leaf)
	}
	batches, err := w.batches(s)
	if err != nil && !errors.Is(err, columnar.ErrDamaged) {
		return nil, err
	}
	t.Damage = err
	for _, b := range batches {
		t.Blocks = append(t.Blocks, b.Block)
		t.Seekable = t.Seekable && b.codec == uncompressed
	}
	t.Open = func(file io.ReaderAt, block, leaf, first, end int) (columnar.Column, error) {
		return openColumn(file, batches[block], &s.leaves[leaf], first, end, limits)
	}
	return t, nil
}

// walk reads the messages from offset up to end.
type walk struct {
	file        *io.SectionReader
	offset, end int64
	limits      limit.Limits
	// needsFooter is set for the file format, and hasFooter if that was found.
	needsFooter, hasFooter bool
}

// findStream narrows the walk to the stream that the file format wraps.
func (w *walk) findStream() error {
	head, err := w.read(0, min(w.end, maxMagicBytes+prefixBytes))
	if err != nil || !bytes.HasPrefix(head, []byte(fileMagic)) {
		return err
	}
	w.needsFooter = true
	w.offset = int64(len(head) - len(bytes.TrimLeft(head[len(fileMagic):], "\x00")))
	const trailerBytes = int64(4 + len(fileMagic))
	if w.end < w.offset+trailerBytes {
		return nil
	}
	trailer, err := w.read(w.end-trailerBytes, trailerBytes)
	if w.hasFooter = bytes.HasSuffix(trailer, []byte(fileMagic)); w.hasFooter {
		w.end -= trailerBytes + int64(binary.LittleEndian.Uint32(trailer))
	}
	return err
}

// batches returns those that have rows, also with an error.
func (w *walk) batches(s *schema) (batches []*batch, err error) {
	for {
		m, err := w.next()
		switch {
		case errors.Is(err, io.EOF) && w.needsFooter && !w.hasFooter:
			return batches, columnar.Truncatedf("it ends without its footer")
		case errors.Is(err, io.EOF):
			return batches, nil
		case err != nil:
			return batches, err
		case m.kind == dictionaryMessage:
			continue
		}
		b, err := parseBatch(m, s)
		if err != nil {
			return batches, err
		}
		if b.Rows > 0 {
			batches = append(batches, b)
		}
	}
}

// next returns io.EOF at the stream's proper end.
func (w *walk) next() (*message, error) {
	left := w.end - w.offset
	if left == 0 && w.hasFooter {
		return nil, io.EOF
	}
	if left < prefixBytes {
		return nil, columnar.Truncatedf("it ends at byte %d without its end marker, so rows may be missing", w.file.Size())
	}
	data, err := w.read(w.offset, min(left, firstReadBytes))
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(data, []byte(continuation)) {
		return nil, columnar.Corruptf("no message starts at byte %d", w.offset)
	}
	length := prefixBytes + int64(binary.LittleEndian.Uint32(data[len(continuation):]))
	switch {
	case length == prefixBytes:
		return nil, io.EOF
	case length > left:
		return nil, w.cut()
	case length > int64(len(data)):
		if data, err = w.read(w.offset, length); err != nil {
			return nil, err
		}
	}
	m, err := parseMessage(data[prefixBytes:length:length])
	if err != nil {
		return nil, columnar.Corruptf("the message at byte %d cannot be read", w.offset)
	}
	if m.bodyLength > left-length {
		return nil, w.cut()
	}
	m.bodyOffset = w.offset + length
	w.offset = m.bodyOffset + m.bodyLength
	return m, nil
}

func (w *walk) cut() error {
	return columnar.Truncatedf("it ends within the message that starts at byte %d", w.offset)
}

func (w *walk) read(offset, length int64) ([]byte, error) {
	if err := w.limits.Inflated(length); err != nil {
		return nil, err
	}
	return columnar.ReadBytes(io.NewSectionReader(w.file, offset, length), nil, length)
}
