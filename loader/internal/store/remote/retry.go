package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	// A server that answers nobody gets few attempts. One that throttles, or is only overloaded, gets more.
	attemptsAlone, attemptsAmongOthers = 8, 24
	// stallsAlone is how many stalls' time a server that answers nobody gets.
	stallsAlone = 3

	// Each wait is up to twice the last, and at most this many times the first.
	maxBackoffFactor = 40
	maxRetryAfter    = 10 * time.Second
)

// Patience is how long a request may go without a byte, and the wait before its first retry. Tests lower it.
var Patience = struct{ Stall, FirstBackoff time.Duration }{Stall: 10 * time.Second, FirstBackoff: 50 * time.Millisecond}

// errProgress is an attempt's error if it was cut short after it had got some bytes, which the next one keeps.
var errProgress = errors.New("the answer was cut short")

// retry makes attempts until one succeeds or fails for good. Its only errors that do not end all reading are
// the context's, and faults that concern one file.
func (c *Client) retry(ctx context.Context, at location, attempt func() error) error {
	began := time.Now()
	successes := c.successes.Load()
	for failures := 0; ; c.account.countRetry() {
		err := attempt()
		if err == nil {
			c.successes.Add(1)
			return nil
		}
		if ended := cmp.Or(c.account.Err(), ctx.Err()); ended != nil {
			return ended
		}
		if errors.Is(err, errProgress) {
			began = time.Now()
			continue
		}
		f := networkFault(err)
		switch f.outcome {
		case fatal:
			return c.fail(at, f)
		case missing, denied, beyondEnd:
			return f
		case throttled:
			c.account.countThrottled()
		}
		failures++
		hopeless := failures >= attemptsAlone && f.outcome != throttled || time.Since(began) >= stallsAlone*Patience.Stall
		if failures == attemptsAmongOthers || hopeless && c.successes.Load() == successes {
			return c.fail(at, fmt.Errorf("%w, also after %d retries; check the address, the server and the network", f, failures-1))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(max(backoff(failures), min(f.retryAfter, maxRetryAfter))):
		}
	}
}

// backoff is partly random so that reads which failed together do not come back together.
func backoff(failures int) time.Duration {
	longest := Patience.FirstBackoff * time.Duration(min(1<<(failures-1), maxBackoffFactor))
	return longest/2 + rand.N(longest/2)
}

// fail ends all reading. The error keeps only the reason's text, so that nobody takes it for a missing file.
func (c *Client) fail(at location, reason error) error {
	return c.account.fail(errors.New(at.String() + ": " + reason.Error()))
}
