package memory

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

func withAvailable(t *testing.T, bytes int64) {
	t.Helper()
	before := available
	t.Cleanup(func() { available = before })
	available = func() int64 { return bytes }
}

func TestLargeImagesNeverPassTheRoomTogether(t *testing.T) {
	withAvailable(t, 64<<30)
	defer Limit(1 << 30)()
	for _, bytes := range []int64{260 << 20, 2 << 30} {
		var inFlight atomic.Int64
		var workers sync.WaitGroup
		for range 8 {
			a := Open()
			workers.Go(func() {
				defer a.Close()
				defer a.Release()
				if _, err := a.Reserve(t.Context(), bytes); err != nil || inFlight.Add(1) > 1 {
					t.Errorf("%d images of %d bytes at once: %v", inFlight.Load(), bytes, err)
				}
				runtime.Gosched()
				inFlight.Add(-1)
			})
		}
		workers.Wait()
	}
}

func TestOrdinaryImagesDoNotWaitForALargeOne(t *testing.T) {
	withAvailable(t, 1<<30)
	large, small := Open(), Open()
	defer large.Close()
	defer small.Close()
	_, err := large.Reserve(t.Context(), 900<<20)
	testkit.Check(t, err)
	defer large.Release()
	if waited, err := small.Reserve(t.Context(), 48<<20); waited != 0 || err != nil || small.Borrowed() {
		t.Errorf("it waited for %v: %v", waited, err)
	}
}

func TestAnImageThatTheMachineCannotHoldIsRefused(t *testing.T) {
	withAvailable(t, 1e9)
	a := Open()
	defer a.Close()
	for range 2 {
		_, err := a.Reserve(t.Context(), 2e9)
		testkit.WantError(t, err, "too large", "2 GB", "1 GB")
		a.Release()
	}
}

func TestALimitOnlyLowersTheRoomAndEnds(t *testing.T) {
	withAvailable(t, 1600)
	restore := Limit(400)
	Limit(800)()
	if limited := ReadAhead(); limited != 100 {
		t.Errorf("%d under the limit", limited)
	}
	restore()
	if after := ReadAhead(); after != 300 {
		t.Errorf("%d after it", after)
	}
}
