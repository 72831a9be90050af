package feed

import "fmt"

// share is one rank's part of each epoch.
type share struct {
	Rank      int
	WorldSize int `json:"world_size"`
	// Batches is the same for all ranks. Samples that do not fit in them are dropped.
	Batches int
}

// span is the rank's part of some samples in a row. The first ranks get one more, where they do not divide evenly.
func (s share) span(samples int) (first, count int) {
	count, spare := samples/s.WorldSize, samples%s.WorldSize
	first = s.Rank*count + min(s.Rank, spare)
	if s.Rank < spare {
		count++
	}
	return first, count
}

// start is how many of the rank's samples come before a batch. Where the last batch would be empty, it gets one from the batch before.
func (s share) start(batch, batchSize, samples int) int {
	_, count := s.span(samples)
	count = min(count, s.Batches*batchSize)
	return min(batch*batchSize, count-(s.Batches-batch))
}

func (p position) check(samples int) error {
	if p.Rank < 0 || p.Rank >= p.WorldSize || p.Batch < 0 || p.Batch >= p.Batches || p.Batches > samples/p.WorldSize {
		return fmt.Errorf("%d samples have no batch %d of %d for rank %d of %d", samples, p.Batch, p.Batches, p.Rank, p.WorldSize)
	}
	return nil
}
