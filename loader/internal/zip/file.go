package zip

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/store"
)

// inflateReadBytes is how much of a deflated index is read at a time.
const inflateReadBytes = 256 << 10

// memberFile is a store.File for what is not an image: an index, or a file whose format is to be told.
// A deflated one is inflated into memory, as far as it is read.
type memberFile struct {
	member *member
	limits limit.Limits
	// start is the offset of the data in the archive.
	start int64

	mu       sync.Mutex
	inflater io.Reader
	inflated bytes.Buffer
	// source reads the archive, with the context of the latest call.
	source struct{ io.ReaderAt }
}

func (m *member) open(ctx context.Context, limits limit.Limits) (store.File, error) {
	if err := m.check(); err != nil {
		return nil, err
	}
	header := make([]byte, localBytes)
	n, err := store.NewReader(ctx, m.archive.file, store.ReadOptions{}).ReadAt(header, m.offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	length, err := headerLength(header[:n])
	if err != nil {
		return nil, err
	}
	return &memberFile{member: m, limits: limits, start: m.offset + int64(length)}, nil
}

func (f *memberFile) Size() int64 { return f.member.size }

func (f *memberFile) Close() error { return nil }

func (f *memberFile) ReadAt(ctx context.Context, p []byte, offset int64, options store.ReadOptions, _ *[]byte) (int, error) {
	archive := store.NewReader(ctx, f.member.archive.file, options)
	if f.member.method == stored {
		return io.NewSectionReader(archive, f.start, f.member.size).ReadAt(p, offset)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.source.ReaderAt = archive
	if err := f.inflateUpTo(min(offset+int64(len(p)), f.member.size)); err != nil {
		return 0, err
	}
	return bytes.NewReader(f.inflated.Bytes()).ReadAt(p, offset)
}

func (f *memberFile) inflateUpTo(end int64) error {
	if err := f.limits.Record(end); err != nil {
		return err
	}
	if f.inflater == nil {
		compressed := io.NewSectionReader(&f.source, f.start, f.member.storedBytes)
		f.inflater = flate.NewReader(bufio.NewReaderSize(compressed, int(min(f.member.storedBytes, inflateReadBytes))))
	}
	if _, err := io.CopyN(&f.inflated, f.inflater, max(end-int64(f.inflated.Len()), 0)); err != nil {
		return fmt.Errorf("corrupt: it cannot be inflated: %s", err.Error())
	}
	if end == f.member.size && crc32.ChecksumIEEE(f.inflated.Bytes()) != f.member.checksum {
		return errChecksum
	}
	return nil
}
