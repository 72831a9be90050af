package pipeline

import (
	"context"
	"sync"
	"time"

	"github.com/iobound/iobound/decode"
)

// Batch is a number of tensors, whose shapes may differ.
type Batch struct {
	// Finished is when its last image was decoded.
	Finished time.Time

	room    room
	tensors []decode.Tensor
	// names is only kept in a layout that is in order.
	names  []string
	filled int
}

func (b *Batch) empty() {
	b.filled = 0
	b.room.assign(b.tensors)
}

// slot is one image's place in a batch.
type slot struct {
	batch *Batch
	index int
}

// ring cycles a fixed number of batches between the workers and the consumer. Images take
// slots in the order in which they arrive, so one slow read holds up nothing.
type ring struct {
	full chan *Batch

	mu      sync.Mutex
	changed sync.Cond
	// open is a stack of empty slots, the next to fill on top. Waiting batches join it one
	// at a time, so that a batch is finished before the next is begun.
	open    []slot
	waiting []*Batch
	stopped bool
}

// newRing makes a batch in each room. It stops when the context ends.
func newRing(ctx context.Context, rooms []room, batchSize int, withNames bool) *ring {
	r := &ring{full: make(chan *Batch, len(rooms))}
	r.changed.L = &r.mu
	for _, room := range rooms {
		b := &Batch{room: room, tensors: make([]decode.Tensor, batchSize)}
		if withNames {
			b.names = make([]string, batchSize)
		}
		b.empty()
		r.waiting = append(r.waiting, b)
	}
	context.AfterFunc(ctx, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.stopped = true
		r.changed.Broadcast()
	})
	return r
}

// claim waits for empty slots and appends between one and want of them. It appends none once the ring has stopped.
func (r *ring) claim(slots []slot, want int) []slot {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.open) == 0 && len(r.waiting) == 0 && !r.stopped {
		r.changed.Wait()
	}
	if r.stopped {
		return slots
	}
	for ; want > 0 && len(r.open)+len(r.waiting) > 0; want-- {
		if len(r.open) == 0 {
			r.openBatch()
		}
		slots = append(slots, r.open[len(r.open)-1])
		r.open = r.open[:len(r.open)-1]
	}
	return slots
}

// openBatch adds the slots of a waiting batch to the empty ones. The caller holds mu.
func (r *ring) openBatch() {
	b := r.waiting[len(r.waiting)-1]
	r.waiting = r.waiting[:len(r.waiting)-1]
	for i := len(b.tensors) - 1; i >= 0; i-- {
		r.open = append(r.open, slot{b, i})
	}
}

// finish gives back claimed slots. One whose job failed is empty again, so only decoded images are ever delivered.
func (r *ring) finish(slots []slot, jobs []decode.Job) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, s := range slots {
		if jobs[i].Err != nil {
			r.open = append(r.open, s)
			r.changed.Signal()
			continue
		}
		s.batch.filled++
		if s.batch.filled == len(s.batch.tensors) {
			s.batch.Finished = time.Now()
			r.full <- s.batch
		}
	}
}

// release makes a delivered batch empty again.
func (r *ring) release(b *Batch) {
	b.empty()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiting = append(r.waiting, b)
	r.changed.Broadcast()
}
