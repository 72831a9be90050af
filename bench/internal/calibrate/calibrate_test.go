package calibrate

import (
	"testing"
	"time"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/host"
)

// If this fails, every stored baseline has lost its meaning.
func TestTheWorkloadNeverChanges(t *testing.T) {
	w := newWorkload()
	w.round()
	w.round()
	if got := [3]uint64{w.total, uint64(w.sums[0]), uint64(w.sums[63])}; got != [3]uint64{0x972d0e396f74c208, 0x52853c6, 0x913886} {
		t.Errorf("two rounds gave %#v", got)
	}
}

func TestATrialGetsTheSpeedAndTheCPUsThatItUsed(t *testing.T) {
	for _, start := range []func() *Sampler{Start, StartBeside} {
		checkSampler(t, start())
	}
}

func checkSampler(t *testing.T, s *Sampler) {
	t.Helper()
	cpus := host.CPUs()
	before, idleBefore := s.Mark(), s.MarkOther(time.Second)
	if got := s.Mark().Since(before); got != (result.Calibration{}) {
		t.Errorf("no time at all was calibrated as %+v", got)
	}
	for w := newWorkload(); s.Mark().rounds < before.rounds+2*minRounds; {
		w.round()
	}
	after, idleAfter := s.Mark(), s.MarkOther(time.Second)
	s.Stop()
	if c := after.Since(before); c.Speed < 10 || c.CPUsUsed <= 0 || c.CPUsFree < min(c.CPUsUsed, float64(cpus)) || c.CPUsFree > float64(cpus) {
		t.Errorf("busy work was calibrated as %+v", c)
	}
	if c := idleAfter.Since(idleBefore); c.Speed < 10 || c.CPUsUsed != 0 {
		t.Errorf("a program that used no CPU was calibrated as %+v", c)
	}
}

func TestARateIsCalibratedWholeOrNotAtAll(t *testing.T) {
	one := result.Calibration{Speed: 1, CPUsFree: 1}
	if len(Whole([]result.Calibration{one, one})) != 2 || Whole([]result.Calibration{one, {}}) != nil {
		t.Error("a trial without calibration must leave the rate without any")
	}
}

func BenchmarkParts(b *testing.B) {
	w := newWorkload()
	for name, part := range map[string]func(){"lookUp": w.lookUp, "mix": w.mix} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				part()
			}
		})
	}
}
