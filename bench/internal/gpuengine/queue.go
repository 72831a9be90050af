package gpuengine

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

const (
	// linger is how long an image waits for its chunk to fill. Each chunk interrupts training on the same GPU.
	linger = 8 * time.Millisecond
	// patience is how long it waits for the chunk to reach a card's MinBatch. Images that come slower than that hardly load a CPU.
	patience = 250 * time.Millisecond
	// chunkPixels bounds a lane's scratch memory, at three bytes each.
	chunkPixels = 1 << 27
)

// queue hands tasks to lanes in chunks. Whoever adds a task must then either send a ticket, which
// waits for room, or take a task out again.
type queue struct {
	tickets chan struct{}
	// wanted is the size of chunk that is worth a longer wait.
	wanted int
	// gathering is held by one lane at a time, or two would each get half a chunk.
	gathering chan struct{}

	mu    sync.Mutex
	tasks []*task
}

func newQueue(chunk int) *queue {
	return &queue{tickets: make(chan struct{}, chunk), gathering: make(chan struct{}, 1)}
}

func (q *queue) add(t *task) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.tasks = append(q.tasks, t)
}

func (q *queue) put(t *task) {
	q.add(t)
	q.tickets <- struct{}{}
}

func (q *queue) takeOldest() *task {
	q.mu.Lock()
	defer q.mu.Unlock()
	t := q.tasks[0]
	q.tasks = q.tasks[1:]
	return t
}

// takeEasiest gives the task on which a CPU saves most, since the GPU decodes every image whole.
func (q *queue) takeEasiest() *task {
	q.mu.Lock()
	defer q.mu.Unlock()
	t := slices.MinFunc(q.tasks, func(a, b *task) int { return cmp.Compare(a.cpuEffort, b.cpuEffort) })
	q.tasks = slices.DeleteFunc(q.tasks, func(other *task) bool { return other == t })
	return t
}

// gather waits for a chunk. It gives none once the tickets are closed.
func (q *queue) gather(chunk []*task) []*task {
	q.gathering <- struct{}{}
	defer func() { <-q.gathering }()
	var soon, late <-chan time.Time
	for pixels := 0; len(chunk) < cap(q.tickets); {
		deadline, maxPixels := soon, chunkPixels
		if len(chunk) < q.wanted {
			deadline, maxPixels = late, stretch*chunkPixels
		}
		if pixels >= maxPixels {
			break
		}
		select {
		case _, open := <-q.tickets:
			if !open {
				return chunk
			}
			t := q.takeOldest()
			chunk = append(chunk, t)
			pixels += t.image.Width * t.image.Height
			if soon == nil {
				soon = time.After(linger)
				late = time.After(patience)
			}
		case <-deadline:
			return chunk
		}
	}
	return chunk
}
