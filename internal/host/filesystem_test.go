package host

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moby/sys/mountinfo"

	"github.com/iobound/iobound/internal/testkit"
)

const gib = 1 << 30

type files map[string]string

// madeUp is node7, with 256 GiB of which 200 are available. A file whose text starts with "->" is a link.
func madeUp(t *testing.T, contents files, mounts ...*mountinfo.Info) system {
	t.Helper()
	s := system{root: t.TempDir(), hostname: "node7.example.org", mounts: mounts, memory: machineMemory{total: 256 * gib, available: 200 * gib}}
	for name, text := range contents {
		testkit.Check(t, os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
		if target, isLink := strings.CutPrefix(text, "->"); isLink {
			testkit.Check(t, os.Symlink(s.path(target), s.path(name)))
		} else {
			testkit.Check(t, os.WriteFile(s.path(name), []byte(text), 0o600))
		}
	}
	return s
}

func TestACachesSizeIsItsSettingOrElseItsDefault(t *testing.T) {
	const mmfs, arc, zfsVersion = "var/mmfs/gen/mmfs.cfg", "proc/spl/kstat/zfs/arcstats", "sys/module/zfs/version"
	beegfs := func(config, kind string) string {
		return "cfgFile = " + config + "\nlogLevel = 3\ntuneFileCacheType = " + kind + "\ntuneFileCacheBufSize = 524288\n"
	}
	arcstats := func(most, size int64) string {
		return fmt.Sprintf("9 1 0x01 147 39984 1 2\nname type data\nc 4 5\nc_min 4 1\nc_max 4 %d\nsize 4 %d\ndata_size 4 1\n", most*gib, size*gib)
	}
	for _, c := range []struct {
		fs       string
		contents files
		want     string
	}{
		{"gpfs", nil, "1 GiB, 4000 files, assumed"},
		{"gpfs", files{mmfs: "# pagepool 2G\nclusterName a\npagepool 16G\n"}, "16 GiB, 4000 files"},
		{"gpfs", files{mmfs: "pagepool 4096m\n[nsd1,node7]\npagepool 32G\n[node70]\npagepool 8G\n[common]\nmaxFilesToCache 128K\n"}, "32 GiB, 131072 files"},
		{"gpfs", files{mmfs: "pagepool 4G\n[gpu_nodes]\npagepool 64G\n"}, "4 GiB, 4000 files, assumed"},
		{"gpfs", files{mmfs: "pagepool 4G\ndynamicPagepoolEnabled yes\n"}, "4 GiB, 4000 files, assumed"},
		{"gpfs", files{mmfs: "pagepool 99999999999T\n"}, "1 GiB, 4000 files, assumed"},

		{"beegfs", nil, "0 GiB, assumed"},
		{"beegfs", files{"proc/fs/beegfs/a/config": beegfs("/etc/ours.conf", "buffered"), "proc/fs/beegfs/b/config": beegfs("/etc/other.conf", "native")}, "0 GiB"},
		{"beegfs", files{"proc/fs/beegfs/a/config": beegfs("/etc/ours.conf", "native")}, "256 GiB"},
		{"beegfs", files{"proc/fs/beegfs/a/config": beegfs("/etc/ours.conf", "native"), "proc/fs/beegfs/b/config": beegfs("/etc/ours.conf", "none")}, "0 GiB, assumed"},

		{"lustre", nil, "128 GiB, assumed"},
		{"lustre", files{"proc/fs/lustre/llite/home-ffff8a/max_cached_mb": "users: 5\nmax_cached_mb: 1024\n"}, "128 GiB, assumed"},
		{"lustre", files{"sys/kernel/debug/lustre/llite/scratch-ffff8a/max_cached_mb": "users: 5\nmax_cached_mb: 196608\nused_mb: 7\n"}, "192 GiB"},
		{"lustre", files{"proc/fs/lustre/llite/scratch-ffff8a/max_cached_mb": "2048\n"}, "2 GiB"},

		{"zfs", nil, "128 GiB, assumed"},
		{"zfs", files{zfsVersion: "2.3.1-1\n"}, "200 GiB, assumed"},
		{"zfs", files{arc: arcstats(16, 9)}, "16 GiB"},
		{"zfs", files{arc: arcstats(255, 30)}, "230 GiB"},

		{"ext4", nil, "the page cache"},
		{"nfs4", nil, "the page cache"},
	} {
		mount := &mountinfo.Info{Mountpoint: "/data", FSType: c.fs, Source: "10.0.0.1@o2ib:10.0.0.2@o2ib:/scratch/sets", VFSOptions: "rw,cfgFile=/etc/ours.conf"}
		if got := describe(madeUp(t, c.contents, mount).fileSystemOf("/data/a.jpg").Cache); got != c.want {
			t.Errorf("%s with %q: %s, want %s", c.fs, c.contents, got, c.want)
		}
	}
}

func describe(c *Cache) string {
	if c == nil {
		return "the page cache"
	}
	text := fmt.Sprint(min(c.Bytes/gib, 256), " GiB")
	if c.Files > 0 {
		text += fmt.Sprintf(", %d files", c.Files)
	}
	if c.Assumed {
		text += ", assumed"
	}
	return text
}

func TestANodesOwnSectionWinsWhereverItStands(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 100 {
		own := 1 + rng.Int64N(999)
		sections := []string{fmt.Sprintf("[a, Node7.ib]\r\n  PagePool\t%dM # ours\r\n", own), "[common]\npagepool 1T\n", "[node77]\npagepool 2T\n"}
		rng.Shuffle(len(sections), func(i, j int) { sections[i], sections[j] = sections[j], sections[i] })
		if size, known := parseGPFSConfig(strings.Join(sections, ""), "node7").size("pagepool"); size != own<<20 || !known {
			t.Fatalf("%q gives %d, known %v", sections, size, known)
		}
	}
}

func FuzzGPFSConfig(f *testing.F) {
	f.Add("pagepool 4G\n[a,b]\npagepool K\n[common]\n")
	f.Fuzz(func(t *testing.T, text string) {
		if size, _ := parseGPFSConfig(text, "a").size("pagepool"); size < 0 {
			t.Fatal(size)
		}
	})
}

func TestCachesThatDirectReadsDoNotPassAreFound(t *testing.T) {
	const block = "sys/devices/virtual/block/"
	disks := files{
		block + "loop0/loop/backing_file": "/a.img", block + "loop0/loop0p1/partition": "1", block + "zram0/size": "1", "sys/devices/pci/nvme0n1/size": "1",
		block + "dm-0/slaves/md0p1": "->" + block + "md0/md0p1", block + "md0/md0p1/partition": "1", block + "md0/slaves/loop0p1": "->" + block + "loop0/loop0p1",
		block + "dm-1/slaves/nvme0n1": "->sys/devices/pci/nvme0n1", block + "dm-2/slaves/dm-2": "->" + block + "dm-2",
		"sys/dev/block/7:0": "->" + block + "loop0", "sys/dev/block/252:0": "->" + block + "zram0", "sys/class/block/loop0": "->" + block + "loop0",
		"sys/dev/block/253:0": "->" + block + "dm-0", "sys/dev/block/253:1": "->" + block + "dm-1", "sys/dev/block/253:2": "->" + block + "dm-2",
		"sys/block/loop0": "->" + block + "loop0", "an image/sets/a.jpg": "", "upper/b.jpg": "", "copy/sets/a.jpg": "",
	}
	overlay := func(options string) mountinfo.Info {
		return mountinfo.Info{FSType: "overlay", Root: "/sets", VFSOptions: options}
	}
	zfs := func(version string) files { return files{"sys/module/zfs/version": version} }
	for name, c := range map[string]struct {
		mount    mountinfo.Info
		contents files
		want     string
	}{
		"a loop device":              {mountinfo.Info{Major: 7}, disks, "on a loop device"},
		"below LVM and RAID":         {mountinfo.Info{Major: 253}, disks, "on a loop device"},
		"below Btrfs":                {mountinfo.Info{Minor: 44, Source: "/dev/loop0"}, disks, "on a loop device"},
		"below an overlay":           {overlay(`rw,lowerdir=/empty:/an\040image,upperdir=/upper`), disks, "the data is on a loop device"},
		"copied up in an overlay":    {overlay(`rw,lowerdir+=/an\040image,upperdir=/copy`), disks, ""},
		"unseen layers, and a loop":  {overlay("rw,lowerdir=/var/lib/x"), disks, "cannot be seen"},
		"unseen layers, and old ZFS": {overlay("rw,lowerdir=/var/lib/x"), zfs("2.2.2-0ubuntu9"), "cannot be seen"},
		"unseen layers on disks":     {overlay("rw,lowerdir=/var/lib/x"), nil, ""},
		"zram":                       {mountinfo.Info{Major: 252}, disks, "in memory"},
		"LVM on a drive":             {mountinfo.Info{Major: 253, Minor: 1}, disks, ""},
		"a device below itself":      {mountinfo.Info{Major: 253, Minor: 2}, disks, ""},
		"ZFS 0.8":                    {mountinfo.Info{FSType: "zfs"}, zfs("0.8.3-1ubuntu12"), "before 2.3"},
		"ZFS 2.2":                    {mountinfo.Info{FSType: "zfs"}, zfs("2.2.7-1"), "before 2.3"},
		"ZFS of no known version":    {mountinfo.Info{FSType: "zfs"}, nil, "before 2.3"},
		"ZFS 2.3":                    {mountinfo.Info{FSType: "zfs"}, zfs("2.3.0-rc1"), ""},
		"ZFS 2.10":                   {mountinfo.Info{FSType: "zfs"}, zfs("2.10.0-1"), ""},
	} {
		c.mount.Mountpoint = "/data"
		s := madeUp(t, c.contents, &c.mount, &mountinfo.Info{Mountpoint: "/", Major: 253, Minor: 1}, &mountinfo.Info{Mountpoint: "/an image", Major: 7})
		if got := s.fileSystemOf("/data/a.jpg").HiddenCache; !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}
