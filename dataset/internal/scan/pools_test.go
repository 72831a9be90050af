package scan

import (
	"testing"

	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/internal/memory"
)

func TestOnlyLargeFilesShrinkThePools(t *testing.T) {
	defer memory.Limit(400 << 20)()
	cpus := host.CPUs()
	for bytes, want := range map[int64]pools{
		100 << 10: {readers: 16, workers: min(16, cpus), ahead: 64},
		10 << 20:  {readers: 6, workers: min(6, cpus), ahead: 5},
		1 << 30:   {readers: 1, workers: 1, ahead: 0},
	} {
		if got := newPools(16, bytes); got != want {
			t.Errorf("jobs of %d bytes get %+v, want %+v", bytes, got, want)
		}
	}
}
