package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/iobound/iobound/bench/internal/benchtest"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
)

// quick is a short run to tensors of 4x4 bytes.
func quick(t *testing.T) Config {
	t.Helper()
	return Config{Decode: benchtest.Tiny(t), BatchSize: 8, Readers: 2, Trials: 3, Duration: 5 * time.Millisecond}
}

func stated(rate float64) func(context.Context, int, int) (*result.Demand, []string, error) {
	return func(context.Context, int, int) (*result.Demand, []string, error) {
		return &result.Demand{Rate: result.Rate{ImagesPerSec: rate}, Source: "stated"}, nil, nil
	}
}

func mustRun(t *testing.T, data *loader.Dataset, config Config) *result.Result {
	t.Helper()
	r, err := Run(t.Context(), data, config)
	testkit.Check(t, err)
	return r
}

func workersOf(r *result.Result) (workers []int) {
	for _, p := range r.Pipeline.Sweep {
		workers = append(workers, p.Workers)
	}
	return workers
}

func TestTrialsAreWholeBatchesThatWereDelivered(t *testing.T) {
	config := quick(t)
	var images int
	var elapsed time.Duration
	config.Progress = func(p Progress) { images, elapsed = images+p.Images, elapsed+p.Elapsed }
	r := mustRun(t, benchtest.Open(t, testkit.Files(t, testkit.Levels(1))), config)
	counted := 0
	for _, trial := range r.Pipeline.Trials {
		if counted += trial.Images; trial.Images%8 != 0 || trial.Seconds < 0.005 {
			t.Errorf("trial %+v", trial)
		}
	}
	if ratio := float64(images) / elapsed.Seconds() / r.Pipeline.ImagesPerSec; len(r.Pipeline.Trials) != 3 || counted != images || ratio < 0.999 || ratio > 1.001 {
		t.Errorf("%d images in %v were delivered, and the result is %+v", images, elapsed, r.Pipeline.Rate)
	}
	if r.Storage != nil || r.Demand != nil || r.Verdict != nil || !slices.Equal(workersOf(r), []int{host.CPUs()}) {
		t.Errorf("more than the pipeline was measured: %+v", r)
	}
}

func TestAFullRunJudgesTheWholeMachine(t *testing.T) {
	config := quick(t)
	config.Workers, config.Demand, config.Trials = []int{1}, stated(1e9), 6
	r := mustRun(t, benchtest.Open(t, testkit.Files(t, testkit.Levels(10))), config)
	last := r.Pipeline.Sweep[len(r.Pipeline.Sweep)-1]
	if r.Pipeline.Workers != 1 || last.Workers != host.CPUs() || len(last.Trials) != 6 || r.Verdict.Workers != host.CPUs() || r.Storage.Warm == nil {
		t.Errorf("workers %v, %+v, %+v", workersOf(r), r.Verdict, r.Storage)
	}
	testkit.WantText(t, strings.Join(r.Warnings, "\n"), "The verdict is for later epochs")
}

func TestFailuresAreCountedOnceAndNamed(t *testing.T) {
	files := testkit.Levels(6)
	files["cut.jpg"], files["text.jpg"] = files["001.jpg"][:100], []byte("<html>")
	config := quick(t)
	config.Demand = stated(1)
	p := mustRun(t, benchtest.Open(t, testkit.Files(t, files)), config).Pipeline
	if p.Failed != 2 || p.FailedShare < 0.2 || p.FailedShare > 0.3 {
		t.Errorf("%d failed, a share of %v", p.Failed, p.FailedShare)
	}
	testkit.WantText(t, fmt.Sprint(p.Failures), "cut.jpg truncated", "text.jpg not a JPEG")
}

func TestNothingDecodingIsAnErrorBeforeTheGPUIsUsed(t *testing.T) {
	config := quick(t)
	config.Demand = func(context.Context, int, int) (*result.Demand, []string, error) {
		return nil, nil, errors.New("demand was asked for")
	}
	_, err := Run(t.Context(), benchtest.Open(t, testkit.Files(t, map[string][]byte{"a.jpg": nil})), config)
	testkit.WantError(t, err, "no image could be loaded", "a.jpg: empty")
}

func TestBadSettingsAreRefused(t *testing.T) {
	data := benchtest.Open(t, testkit.Files(t, testkit.Levels(1)))
	for want, config := range map[string]Config{
		"unknown order": {Order: "random"}, "workers": {Workers: []int{0}}, "readers": {Readers: -1},
		"batch size": {BatchSize: -1}, "trials": {Trials: -1}, "of memory is free": {BatchSize: 1 << 20, Workers: []int{4096}},
	} {
		_, err := Run(t.Context(), data, config)
		testkit.WantError(t, err, want)
	}
}

func TestCancellingEndsARunAndLeavesNothingBehind(t *testing.T) {
	data, config := benchtest.Open(t, testkit.Files(t, testkit.Levels(4))), quick(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	procs, goroutines, during := runtime.GOMAXPROCS(0), runtime.NumGoroutine(), 0
	config.Duration, config.Decode.Engine, config.Workers = time.Hour, "go", []int{1}
	config.Progress = func(Progress) { during = runtime.GOMAXPROCS(0); cancel() }
	if _, err := Run(ctx, data, config); !errors.Is(err, context.Canceled) {
		t.Errorf("error %v", err)
	}
	if during != 1 || runtime.GOMAXPROCS(0) != procs {
		t.Errorf("one worker of engine go could use %d CPUs, and %d are left of %d", during, runtime.GOMAXPROCS(0), procs)
	}
	for deadline := time.Now().Add(10 * time.Second); runtime.NumGoroutine() > goroutines; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d goroutines are left of %d", runtime.NumGoroutine(), goroutines)
		}
	}
}

func TestTheDumpIsInOrderWithoutFailuresAndPadded(t *testing.T) {
	files := map[string][]byte{"a.jpg": testkit.JPEG(2, 1, 7), "b.jpg": []byte("broken"), "c.jpg": testkit.JPEG(1, 2, 9)}
	config := quick(t)
	config.Decode.Recipe = decode.Recipe{Name: "none", Channels: 1, Std: [3]float32{1}}
	var dump bytes.Buffer
	config.Order, config.BatchSize, config.Dump = "sequential", 3, &dump
	r := mustRun(t, benchtest.Open(t, testkit.Files(t, files)), config)
	header := "\x93NUMPY\x01\x00\x76\x00{'descr': '|u1', 'fortran_order': False, 'shape': (3, 2, 2, 1), }"
	if want := fmt.Sprintf("%-127s\n", header) + "\x07\x07\x00\x00" + "\x09\x00\x09\x00" + "\x07\x07\x00\x00"; dump.String() != want {
		t.Errorf("%q, want %q", &dump, want)
	}
	if len(r.Dumped) != 3 || !strings.HasSuffix(r.Dumped[1], "c.jpg") || !r.Settings.ShapeVaries {
		t.Errorf("dumped %v, %+v", r.Dumped, r.Settings)
	}
}

func TestAStoppedRunReturnsItsTrialsAndNoVerdict(t *testing.T) {
	data := benchtest.Open(t, testkit.Files(t, testkit.Levels(9)))
	for stage, pipelineTrials := range map[string]int{"storage, cold": 3, "2 workers": 2} {
		ctx, stop := context.WithCancel(t.Context())
		config := quick(t)
		config.Demand, config.Workers, config.Trials = stated(100), []int{2}, 4
		config.Progress = func(p Progress) {
			if p.Stage == stage && p.Done > 0.5 {
				stop()
			}
		}
		r, err := Run(ctx, data, config)
		if !errors.Is(err, context.Canceled) || !r.Interrupted || r.Storage.Warm == nil || len(r.Pipeline.Trials) < pipelineTrials || r.Verdict != nil || result.Judge(r) != nil {
			t.Errorf("stopped in %s: %+v, %v", stage, r, err)
		}
		stop()
	}
}
