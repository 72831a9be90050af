// Package memory bounds the images in flight, over all decoders of the process.
//
// Of the room that they have, a quarter is for files that were read ahead. A quarter is divided among the decoders,
// each of which uses its part without asking, so ordinary photographs never wait. Larger images take turns in the other half.
package memory

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/internal/human"
)

const (
	// A decoder's own part lies between these.
	leastOwn, mostOwn = 8 << 20, 256 << 20
	// mostGarbage is how much the larger images may leave behind before it is collected.
	mostGarbage = 256 << 20
)

// available is replaced by tests.
var available = host.AvailableMemory

var process = struct {
	sync.Mutex
	// limits are those in force. Each is a pointer, so that equal ones are told apart.
	limits map[*int64]bool
	pool   *pool
}{limits: map[*int64]bool{}}

// Limit lowers the room to so many bytes for decoders that open from now on, until restore is called.
func Limit(bytes int64) (restore func()) {
	process.Lock()
	defer process.Unlock()
	process.limits[&bytes] = true
	process.pool = nil
	return func() {
		process.Lock()
		defer process.Unlock()
		delete(process.limits, &bytes)
		process.pool = nil
	}
}

// room is the least of three quarters of what is available, GOMEMLIMIT and each Limit. The caller holds the lock.
func room() int64 {
	least := min(available()/4*3, debug.SetMemoryLimit(-1))
	for bytes := range process.limits {
		least = min(least, *bytes)
	}
	return least
}

// ReadAhead is how many bytes of stored images may be in flight.
func ReadAhead() int64 {
	process.Lock()
	defer process.Unlock()
	return room() / 4
}

// pool is what the decoders that are open at one time share.
type pool struct {
	size     int64
	turns    *semaphore.Weighted
	accounts atomic.Int64
	garbage  atomic.Int64
}

// An Account is one decoder's use of memory. It belongs to one goroutine, and must be closed.
type Account struct {
	pool   *pool
	held   int64
	closed bool
}

// Open starts an account. The first of several finds out how much memory is available.
func Open() *Account {
	process.Lock()
	defer process.Unlock()
	if process.pool == nil || process.pool.accounts.Load() == 0 {
		size := max(1, room()/2)
		process.pool = &pool{size: size, turns: semaphore.NewWeighted(size)}
	}
	process.pool.accounts.Add(1)
	return &Account{pool: process.pool}
}

// Close ends the account. It is safe to call twice.
func (a *Account) Close() {
	if !a.closed {
		a.closed = true
		a.pool.accounts.Add(-1)
	}
}

// Owns reports whether so many bytes fit in the decoder's own part.
func (a *Account) Owns(bytes int64) bool {
	own := a.pool.size / 2 / max(1, a.pool.accounts.Load())
	return bytes <= min(max(own, leastOwn), mostOwn)
}

// Reserve waits until an image that needs so many bytes can be decoded, and must be followed by Release.
// An image that needs more than the pool has it to itself. One that the machine cannot hold is an error.
func (a *Account) Reserve(ctx context.Context, bytes int64) (waited time.Duration, err error) {
	if a.Owns(bytes) {
		return 0, nil
	}
	p := a.pool
	turn := min(bytes, p.size)
	start := time.Now()
	err = p.turns.Acquire(ctx, turn)
	waited = time.Since(start)
	if err != nil {
		return waited, err
	}
	a.held = turn
	if bytes <= p.size/2 {
		return waited, nil
	}
	debug.FreeOSMemory() // there is no room for the gaps that earlier images left in the heap
	if free := available(); bytes > max(free, p.size) {
		return waited, fmt.Errorf("too large: decoding it takes %s of memory, and %s is available", human.Bytes(bytes), human.Bytes(free))
	}
	return waited, nil
}

// Borrowed reports whether the image took more than the decoder's own part. Its buffers must then be dropped before Release.
func (a *Account) Borrowed() bool { return a.held > 0 }

// Release follows once the image's memory is no longer referred to.
func (a *Account) Release() {
	if !a.Borrowed() {
		return
	}
	p := a.pool
	if p.garbage.Add(a.held) >= min(p.size/4, mostGarbage) {
		// Left to itself, the collector lets the heap double first.
		p.garbage.Store(0)
		runtime.GC()
	}
	p.turns.Release(a.held)
	a.held = 0
}
