package pagecache

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/iobound/iobound/bench/internal/benchtest"
	"github.com/iobound/iobound/bench/internal/pipeline"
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
	}{"": {1000, "ext4"}, "read only 30%": {300, "zfs"}, "does not count": {-1, "ext4"}, "in memory": {0, "tmpfs"}, "nfs4 mount": {1000, "nfs4"}} {
		proof := (&Cache{FileSystem: host.FileSystem{Type: c.fs}}).Prove(Traffic{Bytes: 1000, DeviceBytes: c.device})
		if testkit.WantText(t, proof.Doubt, want); proof.Proved != (want == "") {
			t.Errorf("%+v: %+v", c, proof)
		}
	}
}
