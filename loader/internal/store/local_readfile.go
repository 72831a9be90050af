package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/iobound/iobound/internal/limit"
)

// ReadFile implements Store.
func (s *Local) ReadFile(ctx context.Context, path string, buffer *[]byte, limits limit.Limits, options ReadOptions) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	direct := options.Cold && s.direct.available()
	data, err := readWhole(path, buffer, limits, options, direct)
	if !direct || !refusesDirect(err) {
		return data, err
	}
	data, err = readWhole(path, buffer, limits, options, false)
	// A pipe among the images refuses too, and says nothing about the file system.
	if err == nil {
		s.direct.refused.Store(true)
	}
	return data, err
}

// readWhole takes four system calls. Package os adds several for its poller, which shows on small images.
func readWhole(path string, buffer *[]byte, limits limit.Limits, options ReadOptions, direct bool) ([]byte, error) {
	start := options.now()
	fd, err := openImage(path, direct)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	size, err := regularSize(fd)
	if err != nil {
		return nil, err
	}
	if err := limits.Record(int64(size)); err != nil {
		return nil, err
	}
	opened := options.now()

	evicted := options.Cold && !direct
	if evicted {
		evict(fd, 0, 0)
	}
	var data []byte
	if direct {
		data = aligned(buffer, alignUp(size))
		size, err = readAligned(fd, data, 0, size)
	} else {
		*buffer = slices.Grow((*buffer)[:0], size)
		data = (*buffer)[:size]
		size, err = readBuffered(fd, data)
	}
	if err != nil {
		return nil, fmt.Errorf("unreadable: %w", err)
	}
	if options.Observe != nil {
		options.Observe(Access{Open: max(opened.Sub(start), 1), Read: time.Since(opened), Bytes: size, Evicted: evicted})
	}
	return data[:size], nil
}

func openImage(path string, direct bool) (fd int, err error) {
	// O_NONBLOCK keeps a named pipe from hanging the open.
	flags := unix.O_RDONLY | unix.O_CLOEXEC | unix.O_NONBLOCK
	if direct {
		flags |= directFlag
	}
	fd, err = retry(func() (int, error) { return unix.Open(path, flags, 0) })
	switch {
	case errors.Is(err, unix.ENOENT) && !utf8.ValidString(path):
		return 0, fmt.Errorf("%w, and the name is not UTF-8; save the index as that", ErrMissing)
	case errors.Is(err, unix.ENOENT):
		return 0, ErrMissing
	case err != nil:
		return 0, fmt.Errorf("unreadable: %w", err)
	}
	return fd, nil
}

func regularSize(fd int) (int, error) {
	var stat unix.Stat_t
	_, err := retry(func() (int, error) { return 0, unix.Fstat(fd, &stat) })
	if err != nil {
		return 0, fmt.Errorf("unreadable: %w", err)
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return 0, errors.New("unreadable: not a regular file")
	}
	return int(stat.Size), nil
}

// readBuffered fills data, or as much of it as a file that has shrunk still holds.
func readBuffered(fd int, data []byte) (got int, err error) {
	for got < len(data) {
		n, err := retry(func() (int, error) { return unix.Read(fd, data[got:]) })
		if err != nil || n == 0 {
			return got, err
		}
		got += n
	}
	return got, nil
}

// retry repeats a call that a signal interrupted. Go's scheduler sends many.
func retry(call func() (int, error)) (int, error) {
	for {
		n, err := call()
		if !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}
