package feed

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// slots are the shared memory, with room for a batch in each. It lasts as long as the process.
type slots struct {
	file   *os.File
	memory []byte
	bytes  int
	free   chan int
}

func newSlots(count, bytes int) (*slots, error) {
	s := &slots{bytes: bytes, free: make(chan int, count)}
	if err := s.share(count * bytes); err != nil {
		return nil, fmt.Errorf("no shared memory for %d batches: %w", count, err)
	}
	for slot := range count {
		s.free <- slot
	}
	return s, nil
}

func (s *slots) share(bytes int) (err error) {
	if s.file, err = namelessFile(); err != nil {
		return err
	}
	if err := s.file.Truncate(int64(bytes)); err != nil {
		return err
	}
	s.memory, err = unix.Mmap(int(s.file.Fd()), 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return err
}

func (s *slots) at(slot int) []byte { return s.memory[slot*s.bytes:][:s.bytes] }

func (s *slots) release(slot int) error {
	if slot < 0 || slot >= cap(s.free) || len(s.free) == cap(s.free) {
		return fmt.Errorf("slot %d was not lent", slot)
	}
	s.free <- slot
	return nil
}
