package loader

import (
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/iobound/iobound/internal/limit"
)

var errNoSuchFile = errors.New("missing: there is no such file")

// fileReader reads whole image files.
type fileReader struct {
	ReadOptions
	support *directSupport
	limits  limit.Limits
}

// read returns a file's bytes, which lie in the buffer.
func (r fileReader) read(path string, buffer *[]byte) ([]byte, error) {
	if path == "" {
		return nil, errors.New("missing: the index has no name for it")
	}
	direct := r.Cold && r.support.available()
	data, err := r.readOnce(path, buffer, direct)
	// A pipe among the images refuses too, and says nothing about the file system.
	if direct && refusesDirect(err) {
		if data, err = r.readOnce(path, buffer, false); err == nil {
			r.support.refused.Store(true)
		}
	}
	return data, err
}

// readOnce takes four system calls. Package os adds several for its poller, which shows on
// small images. O_NONBLOCK keeps a named pipe from hanging the open.
func (r fileReader) readOnce(path string, buffer *[]byte, direct bool) (data []byte, err error) {
	flags := unix.O_RDONLY | unix.O_CLOEXEC | unix.O_NONBLOCK
	if direct {
		flags |= directFlag
	}
	start := r.now()
	fd, err := retry(func() (int, error) { return unix.Open(path, flags, 0) })
	switch {
	case errors.Is(err, unix.ENOENT) && !utf8.ValidString(path):
		return nil, fmt.Errorf("%w, and the name is not UTF-8; save the index as that", errNoSuchFile)
	case errors.Is(err, unix.ENOENT):
		return nil, errNoSuchFile
	case err != nil:
		return nil, fmt.Errorf("unreadable: %w", err)
	}
	defer unix.Close(fd)
	size, err := regularSize(fd)
	if err == nil {
		err = r.limits.Record(int64(size))
	}
	if err != nil {
		return nil, err
	}
	opened := r.now()
	if direct {
		data = aligned(buffer, alignUp(size))
		size, err = readAligned(fd, data, 0, size)
		data = data[:size]
	} else {
		if r.Cold {
			evict(fd, 0, 0)
		}
		*buffer = slices.Grow((*buffer)[:0], size)
		data, err = readBuffered(fd, (*buffer)[:size])
	}
	if err != nil {
		return nil, fmt.Errorf("unreadable: %w", err)
	}
	if r.Observe != nil {
		r.Observe(Access{Open: max(opened.Sub(start), 1), Read: time.Since(opened), Bytes: len(data), Evicted: r.Cold && !direct})
	}
	return data, nil
}

func (r fileReader) now() (t time.Time) {
	if r.Observe != nil {
		t = time.Now()
	}
	return t
}

func regularSize(fd int) (int, error) {
	var stat unix.Stat_t
	switch _, err := retry(func() (int, error) { return 0, unix.Fstat(fd, &stat) }); {
	case err != nil:
		return 0, fmt.Errorf("unreadable: %w", err)
	case stat.Mode&unix.S_IFMT != unix.S_IFREG:
		return 0, errors.New("unreadable: not a regular file")
	}
	return int(stat.Size), nil
}

// readBuffered fills data, or as much of it as a file that has shrunk still holds.
func readBuffered(fd int, data []byte) ([]byte, error) {
	for got := 0; got < len(data); {
		n, err := retry(func() (int, error) { return unix.Read(fd, data[got:]) })
		if err != nil || n == 0 {
			return data[:got], err
		}
		got += n
	}
	return data, nil
}

// retry repeats a call that a signal interrupted. Go's scheduler sends many.
func retry(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}
