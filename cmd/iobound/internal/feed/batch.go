package feed

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// batch is a slot that is being filled.
type batch struct {
	// ctx ends when the Loader no longer wants the batch.
	ctx        context.Context
	turn, slot int
	began      time.Time
	memory     []byte
	labels     []int64
	// failures has an entry for each image, which is nil for a good one.
	failures []*failure
	// pending counts the groups that are at work on it, and the one who hands them out.
	pending atomic.Int32
	done    chan struct{}
	// These are sums of the workers' nanoseconds. resizing is a part of busy.
	idle, busy, resizing atomic.Int64
}

// release ends one's work on the batch.
func (b *batch) release() {
	if b.pending.Add(-1) == 0 {
		close(b.done)
	}
}

// record notes the outcome of the image at a place.
func (b *batch) record(at int, it *item) {
	b.labels[at] = it.label
	if it.err == nil {
		return
	}
	name := it.sample.Name()
	if name == "" {
		name = fmt.Sprintf("sample %d", it.index)
	}
	b.failures[at] = &failure{Name: name, Reason: it.err.Error()}
}

// finish closes the gaps that bad images left.
func (b *batch) finish(imageBytes int) *finishedBatch {
	done := &finishedBatch{Turn: b.turn, Slot: b.slot, Labels: b.labels[:0]}
	seconds := func(nanoseconds int64) float64 { return time.Duration(nanoseconds).Seconds() }
	done.Seconds = workTime{Idle: seconds(b.idle.Load()), Decoding: seconds(b.busy.Load() - b.resizing.Load()), Resizing: seconds(b.resizing.Load())}
	for at, failed := range b.failures {
		if failed != nil {
			done.Failures = append(done.Failures, *failed)
			continue
		}
		if to := len(done.Labels); to < at {
			copy(b.memory[to*imageBytes:], b.memory[at*imageBytes:][:imageBytes])
		}
		done.Labels = append(done.Labels, b.labels[at])
	}
	return done
}
