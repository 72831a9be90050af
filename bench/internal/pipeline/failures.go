package pipeline

import (
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/iobound/iobound/internal/human"
)

const (
	namedFailures = 100
	// hopelessRun is how many failures in a row end a run, which would otherwise never fill a batch.
	hopelessRun = 2000
)

// Failure is a record that could not be read or decoded.
type Failure struct{ Name, Reason string }

// Failures counts the records of a run that failed.
type Failures struct {
	decoded atomic.Int64
	inARow  atomic.Int64

	mu       sync.Mutex
	attempts int64
	seed     maphash.Seed
	seen     map[uint64]struct{}
	named    []Failure
}

// NewFailures starts a count.
func NewFailures() *Failures {
	return &Failures{seed: maphash.MakeSeed(), seen: map[uint64]struct{}{}}
}

func (f *Failures) succeed(images int) {
	if images > 0 {
		f.decoded.Add(int64(images))
		f.inARow.Store(0)
	}
}

// add records a failure, and returns an error if the run should give up.
func (f *Failures) add(name string, reason error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.attempts++
	key := maphash.String(f.seed, name)
	if _, met := f.seen[key]; !met && len(f.named) < namedFailures {
		f.named = append(f.named, Failure{Name: name, Reason: reason.Error()})
	}
	f.seen[key] = struct{}{}
	if f.inARow.Add(1) < hopelessRun {
		return nil
	}
	if f.decoded.Load() == 0 {
		return fmt.Errorf("no image could be loaded (%s tried); check that the data is whole. The first failure is %s: %s",
			human.Number(len(f.seen)), f.named[0].Name, f.named[0].Reason)
	}
	return fmt.Errorf("%s images in a row failed; check that the data is whole and still mounted. The last is %s: %w",
		human.Number(hopelessRun), name, reason)
}

// FailureCount sums failures up.
type FailureCount struct {
	// Records counts each that failed once. Failed and Tried count every attempt.
	Records, Failed, Tried int
	// Named are the first hundred, by name.
	Named []Failure
}

// Count may be called at any time.
func (f *Failures) Count() FailureCount {
	f.mu.Lock()
	defer f.mu.Unlock()
	return FailureCount{
		Records: len(f.seen), Failed: int(f.attempts), Tried: int(f.attempts + f.decoded.Load()),
		Named: slices.SortedFunc(slices.Values(f.named), func(a, b Failure) int { return strings.Compare(a.Name, b.Name) }),
	}
}
