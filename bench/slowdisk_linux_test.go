package bench

import (
	"context"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/iobound/iobound/bench/internal/benchtest"
	"github.com/iobound/iobound/bench/internal/pipeline"
	"github.com/iobound/iobound/bench/result"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/internal/testkit/slowfs"
)

// A test of the blame must not be parallel: a run counts all of the process's CPU time as its own.
func TestSlowStorageGetsDeepReadsAndTheBlame(t *testing.T) {
	const readers = 64
	disk := &slowfs.Disk{Latency: 200 * time.Millisecond, TinyFiles: true} // far slower than even busy CPUs
	config := quick(t)
	config.Readers = 0
	config.Workers, config.Demand, config.BatchSize, config.Duration, config.Cache = []int{1}, stated(50000), readers, 100*time.Millisecond, "cold"
	r := mustRun(t, benchtest.Open(t, disk.Mount(t, testkit.Files(t, testkit.Levels(20)))), config)
	if disk.Peak.Load() < readers/2 {
		t.Errorf("at most %d reads were in flight", disk.Peak.Load())
	}
	if allowed := readers / disk.Latency.Seconds(); r.Verdict.Bound != "storage" || r.Pipeline.ImagesPerSec > 1.3*allowed {
		t.Errorf("%+v at %v img/s, where the disk allows %v", r.Verdict, r.Pipeline.ImagesPerSec, allowed)
	}
	warnings := strings.Join(r.Warnings, "\n")
	if testkit.WantText(t, warnings, "may have a cache of its own"); strings.Contains(strings.ToLower(warnings), "other processes") {
		t.Errorf("waiting for the disk was blamed on the CPUs: %s", warnings)
	}
}

func TestAMountThatIsNeverWarmIsBlamedInLaterEpochsToo(t *testing.T) {
	disk := &slowfs.Disk{Latency: 15 * time.Millisecond, Uncached: true, TinyFiles: true}
	config := quick(t)
	config.Workers, config.Demand, config.Readers, config.Duration = []int{1}, stated(50000), 4, 100*time.Millisecond
	r := mustRun(t, benchtest.Open(t, disk.Mount(t, testkit.Files(t, testkit.Levels(200)))), config)
	if testkit.WantText(t, strings.Join(r.Warnings, "\n"), "keeps nothing in the page cache"); r.Verdict.Bound != "storage" || r.Storage.State != "warm" {
		t.Errorf("%+v", r.Verdict)
	}
}

func TestWithoutDirectReadsColdOnesEvictWhatTheyRead(t *testing.T) {
	t.Parallel() // it mostly sleeps
	disk := &slowfs.Disk{Latency: 30 * time.Millisecond, NoDirect: true, TinyFiles: true}
	config := quick(t)
	config.Demand, config.Readers = stated(1), 8
	r := mustRun(t, benchtest.Open(t, disk.Mount(t, testkit.Files(t, testkit.Levels(250)))), config)
	allowed := 8 / disk.Latency.Seconds()
	if s := r.Storage; s.ColdProof.Method != "evict" || s.Cold.ImagesPerSec > 1.5*allowed || s.AsFound == nil || s.State != "warm" {
		t.Errorf("%+v: cold reads gave %v img/s in the state %s, where the disk allows %v", s.ColdProof, s.Cold.ImagesPerSec, s.State, allowed)
	}
}

func TestStorageThatNeverAnswersIsAnError(t *testing.T) {
	defer func(limit time.Duration) { pipeline.StallLimit = limit }(pipeline.StallLimit)
	pipeline.StallLimit = 100 * time.Millisecond
	disk := &slowfs.Disk{Latency: time.Hour}
	_, err := Run(t.Context(), benchtest.Open(t, disk.Mount(t, testkit.Files(t, testkit.Levels(20)))), quick(t))
	testkit.WantError(t, err, "no image arrived", "storage")
}

func TestTestIOWarmsTheCacheAgainAfterColdReadsEvictedIt(t *testing.T) {
	t.Parallel() // it mostly sleeps
	disk := &slowfs.Disk{Latency: 5 * time.Millisecond, NoDirect: true, TinyFiles: true}
	config := quick(t)
	config.Cache, config.Readers, config.Duration = "both", 8, 200*time.Millisecond
	data := benchtest.Open(t, disk.Mount(t, testkit.Files(t, testkit.Levels(40))))
	// A loader comes after the cold trials. Whatever it reads must be cached.
	config.Loader = func(ctx context.Context, _ *result.Result, _ iter.Seq2[int, int]) (*result.Loader, error) {
		before := disk.Reads.Load()
		benchtest.ReadAll(t, data)
		if reads := disk.Reads.Load() - before; reads > 0 {
			t.Errorf("%d reads reached the disk", reads)
		}
		return nil, ctx.Err()
	}
	if r := mustRun(t, data, config); r.Pipeline.Cold == nil {
		t.Errorf("%+v", r.Pipeline)
	}
}
