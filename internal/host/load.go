package host

import (
	"runtime"
	"time"

	"github.com/prometheus/procfs"
)

// Load is a reading of the clocks that show who else wants the CPUs.
type Load struct {
	at                 time.Time
	own                time.Duration
	busySeconds        float64
	periods, throttled int64
}

// ReadLoad reads those of the CPUs that this process may run on.
func ReadLoad() Load {
	l := Load{at: time.Now(), own: CPUTime()}
	l.periods, l.throttled = own().throttling()
	all, allowed := cpuStats(), allowedCPUs()
	for _, cpu := range allowed {
		// Time that a hypervisor takes away is as lost as another process's.
		s := all[int64(cpu)]
		l.busySeconds += s.User + s.Nice + s.System + s.Steal
	}
	return l
}

// Since gives how many CPUs other processes kept busy, and the share of periods in which a quota held this one back.
func (l Load) Since(before Load) (otherCPUs, throttledShare float64) {
	otherCPUs = max(0, (l.busySeconds-before.busySeconds-(l.own-before.own).Seconds())/l.at.Sub(before.at).Seconds())
	return otherCPUs, float64(l.throttled-before.throttled) / float64(max(1, l.periods-before.periods))
}

// MachineCPUs is how many the machine has, whatever this process may use.
func MachineCPUs() int { return max(len(cpuStats()), runtime.NumCPU()) }

func cpuStats() map[int64]procfs.CPUStat {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return nil
	}
	stat, _ := fs.Stat()
	return stat.CPU
}

func allowedCPUs() []uint64 {
	self, err := procfs.Self()
	if err != nil {
		return nil
	}
	status, _ := self.NewStatus()
	return status.CpusAllowedList
}
