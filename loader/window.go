package loader

import (
	"io"
	"slices"
)

const (
	pageBytes      = 4 << 10
	maxWindowBytes = 2 << 20
)

// window turns the small reads of a sequential scan into few large ones.
type window struct {
	file   io.ReaderAt
	data   []byte
	start  int64
	wanted int64 // reading ahead stops about here
	most   int
}

func (w *window) ReadAt(p []byte, offset int64) (int, error) {
	served := 0
	if offset >= w.start && offset < w.start+int64(len(w.data)) {
		served = copy(p, w.data[offset-w.start:])
	}
	rest, offset := p[served:], offset+int64(served)
	if len(rest) == 0 {
		return served, nil
	}
	size := int(min(max(w.wanted-offset, pageBytes), int64(w.most)))
	if len(rest) >= size {
		n, err := w.file.ReadAt(rest, offset)
		return served + n, err
	}
	w.data, w.start = slices.Grow(w.data[:0], size)[:size], offset
	n, err := w.file.ReadAt(w.data, offset)
	w.data = w.data[:n]
	if n = copy(rest, w.data); n == len(rest) {
		err = nil
	}
	return served + n, err
}
