package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync/atomic"
	"time"

	"github.com/iobound/iobound/internal/address"
	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/store"
)

const (
	// maxDenials is how many images in a row may be denied before that is taken to hold for all.
	maxDenials = 32
	// worthKeeping is how much an answer that breaks off must have brought, to be resumed at once and without limit.
	worthKeeping = 16 << 10
)

var (
	errNoRanges = faultf(fatal, "the server does not support range requests, so a part of a file cannot be read; use one that does, such as nginx, or copy the data to a disk")
	errChanged  = faultf(fatal, "the file changed while it was read; run again once nothing writes to it")
	errBadRange = faultf(fatal, "the server answered a range request with other bytes than were asked for; check any proxy before it")
)

func rangeHeader(offset int64, length int) string {
	return fmt.Sprintf("bytes=%d-%d", offset, offset+int64(length)-1)
}

// place says where an answer's body starts, in a file of which size.
func (a *answer) place() (offset, size int64, err error) {
	if a.contentRange == "" {
		if a.length < 0 {
			return 0, 0, errNoRanges
		}
		return 0, a.length, nil
	}
	var last int64
	if _, err := fmt.Sscanf(a.contentRange, "bytes %d-%d/%d", &offset, &last, &size); err != nil || size < 0 {
		return 0, 0, errBadRange
	}
	return offset, size, nil
}

// file is an open file. It holds no connection: each read is a request.
type file struct {
	store  *Store
	at     location
	object *object
	closed atomic.Bool
	// scan is nil while a read is using it.
	scan atomic.Pointer[scan]
}

func (f *file) Size() int64 { return f.object.Size }

func (f *file) Close() error {
	f.closed.Store(true)
	return nil
}

func (f *file) ReadAt(ctx context.Context, p []byte, offset int64, options store.ReadOptions, _ *[]byte) (n int, err error) {
	switch err := f.store.ready(ctx); {
	case err != nil:
		return 0, err
	case f.closed.Load():
		return 0, fs.ErrClosed
	case offset < 0:
		return 0, fmt.Errorf("%s: negative offset", f.at)
	case len(p) == 0:
		return 0, nil
	case offset >= f.Size():
		return 0, io.EOF
	}
	within := p[:min(int64(len(p)), f.Size()-offset)]
	if len(within) < smallRead {
		n, err = f.readSmall(ctx, within, offset, options)
	} else {
		n, err = f.fetch(ctx, within, offset, options)
	}
	if err == nil && n < len(p) {
		return n, io.EOF
	}
	return n, err
}

// fetch reads a range within the file. After an answer that breaks off, it asks for the rest.
func (f *file) fetch(ctx context.Context, p []byte, offset int64, options store.ReadOptions) (n int, err error) {
	clock := startClock()
	err = f.store.client.retry(ctx, f.at, func() error {
		got, err := f.readOnce(ctx, p[n:], offset+int64(n), &clock)
		n += got
		if err != nil && got >= worthKeeping {
			return errProgress
		}
		return err
	})
	if _, concernsFile := errors.AsType[*fault](err); concernsFile {
		// The file was there, so its bytes are not damaged: they cannot be had.
		return n, f.store.client.fail(f.at, err)
	}
	if err == nil {
		clock.report(options, n)
	}
	return n, err
}

func (f *file) readOnce(ctx context.Context, p []byte, offset int64, clock *clock) (int, error) {
	a, err := f.store.client.service(f.at).get(ctx, f.at.key, rangeHeader(offset, len(p)))
	if err != nil {
		return 0, err
	}
	defer a.body.Close()
	clock.answered()
	f.object.version.CompareAndSwap(nil, new(a.version))
	switch start, size, err := a.place(); {
	case err != nil:
		return 0, err
	case a.contentRange == "" && int64(len(p)) < size:
		return 0, errNoRanges
	case size != f.Size() || a.version != *f.object.version.Load():
		return 0, errChanged
	case start != offset:
		return 0, errBadRange
	}
	return io.ReadFull(a.body, p)
}

// ReadFile implements store.Store. It takes one request, and no range.
func (s *Store) ReadFile(ctx context.Context, path string, buffer *[]byte, limits limit.Limits, options store.ReadOptions) ([]byte, error) {
	if !address.Is(path) {
		return s.local.ReadFile(ctx, path, buffer, limits, options)
	}
	if err := s.ready(ctx); err != nil {
		return nil, err
	}
	at := locate(path)
	if s.client.service(at) == nil || at.namesFolder() {
		return nil, store.ErrMissing
	}
	var tooLarge error
	clock := startClock()
	err := s.client.retry(ctx, at, func() error {
		a, err := s.client.service(at).get(ctx, at.key, "")
		if err != nil {
			return err
		}
		defer a.body.Close()
		clock.answered()
		if err = a.readAll(buffer, limits); limit.Passed(err) {
			tooLarge = err
			return nil
		}
		return err
	})
	switch {
	case tooLarge != nil:
		return nil, tooLarge
	case hasOutcome(err, missing):
		return nil, store.ErrMissing
	case hasOutcome(err, denied) && s.denials.Add(1) >= maxDenials:
		return nil, s.client.fail(at, err)
	case err != nil:
		return nil, fmt.Errorf("unreadable: %w", err)
	}
	s.denials.Store(0)
	clock.report(options, len(*buffer))
	return *buffer, nil
}

// readAll leaves the buffer as long as the body.
func (a *answer) readAll(buffer *[]byte, limits limit.Limits) error {
	if err := limits.Record(a.length); err != nil {
		return err
	}
	if a.length >= 0 {
		*buffer = slices.Grow((*buffer)[:0], int(a.length))[:a.length]
		_, err := io.ReadFull(a.body, *buffer)
		return err
	}
	grown := bytes.NewBuffer((*buffer)[:0])
	n, err := grown.ReadFrom(io.LimitReader(a.body, limits.RecordBytes+1))
	*buffer = grown.Bytes()
	if err != nil {
		return err
	}
	return limits.Record(n)
}

// clock splits a read's time at its first byte.
type clock struct{ start, firstByte time.Time }

func startClock() clock { return clock{start: time.Now()} }

func (c *clock) answered() {
	if c.firstByte.IsZero() {
		c.firstByte = time.Now()
	}
}

func (c *clock) report(options store.ReadOptions, bytes int) {
	if options.Observe != nil {
		options.Observe(store.Access{Open: c.firstByte.Sub(c.start), Read: time.Since(c.firstByte), Bytes: bytes})
	}
}
