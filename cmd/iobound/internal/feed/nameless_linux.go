package feed

import (
	"os"

	"golang.org/x/sys/unix"
)

// namelessFile is memory that goes with its last user, and that the size of /dev/shm does not bound.
func namelessFile() (*os.File, error) {
	const name = "iobound-batches"
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}
