package pipeline

import "golang.org/x/sys/unix"

// preferHugePages is only advice, and a kernel without huge pages refuses it.
func preferHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
