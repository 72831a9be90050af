package store

import (
	"context"
	"fmt"
	"io"
)

// Reader binds a File to a context and to options, which makes it an io.ReaderAt for parsers.
// With cold reads it is for one goroutine.
type Reader struct {
	// File may be replaced between reads, which keeps the reader's memory.
	File File

	ctx     context.Context
	options ReadOptions
	scratch []byte
}

// NewReader returns a reader whose reads fail once the context has ended.
func NewReader(ctx context.Context, file File, options ReadOptions) *Reader {
	return &Reader{File: file, ctx: ctx, options: options}
}

// ReadAt implements io.ReaderAt.
func (r *Reader) ReadAt(p []byte, offset int64) (int, error) {
	return r.File.ReadAt(r.ctx, p, offset, r.options, &r.scratch)
}

// Parse opens a file for the time that parse takes, and adds the path to an error from parse.
func Parse(ctx context.Context, s Store, path string, parse func(*io.SectionReader) error) error {
	file, err := s.Open(ctx, path)
	if err != nil {
		return err
	}
	defer file.Close()
	reader := NewReader(ctx, file, ReadOptions{})
	if err := parse(io.NewSectionReader(reader, 0, file.Size())); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
