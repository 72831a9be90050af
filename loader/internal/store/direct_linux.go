package store

import "golang.org/x/sys/unix"

const directFlag = unix.O_DIRECT

// evict drops a range from the page cache; a length of zero is the whole file. Only whole pages
// can go, so the range is widened. Whether it worked shows in the process's device reads.
func evict(fd int, offset, length int64) {
	if length > 0 {
		length = int64(alignUp(int(offset%directAlignment + length)))
	}
	_ = unix.Fadvise(fd, offset-offset%directAlignment, length, unix.FADV_DONTNEED)
}
