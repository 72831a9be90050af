package pipeline

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/iobound/iobound/decode"
)

// cpuEngine decodes on its workers' own goroutines, into host memory.
type cpuEngine struct {
	options decode.Options
	// slotBytes may be zero, and then each tensor brings its own memory.
	slotBytes int
	// readOnly leaves the decoding out.
	readOnly bool
	memory   []byte
}

func (e *cpuEngine) info() EngineInfo {
	if e.readOnly {
		return EngineInfo{}
	}
	name := e.options.Engine
	return EngineInfo{Name: name, Library: decode.Library(name), spreads: name == "go"}
}

func (e *cpuEngine) allocate(batches, batchSize int) (rooms []room, err error) {
	batchBytes := batchSize * e.slotBytes
	if batchBytes > 0 {
		if e.memory, err = mapMemory(batches * batchBytes); err != nil {
			return nil, fmt.Errorf("no memory for %d batches of %d images: %w; lower the batch size", batches, batchSize, err)
		}
	}
	for n := range batches {
		rooms = append(rooms, hostRoom(e.memory[n*batchBytes:][:batchBytes]))
	}
	return rooms, nil
}

// mapMemory keeps batches off Go's heap, where they would raise the collector's threshold
// by their own size. Every page is touched, so that no trial pays for that.
func mapMemory(size int) ([]byte, error) {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return nil, err
	}
	preferHugePages(memory)
	for i := 0; i < size; i += unix.Getpagesize() {
		memory[i] = 0
	}
	return memory, nil
}

// release frees the batches, so that pipelines which take turns need the memory of only one.
func (e *cpuEngine) release() {
	if e.memory != nil {
		_ = unix.Munmap(e.memory) // fails only for memory that was not mapped
		e.memory = nil
	}
}

func (e *cpuEngine) newWorker() (worker, error) {
	if e.readOnly {
		return idleWorker{}, nil
	}
	decoder, err := decode.New(e.options)
	return cpuWorker{decoder}, err
}

func (e *cpuEngine) routes() Routes { return Routes{} }

func (e *cpuEngine) close() {}

// hostRoom holds tensors side by side. One that outgrows its slot has memory of its own until the next assign.
type hostRoom []byte

func (r hostRoom) assign(tensors []decode.Tensor) {
	size := len(r) / len(tensors)
	for i := range tensors {
		tensors[i] = decode.Tensor{Data: r[i*size:][:size:size]}
	}
}

func (hostRoom) fetch([]decode.Tensor) error { return nil }

type cpuWorker struct{ decoder *decode.Decoder }

func (cpuWorker) awaitTurn() {}

func (w cpuWorker) submit(jobs []decode.Job, _ []slot, done func()) { w.decoder.Submit(jobs, done) }

func (w cpuWorker) close() { w.decoder.Close() }

// idleWorker is for a pipeline that only reads.
type idleWorker struct{}

func (idleWorker) awaitTurn() {}

func (idleWorker) submit(_ []decode.Job, _ []slot, done func()) { done() }

func (idleWorker) close() {}
