package remote

import (
	"context"
	"io"

	"github.com/iobound/iobound/loader/internal/store"
)

const (
	// A read of smallRead bytes or more is worth a request of its own.
	smallRead = 256 << 10
	// minStreak is how many small reads must each start where the last one ended, before any reads ahead.
	minStreak       = 2
	readAheadGrowth = 4
	maxReadAhead    = 8 << 20
)

// scan is a run of reads that follow each other, as a parser makes them through its small buffer.
// It serves each byte once, so it is no cache, and cannot make storage look faster than it is.
type scan struct {
	// next is where the latest read ended, and ahead has the bytes from there on.
	next           int64
	ahead          []byte
	streak, window int
}

// readSmall is fetch for a range within the file, with fewer requests if it continues a scan.
func (f *file) readSmall(ctx context.Context, p []byte, offset int64, options store.ReadOptions) (int, error) {
	s := f.scan.Swap(nil)
	if s == nil || s.next != offset {
		s = &scan{}
	}
	n, err := s.read(p, func(into []byte, skip int) (int, error) {
		from := offset + int64(skip)
		return f.fetch(ctx, into[:min(int64(len(into)), f.Size()-from)], from, options)
	})
	if err == nil {
		s.next = offset + int64(n)
		f.scan.Store(s)
	}
	return n, err
}

// read fills p. fetch reads from some bytes after p's start, and stops early only at the file's end.
func (s *scan) read(p []byte, fetch func(into []byte, skip int) (int, error)) (int, error) {
	s.streak++
	if s.streak <= minStreak {
		return fetch(p, 0)
	}
	served := copy(p, s.ahead)
	s.ahead = s.ahead[served:]
	if served == len(p) {
		return served, nil
	}
	s.window = min(readAheadGrowth*max(s.window, len(p)), maxReadAhead)
	fetched := make([]byte, s.window)
	got, err := fetch(fetched, served)
	if err != nil {
		return served, err
	}
	n := copy(p[served:], fetched[:got])
	s.ahead = fetched[n:got]
	if served+n < len(p) {
		return served + n, io.ErrUnexpectedEOF
	}
	return len(p), nil
}
