// Package calibrate records how fast the machine was during a trial, so that a guard can tell
// slower code from a slower machine. It slips rounds of a fixed workload in between the trial's
// own work, which takes about 1% of one CPU.
package calibrate

import (
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/host"
)

const (
	pause = 23 * time.Millisecond // no multiple of a scheduler's tick or a quota's period
	// A shorter trial has too few rounds, and too few of the ticks that Linux counts CPU time in.
	minRounds = 4
)

// Sampler runs the workload until it is stopped.
type Sampler struct {
	stop, stopped chan struct{}

	mu     sync.Mutex
	totals totals
}

type totals struct {
	rounds int
	// speeds is the sum of the rounds' own speeds. Their mean is the average over time, as a trial's rate is.
	speeds float64
	cpu    time.Duration
}

// Start is for work in this process. The rounds take turns with it on its own threads: a thread
// of their own would hold up one of Go's processors while it waited for a CPU, at four times the cost.
func Start() *Sampler {
	s := newSampler()
	go s.run(func() {})
	return s
}

// StartBeside is for another program's work, and visits each CPU in turn.
func StartBeside() *Sampler {
	s := newSampler()
	go s.tour()
	return s
}

// Idle runs no rounds, and so gives no calibration.
func Idle() *Sampler {
	s := newSampler()
	close(s.stopped)
	return s
}

func newSampler() *Sampler { return &Sampler{stop: make(chan struct{}), stopped: make(chan struct{})} }

// Stop ends a sampler.
func (s *Sampler) Stop() {
	close(s.stop)
	<-s.stopped
}

func (s *Sampler) tour() {
	// The thread stays locked, so that it ends with this goroutine and takes its affinity along.
	if runtime.LockOSThread(); onMainThread() {
		// The whole process is known by that thread's affinity, so it is kept out of the way.
		defer runtime.UnlockOSThread()
		go s.tour()
		<-s.stopped
		return
	}
	s.run(newTour())
}

func (s *Sampler) run(moveOn func()) {
	defer close(s.stopped)
	work, ticker := newWorkload(), time.NewTicker(pause)
	defer ticker.Stop()
	for {
		select {
		case <-s.stop:
			return
		case <-ticker.C:
		}
		moveOn()
		took := timeRound(work)
		s.mu.Lock()
		s.totals = totals{s.totals.rounds + 1, s.totals.speeds + 1/took.Seconds(), s.totals.cpu + took}
		s.mu.Unlock()
	}
}

func timeRound(work *workload) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	start, cpuBefore := time.Now(), threadCPU()
	work.round()
	// The thread's clock leaves out other processes' turns, but in some sandboxes it is too coarse.
	cpu, took := threadCPU()-cpuBefore, time.Since(start)
	if cpu > 0 {
		took = min(took, cpu)
	}
	return max(took, 1)
}

// Mark is the state of the clocks at the start or the end of a trial.
type Mark struct {
	totals
	at   time.Time
	load host.Load
	// work is the CPU time of what is being measured.
	work time.Duration
}

// Mark is for a trial in this process.
func (s *Sampler) Mark() Mark {
	m := s.MarkOther(host.CPUTime())
	m.work -= m.cpu
	return m
}

// MarkOther is for a trial of another program, which has used that much CPU time.
func (s *Sampler) MarkOther(used time.Duration) Mark {
	s.mu.Lock()
	sofar := s.totals
	s.mu.Unlock()
	return Mark{totals: sofar, at: time.Now(), load: host.ReadLoad(), work: used}
}

// Load is the reading of the machine's clocks that the mark holds.
func (m Mark) Load() host.Load { return m.load }

// Cost is the CPU time that the sampler itself took since an earlier mark.
func (m Mark) Cost(before Mark) time.Duration { return m.cpu - before.cpu }

// Since describes the time from an earlier mark. It is zero if that was too short.
func (m Mark) Since(before Mark) result.Calibration {
	rounds := m.rounds - before.rounds
	if rounds < minRounds {
		return result.Calibration{}
	}
	used := max(0, m.work-before.work).Seconds() / m.at.Sub(before.at).Seconds()
	return result.Calibration{Speed: (m.speeds - before.speeds) / float64(rounds), CPUsUsed: used, CPUsFree: m.load.Free(before.load, used)}
}

// Whole is a rate's calibrations, or nil if a trial lacks its own.
func Whole(all []result.Calibration) []result.Calibration {
	if slices.Contains(all, result.Calibration{}) {
		return nil
	}
	return all
}
