package host

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/moby/sys/mountinfo"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// cgroups are the folders of this process's control groups, each followed by those above it,
// whose limits hold too. Versions 1 and 2 name their files differently, so each is simply tried.
type cgroups struct{ cpu, memory []string }

var own = sync.OnceValue(func() cgroups {
	self, err := procfs.Self()
	if err != nil {
		return cgroups{}
	}
	// Without either list, no limit is known.
	groups, _ := self.Cgroups()
	mounts, _ := mountinfo.GetMounts(mountinfo.FSTypeFilter("cgroup", "cgroup2"))
	return cgroups{cpu: folders(groups, mounts, "cpu"), memory: folders(groups, mounts, "memory")}
})

func folders(groups []procfs.Cgroup, mounts []*mountinfo.Info, controller string) (found []string) {
	for _, group := range groups {
		for _, mount := range mounts {
			mounted := slices.Contains(strings.Split(mount.VFSOptions, ","), controller)
			version1 := mounted && slices.Contains(group.Controllers, controller)
			version2 := mount.FSType == "cgroup2" && group.HierarchyID == 0
			if !version1 && !version2 {
				continue
			}
			// A container's mount starts at its own group.
			below, err := filepath.Rel(mount.Root, group.Path)
			if err != nil || strings.HasPrefix(below, "..") {
				below = "."
			}
			for ; below != "."; below = filepath.Dir(below) {
				found = append(found, filepath.Join(mount.Mountpoint, below))
			}
			found = append(found, mount.Mountpoint)
		}
	}
	return found
}

func words(folder, name string) []string {
	text, _ := os.ReadFile(filepath.Join(folder, name))
	return strings.Fields(string(text))
}

// number is the one at a place among words, or zero for "max", -1 or none.
func number(words []string, at int) int64 {
	if at >= len(words) {
		return 0
	}
	n, _ := strconv.ParseInt(words[at], 10, 64)
	return max(n, 0)
}

// counter is the number after a name, in a file of such pairs.
func counter(words []string, name string) int64 {
	if at := slices.Index(words, name); at >= 0 {
		return number(words, at+1)
	}
	return 0
}

// tightestQuota gives the lowest quota and its folder, or zero.
func (c cgroups) tightestQuota() (cpus float64, folder string) {
	for _, f := range c.cpu {
		limit := slices.Concat(words(f, "cpu.max"), words(f, "cpu.cfs_quota_us"), words(f, "cpu.cfs_period_us"))
		if quota := float64(number(limit, 0)) / float64(max(number(limit, 1), 1)); quota > 0 && (cpus == 0 || quota < cpus) {
			cpus, folder = quota, f
		}
	}
	return cpus, folder
}

func (c cgroups) cpuQuota() float64 {
	cpus, _ := c.tightestQuota()
	return cpus
}

// throttling counts the quota's periods, and those in which it ran out.
func (c cgroups) throttling() (periods, throttled int64) {
	if _, folder := c.tightestQuota(); folder != "" {
		stat := words(folder, "cpu.stat")
		return counter(stat, "nr_periods"), counter(stat, "nr_throttled")
	}
	return 0, 0
}

// quotaUse is the CPU seconds used by all that shares the quota, or zero.
func (c cgroups) quotaUse() float64 {
	if _, folder := c.tightestQuota(); folder != "" {
		return max(float64(counter(words(folder, "cpu.stat"), "usage_usec"))/1e6, float64(number(words(folder, "cpuacct.usage"), 0))/1e9)
	}
	return 0
}

// memoryRooms is Memory.Limits. Cached files count as room, since they give way.
func (c cgroups) memoryRooms() map[string]int64 {
	rooms := map[string]int64{}
	for _, f := range c.memory {
		var limits []int64
		for _, name := range []string{"memory.max", "memory.high", "memory.limit_in_bytes"} {
			if limit := number(words(f, name), 0); limit > 0 {
				limits = append(limits, limit)
			}
		}
		if limits == nil {
			continue
		}
		stat := words(f, "memory.stat")
		cached := max(counter(stat, "active_file")+counter(stat, "inactive_file"), counter(stat, "total_active_file")+counter(stat, "total_inactive_file"))
		used := number(words(f, "memory.current"), 0) + number(words(f, "memory.usage_in_bytes"), 0)
		rooms[groupID(f)] = max(0, slices.Min(limits)-max(0, used-cached))
	}
	return rooms
}

// groupID is the inode of a group's folder. Its path would not do, since every container sees its own group as the root.
func groupID(folder string) string {
	var stat unix.Stat_t
	if unix.Stat(folder, &stat) != nil {
		return folder
	}
	return fmt.Sprint(stat.Dev, ":", stat.Ino)
}
