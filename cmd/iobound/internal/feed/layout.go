package feed

import (
	"cmp"
	"fmt"

	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/internal/human"
)

const (
	// A group is a multiple of the images that engine fast interleaves, and has more if they are small, so that queues cost little.
	interleaved, mostInGroup, groupBytes = 4, 64, 2 << 20
	// Many readers hide the latency of network storage, as far as memory for their images allows. Up to mostParts share a group.
	mostReaders, readAheadBytes, mostParts = 64, 32 << 20, 16
	// At least fewestAhead batches are made ahead of the Loader. Small ones are more, up to aheadBytes, to give every reader work.
	fewestAhead, aheadBytes = 3, 64 << 20
	mostSlots, mostWorkers  = 64, 4096
)

// layout is the size of a pipeline's pools and buffers.
type layout struct {
	workers, readers  int
	groups, groupSize int
	// partSize is how many images a reader takes at once.
	partSize int
	slots    int
	// tensorBytes is the size of an image in a slot.
	tensorBytes, slotBytes int
}

func newLayout(s settings, samples, storedBytes, tensorBytes int) (layout, error) {
	if s.BatchSize < 1 || s.Workers < 0 || s.Workers > mostWorkers || s.Held < 0 || s.Held > mostSlots {
		return layout{}, fmt.Errorf("batch_size must be 1 or more, and workers at most %d", mostWorkers)
	}
	batchSize := min(s.BatchSize, samples)
	l := layout{tensorBytes: tensorBytes, workers: cmp.Or(s.Workers, max(1, host.CPUs()/max(1, s.LocalRanks)))}
	l.groupSize = min(max(groupBytes/storedBytes/interleaved, 1)*interleaved, mostInGroup, batchSize)
	l.partSize = (l.groupSize + mostParts - 1) / mostParts
	l.readers = min(max(readAheadBytes/(l.partSize*storedBytes), 2), mostReaders)
	l.groups = 2*l.workers + 1 + l.readers*l.partSize/l.groupSize
	imagesAhead := max(2*l.workers*l.groupSize, min(l.groups*l.groupSize, aheadBytes/tensorBytes))
	l.slots = s.Held + min(max(fewestAhead, 1+imagesAhead/batchSize), mostSlots)
	if need, free := float64(l.slots)*float64(batchSize)*float64(tensorBytes), host.AvailableMemory(); free > 0 && need > float64(free) {
		return l, fmt.Errorf("%d batches of %s need %s of memory, and %s is free; lower batch_size or size",
			l.slots, human.Count(batchSize, "image"), human.Bytes(int64(min(need, 1<<62))), human.Bytes(free))
	}
	l.slotBytes = batchSize * tensorBytes
	return l, nil
}
