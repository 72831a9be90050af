package parquet

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/columnar"
)

const (
	// A header is short, unless its statistics hold the smallest and the largest image.
	shortHeaderBytes = 256
	maxHeaderBytes   = 64 << 20
	// maxLZ4Ratio is the most that one byte of LZ4 can stand for.
	maxLZ4Ratio = 255
)

// pages reads the pages in a range of a file, in one pass.
type pages struct {
	file   *io.SectionReader
	in     *bufio.Reader
	codec  format.CompressionCodec
	limits limit.Limits
	// stored is what is left of the current page, and end is where that ends in file.
	stored io.LimitedReader
	end    int64

	snappy snappyReader
	zstd   *zstd.Decoder
	gzip   gzip.Reader
}

// newPages returns a reader whose requests have at most windowBytes.
func newPages(file *io.SectionReader, codec format.CompressionCodec, windowBytes int64, limits limit.Limits) *pages {
	in := bufio.NewReaderSize(io.NewSectionReader(file, 0, file.Size()), int(min(windowBytes, file.Size())))
	return &pages{file: file, in: in, codec: codec, limits: limits}
}

// next passes over the rest of the current page, and returns the header of the next.
func (p *pages) next() (*format.PageHeader, error) {
	if _, err := p.in.Discard(int(p.stored.N)); err != nil {
		return nil, columnar.Early(err)
	}
	header, length, err := p.peekHeader()
	if err != nil {
		return nil, err
	}
	_, _ = p.in.Discard(length) // it is in the buffer
	p.stored = io.LimitedReader{R: p.in, N: int64(header.CompressedPageSize)}
	p.end += int64(length) + p.stored.N
	if p.stored.N < 0 || header.UncompressedPageSize < 0 || p.end > p.file.Size() {
		return nil, columnar.Corruptf("a page does not fit its column")
	}
	return header, nil
}

func (p *pages) peekHeader() (*format.PageHeader, int, error) {
	for size := shortHeaderBytes; size <= maxHeaderBytes; size *= 8 {
		p.in = bufio.NewReaderSize(p.in, size) // the same reader, unless it is too small
		data, readErr := p.in.Peek(size)
		header := &format.PageHeader{}
		if length, err := unmarshal(data, header, p.limits); err == nil {
			return header, length, nil
		}
		if errors.Is(readErr, io.EOF) {
			break
		}
		if readErr != nil {
			return nil, 0, readErr
		}
	}
	return nil, 0, columnar.Corruptf("a page's header cannot be read")
}

// inflate returns the rest of the current page, which has size bytes once it is decompressed.
func (p *pages) inflate(size int64) (r io.Reader, err error) {
	switch p.codec {
	case format.Uncompressed:
		return &p.stored, nil
	case format.Snappy:
		r = &p.snappy
		p.snappy.reset(&p.stored, io.NewSectionReader(p.file, p.end-p.stored.N, p.stored.N), size, p.limits)
	case format.Zstd:
		if p.zstd == nil {
			p.zstd, err = columnar.NewZstd(&p.stored)
		} else {
			err = p.zstd.Reset(&p.stored)
		}
		r = p.zstd
	case format.Gzip:
		r = &p.gzip
		err = p.gzip.Reset(&p.stored)
	case format.Brotli:
		r = brotli.NewReader(&p.stored)
	case format.Lz4Raw:
		r, err = p.inflateLZ4(size)
	default:
		err = fmt.Errorf("unsupported: it is compressed with %v; save it again with snappy or zstd", p.codec)
	}
	return io.LimitReader(r, size), columnar.Early(err)
}

// inflateLZ4 takes the whole page into memory.
func (p *pages) inflateLZ4(size int64) (io.Reader, error) {
	if size < 0 || size > maxLZ4Ratio*p.stored.N {
		return nil, columnar.Corruptf("a page's size is wrong")
	}
	if err := p.limits.Inflated(size + p.stored.N); err != nil {
		return nil, err
	}
	stored, err := columnar.ReadBytes(&p.stored, nil, p.stored.N)
	if err != nil {
		return nil, err
	}
	page := make([]byte, size)
	n, err := lz4.UncompressBlock(stored, page)
	if err != nil {
		return nil, columnar.Corruptf("a page is not valid LZ4")
	}
	return bytes.NewReader(page[:n]), nil
}
