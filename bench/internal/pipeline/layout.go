package pipeline

import (
	"cmp"
	"fmt"

	"github.com/iobound/iobound/internal/human"
)

const (
	// deepReaders hide the latency of network storage.
	deepReaders = 64
	// ChunkReaders are enough for chunks of a packed file, where reading ahead hides the latency, and more would only make a disk seek.
	ChunkReaders = 8
	minReaders   = 8

	// Small images travel in groups, so that queues and locks cost little beside decoding.
	groupBytes    = 128 << 10
	maxGroupSize  = 64
	readAheadRoom = 16 << 20

	// Engine fast decodes four images at a time. With several times as many at hand, it seldom has fewer to work on.
	fastLanes                    = 4
	fewestTogether, mostTogether = 8, 16
	togetherBytes                = 2 << 20

	// A worker may run this many images ahead of a slow one, as far as this memory allows.
	slotsAhead     = 32
	slotBytesAhead = 20 << 20

	defaultBatchSize     = 128
	maxDefaultBatchBytes = 256 << 20

	// WindowBytes is how much of a packed file arrives at once.
	WindowBytes   = 2 << 20
	maxWaveImages = 1 << 14
)

// Layout is the size of a pipeline's pools, queues and buffers.
type Layout struct {
	Workers, Readers   int
	Batches, BatchSize int
	// ReadOnly leaves the decoding out.
	ReadOnly bool
	// InOrder is set if images fill a batch one after another, and their names are kept.
	InOrder bool

	groups, groupSize int
	// extraGroups is how many more a worker takes along with a group, if they are ready.
	extraGroups int
}

// Layout suits the data and an order.
func (w Workload) Layout(workers int, o *Order) Layout {
	l := Layout{Workers: workers, Readers: cmp.Or(w.Readers, w.suitableReaders(workers, o))}
	l.groupSize = int(min(max(groupBytes/ImageBytes(w.Data.Info()), 1), maxGroupSize))
	together := max(1, w.imagesTogether()/l.groupSize)
	l.groups = l.Readers + 2*workers*together
	if w.ReadAhead > 0 {
		// Two let one be read while the other is decoded.
		fitting := max(2, max(w.ReadAhead, readAheadRoom)/(int64(l.groupSize)*ImageBytes(w.Data.Info())))
		l.groups = int(min(int64(l.groups), fitting))
		l.Readers = min(l.Readers, l.groups)
	}
	// No worker may take so many that another goes without.
	l.extraGroups = max(0, min(together, l.groups/(2*workers))-1)
	return w.withBatchSize(l, w.BatchSize)
}

// imagesTogether is how many the engine wants at once, as far as each worker has slots for them.
func (w Workload) imagesTogether() int {
	if w.cpuEngine() != "fast" {
		return 1
	}
	wanted := int(min(max(togetherBytes/ImageBytes(w.Data.Info()), fewestTogether), mostTogether))
	slots := w.affordableSlots()
	return min(wanted, max(slots/2, min(slots, fastLanes)))
}

// affordableSlots is how many a worker's share of the batches' memory holds.
func (w Workload) affordableSlots() int { return max(slotBytesAhead/max(w.SlotBytes, 1), 2) }

// lacksGroups reports whether memory allows too few for each worker to have one while the next is read.
func (l Layout) lacksGroups() bool { return l.groups <= l.Workers }

func (w Workload) suitableReaders(workers int, o *Order) int {
	switch data := w.Data.Info(); {
	case data.InMemory:
		return workers
	case data.Streams:
		// Readers inflate, which is work for every CPU.
		return max(ChunkReaders, workers)
	case data.Packed && o.spanUnits > 1:
		return ChunkReaders
	default:
		// Large files need fewer reads in flight to keep storage busy, and would take more memory.
		return int(max(min(readAheadRoom/ImageBytes(data), deepReaders), minReaders))
	}
}

func (w Workload) withBatchSize(l Layout, size int) Layout {
	ahead := min(max(slotsAhead, 2*l.groupSize), w.affordableSlots())
	l.BatchSize = size
	l.Batches = 1 + (l.Workers*ahead+size-1)/size
	return l
}

// ReadLayout only reads. Its batches are a multiple of the workload's that spans a wave of reads: on
// slow storage those end together, and a trial that caught a part of a wave would mislead.
func (w Workload) ReadLayout(o *Order) Layout {
	w.Decode.Engine, w.GPU.Engine = "", "" // storage's rate must not depend on the engine
	l, info := w.Layout(w.CPUs, o), w.Data.Info()
	wave := l.Readers
	if info.Packed {
		wave *= max(1, min(o.SpanImages(), int(WindowBytes/ImageBytes(info))))
	}
	l = w.withBatchSize(l, (min(wave, maxWaveImages)+w.BatchSize-1)/w.BatchSize*w.BatchSize)
	l.ReadOnly = true
	return l
}

// withRoomFor makes room for images that an engine holds.
func (l Layout) withRoomFor(images int) Layout {
	l.groups += (images + l.groupSize - 1) / l.groupSize
	l.Batches += (images + l.BatchSize - 1) / l.BatchSize
	return l
}

// inOrder fills one batch with the order's images, one after another.
func inOrder(batchSize int) Layout {
	return Layout{Workers: 1, Readers: 1, Batches: 1, BatchSize: batchSize, InOrder: true, groups: 2, groupSize: 1}
}

// DefaultBatchSize is 128, halved until a batch is under 256 MB.
func (w Workload) DefaultBatchSize() int {
	size := defaultBatchSize
	for size > 1 && size*w.SlotBytes > maxDefaultBatchBytes {
		size /= 2
	}
	return size
}

// CheckMemory refuses batches that the free memory cannot hold.
func (w Workload) CheckMemory(l Layout, free int64) error {
	if need := int64(l.Batches) * int64(l.BatchSize) * int64(w.SlotBytes); need > free {
		return fmt.Errorf("%d batches of %s need %s, and %s of memory is free; lower --batch-size or --workers, or use --pixels uint8",
			l.Batches, human.Count(l.BatchSize, "image"), human.Bytes(need), human.Bytes(free))
	}
	return nil
}
