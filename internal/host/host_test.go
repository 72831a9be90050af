package host

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/moby/sys/mountinfo"
	"github.com/prometheus/procfs"

	"github.com/iobound/iobound/internal/testkit"
)

func TestLimitsOfEitherCgroupVersion(t *testing.T) {
	files := map[string][]byte{}
	for name, text := range map[string]string{
		"v2/job/cpu.max": "150000 100000", "v2/job/cpu.stat": "nr_periods 10\nnr_throttled 4", "v2/job/step/cpu.max": "max 100000",
		"v2/job/memory.max": "1000", "v2/job/memory.current": "900", "v2/job/memory.stat": "anon 300\nactive_file 200\ninactive_file 400", "v2/job/step/memory.max": "max",
		"cpu/step/cpu.cfs_quota_us": "-1", "cpu/step/cpu.cfs_period_us": "100000",
		"cpu/cpu.cfs_quota_us": "150000", "cpu/cpu.cfs_period_us": "100000", "cpu/cpu.stat": "nr_periods 10\nnr_throttled 4",
		"memory/memory.limit_in_bytes": "9223372036854771712", "memory/step/memory.limit_in_bytes": "1000", "memory/step/memory.usage_in_bytes": "900",
		"memory/step/memory.stat": "active_file 1\ntotal_active_file 200\ntotal_inactive_file 400",
	} {
		files[name] = []byte(text + "\n")
	}
	root := testkit.Files(t, files)
	mounts := []*mountinfo.Info{
		{FSType: "cgroup2", Root: "/", Mountpoint: filepath.Join(root, "v2")},
		{FSType: "cgroup", Root: "/job", Mountpoint: filepath.Join(root, "cpu"), VFSOptions: "rw,cpu,cpuacct"},
		{FSType: "cgroup", Root: "/job", Mountpoint: filepath.Join(root, "memory"), VFSOptions: "rw,memory"},
	}
	for version, groups := range map[int][]procfs.Cgroup{
		1: {{HierarchyID: 3, Controllers: []string{"cpu", "cpuacct"}, Path: "/job/step"}, {HierarchyID: 4, Controllers: []string{"memory"}, Path: "/job/step"}},
		2: {{Path: "/job/step"}},
	} {
		c := cgroups{cpu: folders(groups, mounts, "cpu"), memory: folders(groups, mounts, "memory")}
		room := Memory{Machine: 1e9, Limits: c.memoryRooms()}.Share(1, nil)
		if periods, throttled := c.throttling(); c.cpuQuota() != 1.5 || room != 700 || periods != 10 || throttled != 4 {
			t.Errorf("version %d: %v CPUs, %d bytes, throttled in %d of %d", version, c.cpuQuota(), room, throttled, periods)
		}
	}
	if none := (cgroups{}); none.cpuQuota() != 0 || len(none.memoryRooms()) > 0 {
		t.Error("limits without cgroups")
	}
}

func TestTheDeepestAndLatestMountGivesTheType(t *testing.T) {
	mounts := []*mountinfo.Info{{Mountpoint: "/data", FSType: "autofs"}, {Mountpoint: "/data", FSType: "nfs4"}, {Mountpoint: "/", FSType: "ext4"}}
	for path, want := range map[string]string{"/data": "nfs4", "/data/a.jpg": "nfs4", "/data2/a.jpg": "ext4"} {
		if got := (system{mounts: mounts}).mountOf(path).FSType; got != want {
			t.Errorf("%s is on %q", path, got)
		}
	}
}

func TestALimitIsKnownByItsGroupAndNotByItsPath(t *testing.T) {
	root := testkit.Files(t, map[string][]byte{"a/memory.max": []byte("1000"), "b/memory.max": []byte("1000")})
	testkit.Check(t, os.Symlink("a", root+"/seen from inside"))
	if rooms := (cgroups{memory: []string{root + "/a", root + "/b", root + "/seen from inside"}}).memoryRooms(); len(rooms) != 2 {
		t.Errorf("two groups give %v", rooms)
	}
}

func TestOtherProcessesAndFileSystemsAreSeen(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("they are read from /proc")
	}
	if got := FileSystemOf("/proc/self/status").Type; got != "proc" {
		t.Errorf("/proc is of type %q", got)
	}
	before := ReadLoad()
	busy := exec.CommandContext(t.Context(), "sh", "-c", "while :; do :; done")
	testkit.Check(t, busy.Start())
	time.Sleep(300 * time.Millisecond)
	others, _ := ReadLoad().Since(before)
	testkit.Check(t, busy.Process.Kill())
	if _ = busy.Wait(); others < 0.3 {
		t.Errorf("other processes used %v CPUs", others)
	}
}
