package bench

import (
	"strings"
	"testing"
	"time"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/internal/testkit/slowfs"
)

func TestSlowStorageGetsDeepReadsAndTheBlame(t *testing.T) {
	disk := &slowfs.Disk{Latency: 100 * time.Millisecond}
	config := quick(t)
	config.Workers, config.Demand, config.BatchSize, config.Duration, config.Cache = []int{1}, stated(50000), deepReaders, 200*time.Millisecond, "cold"
	r := mustRun(t, open(t, disk.Mount(t, testkit.Files(t, levels(20)))), config)
	if disk.Peak.Load() < deepReaders/2 {
		t.Errorf("at most %d reads were in flight", disk.Peak.Load())
	}
	if allowed := deepReaders / disk.Latency.Seconds(); r.Verdict.Bound != "storage" || r.Pipeline.ImagesPerSec > 1.3*allowed {
		t.Errorf("%+v at %v img/s, where the disk allows %v", r.Verdict, r.Pipeline.ImagesPerSec, allowed)
	}
	warnings := strings.Join(r.Warnings, "\n")
	if testkit.WantText(t, warnings, "may have a cache of its own"); strings.Contains(strings.ToLower(warnings), "other processes") {
		t.Errorf("waiting for the disk was blamed on the CPUs: %s", warnings)
	}
}

func TestAMountThatIsNeverWarmIsBlamedInLaterEpochsToo(t *testing.T) {
	disk := &slowfs.Disk{Latency: 30 * time.Millisecond, Uncached: true}
	config := quick(t)
	config.Workers, config.Demand, config.Readers, config.Duration = []int{1}, stated(50000), 4, 200*time.Millisecond
	r := mustRun(t, open(t, disk.Mount(t, testkit.Files(t, levels(200)))), config)
	if testkit.WantText(t, strings.Join(r.Warnings, "\n"), "keeps nothing in the page cache"); r.Verdict.Bound != "storage" || r.Storage.State != "warm" {
		t.Errorf("%+v", r.Verdict)
	}
}

func TestWithoutDirectReadsTheSampleIsEvictedAndWarmedAgain(t *testing.T) {
	disk := &slowfs.Disk{Latency: 30 * time.Millisecond, NoDirect: true}
	config := quick(t)
	config.Demand, config.Readers = stated(1), 8
	r := mustRun(t, open(t, disk.Mount(t, testkit.Files(t, levels(250)))), config)
	allowed := 8 / disk.Latency.Seconds()
	if s := r.Storage; s.ColdProof.Method != "evict" || s.Cold.ImagesPerSec > 1.5*allowed || s.AsFound == nil || r.Pipeline.ImagesPerSec < 3*allowed {
		t.Errorf("%+v: cold %v and pipeline %v, where the disk allows %v", s.ColdProof, s.Cold.ImagesPerSec, r.Pipeline.ImagesPerSec, allowed)
	}
}

func TestStorageThatNeverAnswersIsAnError(t *testing.T) {
	defer func(limit time.Duration) { stallLimit = limit }(stallLimit)
	stallLimit = 100 * time.Millisecond
	disk := &slowfs.Disk{Latency: time.Hour}
	_, err := Run(t.Context(), open(t, disk.Mount(t, testkit.Files(t, levels(20)))), quick(t))
	testkit.WantError(t, err, "no image arrived", "storage")
}
