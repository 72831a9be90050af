package zip

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/store"
)

const (
	stored   = 0
	deflated = 8
	// likelyExtraBytes are read for the extra fields of a local header, whose length the directory does not give.
	likelyExtraBytes = 128
	// maxRatio is the most that deflate can expand.
	maxRatio = 1032
)

var methodNames = map[uint16]string{9: "Deflate64", 12: "bzip2", 14: "LZMA", 93: "zstd", 95: "xz", 98: "PPMd"}

var (
	errCut      = errors.New("truncated: the zip archive ends within this member")
	errChecksum = errors.New("corrupt: its bytes do not match the zip archive's checksum")
)

// archive is an open zip file.
type archive struct {
	path    string
	file    store.File
	members []member
}

// supported says why a member cannot be read.
func (m *member) supported() error {
	const fix = "unzip the archive, and give its folder"
	switch {
	case m.encrypted:
		return errors.New("unsupported: it is encrypted; " + fix)
	case m.method == stored || m.method == deflated:
		return nil
	case methodNames[m.method] != "":
		return fmt.Errorf("unsupported: it is compressed with %s; %s", methodNames[m.method], fix)
	}
	return fmt.Errorf("unsupported: it is compressed with zip's method %d; %s", m.method, fix)
}

// check compares the stated sizes with each other and with the archive, before room is made for them.
func (m *member) check() error {
	if err := m.supported(); err != nil {
		return err
	}
	switch {
	case m.offset > m.archive.file.Size()-m.storedBytes:
		return errCut
	case m.method == stored && m.size != m.storedBytes, m.size/maxRatio > m.storedBytes:
		return errors.New("corrupt: its sizes in the zip archive do not agree")
	}
	return nil
}

// headerLength returns how far after the local header's start the data lies.
func headerLength(header []byte) (int, error) {
	if len(header) < localBytes || !bytes.HasPrefix(header, []byte(localMagic)) {
		return 0, errors.New("corrupt: no member starts where the zip archive's list says")
	}
	return localBytes + int(le.Uint16(header[26:])) + int(le.Uint16(header[28:])), nil
}

// workspace is the memory for reading one member.
type workspace struct {
	scratch, compressed []byte
	source              bytes.Reader
	inflater            io.ReadCloser
}

var workspaces = sync.Pool{New: func() any { return &workspace{inflater: flate.NewReader(nil)} }}

// read is store.Store's ReadFile.
func (m *member) read(ctx context.Context, buffer *[]byte, limits limit.Limits, options store.ReadOptions) ([]byte, error) {
	if err := m.check(); err != nil {
		return nil, err
	}
	if err := limits.Record(max(m.size, m.storedBytes)); err != nil {
		return nil, err
	}
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	into := buffer
	if m.method == deflated {
		into = &w.compressed
	}
	data, err := m.readStored(ctx, into, options, &w.scratch)
	if err != nil {
		return nil, err
	}
	if m.method == deflated {
		*buffer = slices.Grow((*buffer)[:0], int(m.size))[:m.size]
		if err := w.inflate(*buffer, data); err != nil {
			return nil, fmt.Errorf("corrupt: it cannot be inflated: %s", err.Error())
		}
		data = *buffer
	}
	if crc32.ChecksumIEEE(data) != m.checksum {
		return nil, errChecksum
	}
	return data, nil
}

// readStored reads the local header and the data, nearly always in one request.
func (m *member) readStored(ctx context.Context, buffer *[]byte, options store.ReadOptions, scratch *[]byte) ([]byte, error) {
	read := func(offset int64, length int) ([]byte, error) {
		*buffer = slices.Grow((*buffer)[:0], length)[:length]
		n, err := m.archive.file.ReadAt(ctx, *buffer, offset, options, scratch)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("unreadable: %w", err)
		}
		return (*buffer)[:n], nil
	}
	length := int(m.storedBytes)
	data, err := read(m.offset, localBytes+int(m.nameBytes)+likelyExtraBytes+length)
	if err != nil {
		return nil, err
	}
	start, err := headerLength(data)
	if err != nil {
		return nil, err
	}
	if start+length <= len(data) {
		return data[start : start+length], nil
	}
	data, err = read(m.offset+int64(start), length)
	if err == nil && len(data) < length {
		return nil, errCut
	}
	return data, err
}

func (w *workspace) inflate(into, compressed []byte) error {
	w.source.Reset(compressed)
	if err := w.inflater.(flate.Resetter).Reset(&w.source, nil); err != nil {
		return err
	}
	_, err := io.ReadFull(w.inflater, into)
	return err
}
