package warnings

import (
	"runtime"
	"strings"
	"testing"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/testkit"
)

// quietRun deserves no warning.
func quietRun() Run {
	cpus := runtime.NumCPU()
	point := result.Point{Workers: cpus, Rate: result.Measured([]result.Trial{{Images: 1000, Seconds: 1}}), CPUMillisPerImage: float64(cpus)}
	return Run{LoaderWorkers: 4, TensorBytes: 602112, SharedMemory: new(int64(1 << 40)), Result: &result.Result{
		Host: result.Host{CPUs: cpus}, Settings: result.Settings{BatchSize: 32, TrialSeconds: 1}, Pipeline: result.Pipeline{Point: point, Sweep: []result.Point{point}},
		Storage: &result.Storage{State: "warm", Fits: true}, Demand: &result.Demand{Rate: result.Rate{ImagesPerSec: 500}}, Verdict: &result.Verdict{},
	}}
}

func TestWhatDistortsARateOrAwaitsTrainingIsWarnedOf(t *testing.T) {
	cpus := runtime.NumCPU()
	for want, change := range map[string]func(*Run){
		"":                       func(*Run) {},
		"does not fit":           func(r *Run) { r.Storage.Fits = false },
		"ran out in 40%":         func(r *Run) { r.Pipeline.ThrottledShare = 0.4 },
		"Other processes kept":   func(r *Run) { r.Pipeline.OtherCPUs = float64(cpus) / 2 },
		"waited for memory 50%":  func(r *Run) { r.Pipeline.MemoryWaitShare, r.Pipeline.CPUMillisPerImage = 0.5, float64(cpus)/2 },
		"can need 154 MB":        func(r *Run) { *r.SharedMemory = 64 << 20 },
		"waited 30% of the time": func(r *Run) { r.Paced = &result.Paced{WaitShare: 0.3} },
		"only 1 of 6 trials":     func(r *Run) { r.PlannedTrials = 6 },
		"gives only 100 img/s":   func(r *Run) { r.Transfer = &result.Transfer{PageableBytesPerSec: 1000, ImageBytes: 10} },
		"run again with --cache cold": func(r *Run) {
			r.Verdict.FirstEpoch, r.Verdict.LaterEpochs = &result.Epoch{}, &result.Epoch{ImagesPerSec: 1}
		},
	} {
		r := quietRun()
		change(&r)
		r.Check()
		got := strings.Join(r.Warnings, "\n")
		testkit.WantText(t, got, want)
		if len(r.Warnings) != min(len(want), 1) {
			t.Errorf("%q: %s", want, got)
		}
	}
}

func TestAWarningIsMinorIfItCannotChangeWhatToDo(t *testing.T) {
	crowded := func(r *Run) { r.Pipeline.OtherCPUs = float64(runtime.NumCPU()) / 2 }
	cold := func(rate float64, proved bool) func(*Run) {
		return func(r *Run) {
			r.Storage.WarmShare, r.Storage.Cold, r.Storage.ColdProof = 1, &result.Rate{ImagesPerSec: rate}, &result.ColdProof{Proved: proved}
		}
	}
	for name, c := range map[string]struct {
		bound  string
		change func(*Run)
		major  int
	}{
		"crowded, and fast enough even so":        {"gpu", crowded, 0},
		"crowded, and too slow":                   {"decode", crowded, 1},
		"cached, on a disk that would keep up":    {"gpu", cold(5000, true), 0},
		"cached, on a disk that would not":        {"gpu", cold(400, true), 1},
		"cached, on a disk whose speed is unsure": {"gpu", cold(5000, false), 1},
	} {
		r := quietRun()
		r.Verdict.Bound, r.Verdict.PredictedImagesPerSec = c.bound, 500
		c.change(&r)
		r.Check()
		if len(r.Warnings) == 0 || len(r.Warnings)-len(r.MinorWarnings) != c.major {
			t.Errorf("%s: %q, of which these are minor: %q", name, r.Warnings, r.MinorWarnings)
		}
	}
}
