package calibrate

import (
	"time"

	"golang.org/x/sys/unix"
)

func onMainThread() bool { return unix.Gettid() == unix.Getpid() }

func threadCPU() time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &used) // zero leaves the wall clock
	return time.Duration(used.Nano())
}

// newTour returns a function that moves this thread to the next of its CPUs. Each virtual CPU
// has neighbours of its own, and a thread that mostly sleeps would stay on one.
func newTour() (moveOn func()) {
	var allowed unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil || allowed.Count() < 2 {
		return func() {}
	}
	const mostCPUs = 1024
	cpu := 0
	return func() {
		for cpu = (cpu + 1) % mostCPUs; !allowed.IsSet(cpu); {
			cpu = (cpu + 1) % mostCPUs
		}
		var one unix.CPUSet
		one.Set(cpu)
		_ = unix.SchedSetaffinity(0, &one) // where that is forbidden, the scheduler chooses
	}
}
