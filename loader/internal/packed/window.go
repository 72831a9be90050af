package packed

import (
	"io"
	"slices"
)

const (
	pageBytes = 4 << 10
	// MaxWindowBytes is how far a scanner reads ahead when it reads whole images.
	MaxWindowBytes = 2 << 20
)

// Window turns the small reads of a sequential scan into few large ones.
type Window struct {
	file io.ReaderAt
	// data is the file's bytes from start.
	data  []byte
	start int64
	// Reading ahead stops at about end, and takes at most size bytes at once.
	end  int64
	size int
}

// Reset turns to a scan that ends at about end, and keeps the window's memory.
func (w *Window) Reset(file io.ReaderAt, end int64, size int) {
	*w = Window{file: file, data: w.data[:0], end: end, size: size}
}

// ReadAt implements io.ReaderAt.
func (w *Window) ReadAt(p []byte, offset int64) (int, error) {
	served := 0
	if offset >= w.start && offset < w.start+int64(len(w.data)) {
		served = copy(p, w.data[offset-w.start:])
	}
	rest := p[served:]
	if len(rest) == 0 {
		return served, nil
	}
	offset += int64(served)
	size := int(min(max(w.end-offset, pageBytes), int64(w.size)))
	if len(rest) >= size {
		n, err := w.file.ReadAt(rest, offset)
		return served + n, err
	}
	w.data = slices.Grow(w.data[:0], size)[:size]
	w.start = offset
	n, err := w.file.ReadAt(w.data, offset)
	w.data = w.data[:n]
	n = copy(rest, w.data)
	if n == len(rest) {
		err = nil
	}
	return served + n, err
}
