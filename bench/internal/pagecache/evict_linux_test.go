package pagecache

import (
	"testing"

	"github.com/iobound/iobound/bench/internal/benchtest"
	"github.com/iobound/iobound/bench/internal/pipeline"
	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/internal/testkit/slowfs"
	"github.com/iobound/iobound/loader"
)

func TestTheCacheIsWarmedAgainOnlyAfterAnEviction(t *testing.T) {
	disk := &slowfs.Disk{NoDirect: true}
	data := benchtest.Open(t, disk.Mount(t, testkit.Files(t, testkit.Levels(40))))
	cache := NewWarm(pipeline.Workload{Data: data, CPUs: 1, BatchSize: 1}, pipeline.NewOrder("shuffle", data.Info(), data.Units(), 0))
	readsToEnter := func(state State) int64 {
		before := disk.Reads.Load()
		testkit.Check(t, cache.Enter(t.Context(), state))
		return disk.Reads.Load() - before
	}
	if reads := readsToEnter(Warm); reads != 0 {
		t.Errorf("%d reads before any eviction", reads)
	}

	// Nothing of the new mount is cached, as if all had been evicted.
	cache.ReadOptions(Cold, nil).Observe(loader.Access{Evicted: true})
	if reads := readsToEnter(Cold); reads != 0 {
		t.Errorf("%d reads before a cold trial", reads)
	}
	testkit.Check(t, cache.Enter(t.Context(), Warm))

	before := disk.Reads.Load()
	benchtest.ReadAll(t, data)
	if reads := disk.Reads.Load() - before; reads != 0 {
		t.Errorf("%d warm reads reached the disk", reads)
	}
}
