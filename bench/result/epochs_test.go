package result

import (
	"fmt"
	"testing"
)

func TestTheVerdictFollowsTheFileSystemsCache(t *testing.T) {
	const copyOrAsk = "Copy the data set to a local disk when the job starts, or ask for "
	for name, c := range map[string]struct {
		storage            Storage
		memory             int64
		want, assumed, fix string
	}{
		"GPFS's defaults": {
			Storage{FileSystem: "gpfs", State: "cold", Cache: &CacheLimit{Name: "GPFS's pagepool", Setting: "maxFilesToCache", Bytes: 5e8, Files: 4000, Assumed: true}}, 500e9,
			"storage 1000 1000", "[cache: GPFS's pagepool holds 4,000 files, as its maxFilesToCache on this node is not known]",
			copyOrAsk + "a larger maxFilesToCache: the data would fit in memory, but GPFS's pagepool holds 4,000 files",
		},
		"BeeGFS, buffered": {
			Storage{FileSystem: "beegfs", State: "cold", Cache: &CacheLimit{Name: "BeeGFS's client cache", Setting: "tuneFileCacheType"}}, 500e9,
			"storage 1000 1000", "[]",
			copyOrAsk + "tuneFileCacheType = native: the data would fit in memory, but BeeGFS's client cache keeps nothing between epochs",
		},
		"an ARC that holds most": {
			Storage{FileSystem: "zfs", State: "cold", HitShare: 0.5, Cache: &CacheLimit{Name: "ZFS's ARC", Setting: "zfs_arc_max", Bytes: 80e9}}, 160e9,
			"storage 1000 2000", "[]", "Raise zfs_arc_max: the data would fit in memory, but ZFS's ARC holds 80 GB",
		},
		"too large for memory too": {
			Storage{FileSystem: "lustre", State: "cold", Cache: &CacheLimit{Name: "Lustre's client cache", Setting: "max_cached_mb", Bytes: 8e9}}, 16e9,
			"storage 1000 1000", "[]", "",
		},
		"fits in Lustre's default": {
			Storage{FileSystem: "lustre", State: "warm", Fits: true, Cache: &CacheLimit{Name: "Lustre's client cache", Setting: "max_cached_mb", Bytes: 250e9, Assumed: true}}, 500e9,
			"gpu 1000 3000", "[cache: Lustre's client cache holds 250 GB, as its max_cached_mb on this node is not known]", "",
		},
		"an older result from GPFS": {Storage{FileSystem: "gpfs", State: "warm", Fits: true}, 500e9, "gpu 1000 3000", "[cache: gpfs keeps as much cached as memory allows]", ""},
		"a local disk":              {Storage{FileSystem: "ext4", State: "warm", Fits: true}, 500e9, "gpu 1000 3000", "[]", ""},
	} {
		r := busyMachine(3000)
		diskOf(1000, c.storage.State)(r)
		r.Dataset.Bytes = 100e9
		r.Host.MemoryBytes = c.memory
		s := r.Storage
		s.FileSystem, s.Cache, s.Fits, s.HitShare = c.storage.FileSystem, c.storage.Cache, c.storage.Fits, c.storage.HitShare
		v, fix := Judge(r), ""
		for _, f := range v.Fixes {
			if f.Name == "cache" {
				fix = f.Setting
			}
		}
		got := fmt.Sprintf("%s %.0f %.0f", v.Bound, v.FirstEpoch.ImagesPerSec, v.LaterEpochs.ImagesPerSec)
		if got != c.want || fmt.Sprint(v.Assumed) != c.assumed || fix != c.fix {
			t.Errorf("%s: %s, assumed %q, fix %q", name, got, v.Assumed, fix)
		}
	}
}
