package scan

import (
	"context"
	"iter"
	"math/rand/v2"

	"github.com/iobound/iobound/loader"
)

const (
	// jobBytes is how much of a packed file is read at a time, when its order is kept.
	jobBytes    = 2 << 20
	maxJobItems = 4096
)

// job is a span of units, or samples that have been read already.
type job struct {
	first, end int
	items      []Item
	// done is the share of the scan that is done after this job.
	done float64
}

// order returns the numbers below count, shuffled if the scanner shuffles.
func (s Scanner[T]) order(count int) []uint32 {
	order := make([]uint32, count)
	for i := range order {
		order[i] = uint32(i)
	}
	if s.Shuffle {
		rng := rand.New(rand.NewPCG(s.Seed, 0))
		rng.Shuffle(count, func(i, j int) { order[i], order[j] = order[j], order[i] })
	}
	return order
}

func unitsPerSpan(data *loader.Dataset) int {
	info := data.Info()
	if !info.Packed {
		return 1
	}
	return int(max(1, jobBytes*int64(data.Units())/max(1, info.Bytes)))
}

// spanJobs leaves the reading to the workers.
func spanJobs(span int, order []uint32) iter.Seq2[job, error] {
	return func(yield func(job, error) bool) {
		for i, at := range order {
			first := int(at) * span
			if !yield(job{first: first, end: first + span, done: share(i+1, len(order))}, nil) {
				return
			}
		}
	}
}

func sampleJobs(samples []loader.Sample) iter.Seq2[job, error] {
	return func(yield func(job, error) bool) {
		for i := range samples {
			item := Item{Sample: &samples[i], Index: i}
			if !yield(job{items: []Item{item}, done: share(i+1, len(samples))}, nil) {
				return
			}
		}
	}
}

// streamJobs reads on one goroutine, since a stream can be neither divided nor held in memory.
func streamJobs(ctx context.Context, data *loader.Dataset, order []uint32) iter.Seq2[job, error] {
	return func(yield func(job, error) bool) {
		reader, err := data.NewReaderContext(ctx, loader.ReadOptions{})
		if err != nil {
			yield(job{}, err)
			return
		}
		defer reader.Close()
		var sample loader.Sample
		var items []Item
		var bytes, count int
		for _, unit := range order {
			for err := range read(reader, int(unit), int(unit)+1, &sample) {
				items = append(items, Item{new(sample.Clone()), NoIndex, err})
				bytes += sample.Bytes()
				count++
				if bytes < jobBytes && len(items) < maxJobItems {
					continue
				}
				if !yield(job{items: items, done: share(count, data.Info().Images)}, nil) {
					return
				}
				items, bytes = nil, 0
			}
		}
		yield(job{items: items, done: 1}, nil)
	}
}

// share is at most 1, since the whole may be an estimate.
func share(part, whole int) float64 { return min(1, float64(part)/float64(whole)) }
