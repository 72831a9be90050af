package bench

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/iobound/iobound/loader"
)

const (
	// These are for a run that takes a fixed number of trials.
	fixedTrials, fixedDuration = 6, 2 * time.Second
	// A run that stops once its verdict is settled looks at it after these.
	firstLookTrials, shortDuration = 5, 750 * time.Millisecond

	maxGoroutines = 4096
	maxBatchSize  = 1 << 20
)

// stopsEarly reports whether the verdict alone decides when a run has enough trials. A guard's must be like
// its baseline's, and no rank knows the verdict until all have ended.
func (s Settings) stopsEarly() bool { return !s.TestIO && !s.Guard.addsTrials() && !s.Ranks.meet() }

// withDefaults fills in those that depend on the data and the CPUs, but not the batch size, which needs a preview.
func (s Settings) withDefaults(data loader.Info, cpus int) Settings {
	s.Workers = slices.Compact(slices.Sorted(slices.Values(s.Workers)))
	if len(s.Workers) == 0 {
		s.Workers = []int{cpus}
	}
	s.Loader.Workers = cmp.Or(s.Loader.Workers, slices.Max(s.Workers))
	s.Order = cmp.Or(s.Order, data.Order)
	// Where ranks read together, a cache left as it was found would be in another state on each.
	if !s.TestIO || s.Ranks.meet() {
		s.Cache = cmp.Or(s.Cache, "both")
	}
	trials, duration := fixedTrials, fixedDuration
	if s.stopsEarly() {
		trials, duration = firstLookTrials, shortDuration
	}
	s.Trials = cmp.Or(s.Trials, trials)
	s.Duration = cmp.Or(s.Duration, duration)
	return s
}

// check is for settings with their defaults.
func (s Settings) check() error {
	switch {
	case !slices.Contains([]string{"", "warm", "cold", "both"}, s.Cache):
		return fmt.Errorf("unknown cache state %q: use warm, cold or both", s.Cache)
	case s.Order != "shuffle" && s.Order != "sequential" && s.Order != "chunk":
		return fmt.Errorf("unknown order %q: use shuffle, sequential or chunk", s.Order)
	case s.Workers[0] < 1 || slices.Max(s.Workers) > maxGoroutines:
		return fmt.Errorf("the number of workers must be 1 to %d, not %v", maxGoroutines, s.Workers)
	case s.Loader.Workers < 1 || s.Loader.Workers > maxGoroutines:
		return fmt.Errorf("a loader's workers must be 1 to %d, not %d", maxGoroutines, s.Loader.Workers)
	case s.Readers < 0 || s.Readers > maxGoroutines:
		return fmt.Errorf("the number of readers must be 1 to %d, not %d", maxGoroutines, s.Readers)
	case s.BatchSize < 0 || s.BatchSize > maxBatchSize:
		return fmt.Errorf("the batch size must be 1 to %d, not %d", maxBatchSize, s.BatchSize)
	case s.Duration < 0 || s.Trials < 0:
		return s.trialsError()
	}
	return nil
}

func (s Settings) trialsError() error {
	return fmt.Errorf("the trials must be above 0 in number and length, not %d of %v", s.Trials, s.Duration)
}
