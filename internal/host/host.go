// Package host finds facts about the machine.
package host

import (
	"math"
	"os"
	"runtime"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// CPUs is how many CPUs this process may use, by its affinity and its container's quota.
// GOMAXPROCS alone would not do: Go never lowers it below 2 for a quota.
func CPUs() int {
	cpus := min(runtime.NumCPU(), runtime.GOMAXPROCS(0))
	if quota := CPUQuota(); quota > 0 {
		return min(cpus, int(math.Ceil(quota)))
	}
	return cpus
}

// CPUQuota is the CPUs' worth of time that the container allows, or zero without a limit.
func CPUQuota() float64 { return own().cpuQuota() }

// BootID is the same in every container of one machine, or empty where it is not known.
func BootID() string {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return ""
	}
	words, err := proc.SysctlStrings("kernel.random.boot_id")
	if err != nil || len(words) == 0 {
		return ""
	}
	return words[0]
}

// ContainerID tells the containers of one machine apart, or is empty.
func ContainerID() string {
	id, _ := os.Readlink("/proc/self/ns/pid")
	return id
}

// CPUTime is the CPU time that this process has used, in all its threads.
func CPUTime() time.Duration { return cpuTime(unix.RUSAGE_SELF) }

// ChildCPUTime is that of its children that have ended.
func ChildCPUTime() time.Duration { return cpuTime(unix.RUSAGE_CHILDREN) }

func cpuTime(who int) time.Duration {
	var usage unix.Rusage
	if unix.Getrusage(who, &usage) != nil {
		return 0
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// DeviceReadBytes is how much this process has had storage read for it, as against the page cache.
func DeviceReadBytes() (bytes int64, known bool) {
	self, err := procfs.Self()
	if err != nil {
		return 0, false
	}
	counters, err := self.IO()
	if err != nil {
		return 0, false
	}
	return int64(counters.ReadBytes), true
}
