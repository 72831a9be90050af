package command

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

const (
	pollEvery = 20 * time.Millisecond
	// killTime bounds the wait for killed processes: one in a stalled read does not die until the read ends.
	killTime = 10 * time.Second
	// ticksPerSecond is the unit of CPU time in /proc, on every architecture that Go supports.
	ticksPerSecond = 100
)

// Family is a program and all that it started. A process group is not enough: torchrun gives
// each worker a session of its own, and a worker may outlive its parent.
type Family struct {
	// mark is an entry in the environment that every member inherits.
	mark  string
	root  int
	since uint64

	mu sync.Mutex
	// known has the start time of each member met so far, by which a reused id is told apart.
	known map[int]uint64
}

func newFamily() *Family {
	return &Family{mark: "IOBOUND_FAMILY_" + rand.Text() + "=1", known: map[int]uint64{}}
}

func (f *Family) found(root int) {
	f.root = root
	if stat, err := readStat(root); err == nil {
		f.since = stat.Starttime
	}
}

// members lists them, those that have ended and not been waited for included. Without /proc it is empty.
func (f *Family) members() (members []procfs.ProcStat) {
	f.mu.Lock()
	defer f.mu.Unlock()
	all, _ := procfs.AllProcs()
	var others []procfs.ProcStat
	inside := map[int]bool{}
	adopt := func(stat procfs.ProcStat) {
		members, inside[stat.PID], f.known[stat.PID] = append(members, stat), true, stat.Starttime
	}
	for _, p := range all {
		stat, err := p.Stat()
		if err != nil || stat.Starttime < f.since {
			continue
		}
		if start, met := f.known[p.PID]; met && start == stat.Starttime || stat.Session == f.root || f.marks(p) {
			adopt(stat)
		} else {
			others = append(others, stat)
		}
	}
	for before := 0; len(members) > before; {
		before = len(members)
		for _, stat := range others {
			if inside[stat.PPID] && !inside[stat.PID] {
				adopt(stat)
			}
		}
	}
	return members
}

func (f *Family) marks(p procfs.Proc) bool {
	environment, _ := p.Environ()
	return slices.Contains(environment, f.mark)
}

// running are the ids of the members that are running.
func (f *Family) running() (pids []int) {
	for _, stat := range f.members() {
		// The first thread is marked as ended while the others still give back memory and GPUs.
		if stat.State != "Z" || stat.NumThreads > 1 {
			pids = append(pids, stat.PID)
		}
	}
	return pids
}

// CPUSeconds is the CPU time that the members have used, or zero where that is not known.
func (f *Family) CPUSeconds() (seconds float64) {
	for _, stat := range f.members() {
		seconds += cpuSeconds(stat)
	}
	return seconds
}

// CPUClock gives a quick CPUSeconds, which does not search /proc and so counts only the present members.
func (f *Family) CPUClock() func() float64 {
	members := f.members()
	return func() (seconds float64) {
		for _, member := range members {
			stat, err := readStat(member.PID)
			if err == nil && stat.Starttime == member.Starttime {
				seconds += cpuSeconds(stat)
			}
		}
		return seconds
	}
}

// cpuSeconds includes the children that a process has waited for.
func cpuSeconds(stat procfs.ProcStat) float64 {
	return stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/ticksPerSecond
}

func readStat(pid int) (procfs.ProcStat, error) {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return procfs.ProcStat{}, err
	}
	return p.Stat()
}

// askToEnd gives every member a moment to do so.
func (f *Family) askToEnd(ctx context.Context) {
	asked := time.Now()
	for alive := f.signal(syscall.SIGTERM); alive; alive = f.signal(0) {
		if waited := time.Since(asked); waited > grace || ctx.Err() != nil && waited > interruptedGrace {
			break
		}
		time.Sleep(pollEvery)
	}
}

func (f *Family) kill() {
	for killed := time.Now(); f.signal(syscall.SIGKILL) && time.Since(killed) < killTime; {
		time.Sleep(pollEvery)
	}
}

// signal reports whether there was anyone to send it to.
func (f *Family) signal(s syscall.Signal) (alive bool) {
	if f.since == 0 {
		return syscall.Kill(-f.root, s) == nil
	}
	pids := f.running()
	for _, pid := range pids {
		_ = syscall.Kill(pid, s) // it may have just ended
	}
	return len(pids) > 0
}
