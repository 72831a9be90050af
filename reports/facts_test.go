package reports

import (
	"testing"

	"github.com/iobound/iobound/bench/result"
)

func TestTheEpochsNameTheCacheThatDecidesThem(t *testing.T) {
	for want, storage := range map[string]result.Storage{
		"40 GB fits in the 500 GB of memory available":                        {Fits: true},
		"40 GB fits in the 64 GB of ZFS's ARC":                                {Fits: true, Cache: &result.CacheLimit{Name: "ZFS's ARC", Bytes: 64e9}},
		"40 GB is too large for the 4,000 files of GPFS's pagepool (assumed)": {Cache: &result.CacheLimit{Name: "GPFS's pagepool", Bytes: 4e8, Files: 4000, Assumed: true}},
		"BeeGFS's client cache keeps nothing between epochs":                  {Cache: &result.CacheLimit{Name: "BeeGFS's client cache"}},
	} {
		r := &result.Result{Dataset: result.Dataset{Bytes: 40e9}, Host: result.Host{MemoryBytes: 500e9}, Storage: &storage}
		if got := cacheFit(r); got != want {
			t.Errorf("%q, want %q", got, want)
		}
	}
}
