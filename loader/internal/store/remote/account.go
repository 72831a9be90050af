package remote

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/iobound/iobound/internal/human"
)

// keptWaits is the size of the random sample that the times to a first byte come from.
const keptWaits = 4096

// ErrCap is loader.ErrCap.
var ErrCap = errors.New("stopped by the cap on object storage")

// Traffic converts to loader.Traffic, which documents the fields.
type Traffic struct {
	Requests, Retries, Throttled int64
	Bytes                        int64
	MaxRequests, MaxBytes        int64
	FirstByteP50, FirstByteP99   time.Duration
}

// Account counts a data set's requests, caps them, and keeps the failure that ended them.
//
// A format takes a failed read for damage or for a missing file, and carries on. So a failure that says nothing
// about the data, such as a cap or a lost server, ends all reading, and whoever reads must ask for it.
type Account struct {
	mu      sync.Mutex
	traffic Traffic
	// promised are the bytes that have yet to arrive of the answers that are being read.
	promised int64
	waits    []time.Duration
	answers  int
	failure  error
	watchers map[*context.CancelCauseFunc]struct{}
}

// Traffic is the count so far.
func (a *Account) Traffic() Traffic {
	a.mu.Lock()
	defer a.mu.Unlock()
	t := a.traffic
	if waits := slices.Sorted(slices.Values(a.waits)); len(waits) > 0 {
		t.FirstByteP50 = waits[len(waits)/2]
		t.FirstByteP99 = waits[len(waits)*99/100]
	}
	return t
}

// Err is the failure that ended all reading, or nil.
func (a *Account) Err() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.failure
}

// Watch returns a context that a failure ends, as its cause, before any read returns that failure.
func (a *Account) Watch(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.failure != nil {
		cancel(a.failure)
	}
	a.watchers[&cancel] = struct{}{}
	return ctx, func() {
		cancel(nil)
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.watchers, &cancel)
	}
}

// fail ends all reading, and returns the first failure that did.
func (a *Account) fail(err error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.failLocked(err)
}

func (a *Account) failLocked(err error) error {
	if a.failure == nil {
		a.failure = err
		for cancel := range a.watchers {
			(*cancel)(err)
		}
	}
	return a.failure
}

// beginRequest counts a request, unless it may not be sent.
func (a *Account) beginRequest() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.traffic.Requests >= a.traffic.MaxRequests {
		return a.failLocked(fmt.Errorf("%w: %s; allow more with --max-requests", ErrCap, human.Count(int(a.traffic.MaxRequests), "request")))
	}
	if a.failure == nil {
		a.traffic.Requests++
	}
	return a.failure
}

// promise is for bytes that are about to be read. It fails if they would pass the cap.
func (a *Account) promise(bytes int64) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if bytes > a.traffic.MaxBytes-a.traffic.Bytes-a.promised {
		return a.failLocked(fmt.Errorf("%w: %s; allow more with --max-download", ErrCap, human.Bytes(a.traffic.MaxBytes)))
	}
	a.promised += bytes
	return nil
}

// settle ends a promise, of which some bytes arrived.
func (a *Account) settle(promised, arrived int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.promised -= promised
	a.traffic.Bytes += arrived
}

func (a *Account) countRetry() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.traffic.Retries++
}

func (a *Account) countThrottled() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.traffic.Throttled++
}

// countAnswer is for a request that succeeded, with the time to its first byte.
func (a *Account) countAnswer(wait time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.answers++
	if len(a.waits) < keptWaits {
		a.waits = append(a.waits, wait)
	} else if i := rand.IntN(a.answers); i < keptWaits {
		a.waits[i] = wait
	}
}
