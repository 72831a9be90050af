package bench

import (
	"strings"
	"testing"

	"github.com/iobound/iobound/bench/internal/benchtest"
	"github.com/iobound/iobound/bench/internal/pagecache"
	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/internal/testkit"
)

func TestDataThatOnlyMemoryCouldHoldIsJudgedCold(t *testing.T) {
	defer func() { pagecache.FileSystemOf = host.FileSystemOf }()
	pagecache.FileSystemOf = func(string) host.FileSystem {
		return host.FileSystem{Type: "gpfs", Cache: &host.Cache{Name: "GPFS's pagepool", Bytes: 1 << 30, Files: 4, FilesSetting: "maxFilesToCache", Assumed: true}}
	}
	config := quick(t)
	config.Demand = stated(1)
	r := mustRun(t, benchtest.Open(t, testkit.Files(t, testkit.Levels(20))), config)
	if r.Settings.Cache != "cold" || r.Storage.Fits || r.Storage.Rate() != r.Storage.Cold {
		t.Errorf("%+v", r.Storage)
	}
	testkit.WantText(t, strings.Join(r.Verdict.Assumed, "\n"), "cache: GPFS's pagepool holds 4 files")
}
