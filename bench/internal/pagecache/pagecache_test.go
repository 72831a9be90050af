package pagecache

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/iobound/iobound/bench/internal/benchtest"
	"github.com/iobound/iobound/bench/internal/pipeline"
	"github.com/iobound/iobound/bench/internal/ranks"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/internal/testkit"
)

func cacheOf(t *testing.T, files map[string][]byte) *Cache {
	t.Helper()
	data := benchtest.Open(t, testkit.Files(t, files))
	return New(pipeline.Workload{Data: data, CPUs: 1, BatchSize: 1}, pipeline.NewOrder("shuffle", data.Info(), data.Units(), 0))
}

func TestTheStateFollowsTheMemoryUnlessItIsGiven(t *testing.T) {
	for _, c := range []struct {
		setting      string
		memory       int64
		state, other State
	}{{"both", 1e9, Warm, Cold}, {"both", 3000, Cold, Warm}, {"cold", 1e9, Cold, AsFound}, {"warm", 3000, Warm, AsFound}} {
		cache := cacheOf(t, testkit.Levels(10))
		s, err := cache.Prepare(t.Context(), Request{Setting: c.setting, Order: "shuffle", Time: time.Minute, MemoryBytes: c.memory})
		testkit.Check(t, err)
		if cache.FileSystem.InMemory() {
			t.Skip("the temporary folder is in memory")
		}
		if cache.State != c.state || cache.Other != c.other || len(cache.Samples) != 10 || (s.HitShare > 0) != (c.other == Warm) {
			t.Errorf("%+v: %+v", c, s)
		}
	}
}

func TestTheStateFollowsTheFileSystemsOwnCache(t *testing.T) {
	defer func() { FileSystemOf = host.FileSystemOf }()
	const images, imageBytes = 100, 1000
	folder, rec := map[string][]byte{}, [][]byte{}
	for i := range images {
		folder[fmt.Sprint(i, ".jpg")] = make([]byte, imageBytes)
		rec = append(rec, testkit.ImageRecord(testkit.JPEG(8, 8, 0), 1))
	}
	records, index := testkit.RecordIO(rec...)
	packed := map[string][]byte{"a.rec": records, "a.idx": index}
	for name, c := range map[string]struct {
		own    host.Cache
		memory int64
		files  map[string][]byte
		want   string
	}{
		"no cache":                 {host.Cache{}, 1e9, folder, "cold: 0 bytes, 0 files, 0.00 hits"},
		"half of the data":         {host.Cache{Bytes: 50e3}, 1e9, folder, "cold: 50000 bytes, 0 files, 0.15 hits"},
		"all of the data":          {host.Cache{Bytes: 200e3}, 1e9, folder, "warm: 200000 bytes, 0 files, 0.00 hits"},
		"less memory than cache":   {host.Cache{Bytes: 200e3}, 100e3, folder, "cold: 90000 bytes, 0 files, 0.67 hits"},
		"a cache outside the pod":  {host.Cache{Bytes: 200e3, Apart: true}, 100e3, folder, "warm: 200000 bytes, 0 files, 0.00 hits"},
		"half of the files":        {host.Cache{Bytes: 1e6, Files: 50}, 1e9, folder, "cold: 50000 bytes, 50 files, 0.15 hits"},
		"the same images in a rec": {host.Cache{Bytes: 1e6, Files: 50}, 1e9, packed, "warm: 1000000 bytes, 0 files, 0.00 hits"},
	} {
		FileSystemOf = func(string) host.FileSystem { return host.FileSystem{Cache: &c.own} }
		s, err := cacheOf(t, c.files).Prepare(t.Context(), Request{Setting: "both", Order: "shuffle", Time: time.Minute, MemoryBytes: c.memory})
		testkit.Check(t, err)
		if got := fmt.Sprintf("%s: %d bytes, %d files, %.2f hits", s.State, s.Cache.Bytes, s.Cache.Files, s.HitShare); got != c.want || s.Fits != (s.State == "warm") {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestTheWarmSampleFitsInTheFileSystemsCache(t *testing.T) {
	if got := warmBytes(ranks.Allocation{Neighbours: 4}, &result.CacheLimit{Bytes: 8000}); got != 1000 {
		t.Errorf("each of 4 ranks warms %d bytes of 8000", got)
	}
}

func TestTheRanksOfANodePoolTheirMemory(t *testing.T) {
	benchtest.OnNodes(t, []int{0, 0, 0, 1}, func(_ context.Context, group *ranks.Group) error {
		got, err := nodeMemory(group, 100)
		if want := []int64{300, 300, 300, 100}[group.Rank]; got != want {
			t.Errorf("rank %d: %d, want %d", group.Rank, got, want)
		}
		return err
	})
}

func TestOnlyThePartOfAStreamThatWasReadCountsAsWarm(t *testing.T) {
	var members []testkit.Member
	for i := range 50 {
		members = append(members, testkit.Member{Name: fmt.Sprint(i, ".jpg"), Data: make([]byte, 100)})
	}
	cache := cacheOf(t, map[string][]byte{"a.tgz": testkit.Compress(testkit.Tar(members...), "gzip")})
	s := cache.newSampling(1, time.Hour, 300)
	testkit.Check(t, cache.read(t.Context(), s, Warm))
	if spans, limit := s.warmSpans(8); len(spans) != 1 || limit != 3 {
		t.Errorf("%d images of each of %v", limit, spans)
	}
}

func TestTrialsFromBeforeAndAfterTheDataRanOutAreNotMixed(t *testing.T) {
	cache := cacheOf(t, testkit.Levels(4))
	order := cache.Order(AsFound)
	trial := func(units int) error {
		cache.BeforeTrial()
		order.MarkRead(units)
		return cache.AfterTrial(order)
	}
	cache.Plan(3)
	testkit.Check(t, trial(3))
	if err := trial(1); !errors.Is(err, ErrNowCached) || cache.Looped() {
		t.Errorf("error %v", err)
	}
	cache.Plan(3)
	if err := trial(9); err != nil || !cache.Looped() {
		t.Errorf("starting over gives %v, looped %v", err, cache.Looped())
	}
}

func TestColdReadsAreProvedOnlyByADevice(t *testing.T) {
	for want, c := range map[string]struct {
		device int64
		fs     string
	}{"": {1000, "ext4"}, "read only 30%": {300, "zfs"}, "does not count": {-1, "ext4"}, "in memory": {0, "tmpfs"}, "nfs4 mount": {1000, "nfs4"}, "a loop device": {1000, "squashfs"}} {
		fs := host.FileSystem{Type: c.fs}
		if c.fs == "squashfs" {
			fs.HiddenCache = "the data is on a loop device"
		}
		proof := (&Cache{FileSystem: fs}).Prove(Traffic{Bytes: 1000, DeviceBytes: c.device})
		if testkit.WantText(t, proof.Doubt, want); proof.Proved != (want == "") {
			t.Errorf("%+v: %+v", c, proof)
		}
	}
}
