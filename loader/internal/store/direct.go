package store

import (
	"errors"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// directAlignment suits every device: direct reads need their offset, length and memory aligned to its blocks.
const directAlignment = 4096

// directSupport remembers that a file system refused a direct read.
type directSupport struct{ refused atomic.Bool }

func (d *directSupport) available() bool { return directFlag != 0 && !d.refused.Load() }

func refusesDirect(err error) bool {
	return errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EOPNOTSUPP)
}

func alignUp(n int) int { return (n + directAlignment - 1) &^ (directAlignment - 1) }

// aligned returns size bytes of the buffer, which grows as needed, at an aligned address.
func aligned(buffer *[]byte, size int) []byte {
	if cap(*buffer) < size+directAlignment {
		*buffer = make([]byte, size+directAlignment)
	}
	skip := -int(uintptr(unsafe.Pointer(unsafe.SliceData(*buffer)))) & (directAlignment - 1)
	return (*buffer)[skip : skip+size]
}

// readAligned reads until it has enough or the file ends.
func readAligned(fd int, blocks []byte, offset int64, enough int) (got int, err error) {
	for got < enough {
		n, err := retry(func() (int, error) { return unix.Pread(fd, blocks[got:], offset+int64(got)) })
		if err != nil || n == 0 {
			return got, err
		}
		got += n
		// Only the file's end leaves a part of a block, and asking again from there would be refused.
		if got%directAlignment != 0 {
			break
		}
	}
	return got, nil
}
