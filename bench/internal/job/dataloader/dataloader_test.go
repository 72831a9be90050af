package dataloader

import (
	"context"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/command"
	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
)

func open(t *testing.T, path string) *loader.Dataset {
	t.Helper()
	data, err := loader.Open(t.Context(), []string{path}, loader.Options{})
	testkit.Check(t, err)
	t.Cleanup(func() { _ = data.Close() })
	return data
}

// inOrder goes round a data set in spans of a length.
func inOrder(data *loader.Dataset, length int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for first := 0; yield(first, min(first+length, data.Units())); {
			if first += length; first >= data.Units() {
				first = 0
			}
		}
	}
}

func briefRun() *result.Result {
	r := &result.Result{Settings: result.Settings{
		Recipe: "train", Shape: [3]int{3, 16, 24}, Flip: true, RandomCrop: true, Area: [2]float64{0.08, 1}, Aspect: [2]float64{0.75, 1.33},
		Mean: []float32{1, 2, 3}, Std: []float32{4, 5, 6}, Pixels: "float32", BatchSize: 4, TrialSeconds: 0.05,
	}}
	r.Pipeline.Workers, r.Pipeline.Rate = 2, result.Measured([]result.Trial{{Images: 100, Seconds: 1}, {Images: 100, Seconds: 1}})
	return r
}

// dataSets hold what trips a reader: odd names, bad files, label vectors, records in parts and records without an image.
func dataSets(t *testing.T) string {
	t.Helper()
	image := func(level byte) []byte { return testkit.JPEG(8+int(level), 40, level) }
	inParts := append(image(30), 0)
	for range 4 {
		inParts = append(inParts, "\x0a\x23\xd7\xce\x00"...) // one of these falls on a multiple of 4
	}
	records := [][]byte{
		testkit.ImageRecord(nil, 1, 2), testkit.ImageRecord(image(10), 1), testkit.ImageRecord(image(20), 1, 2, 3), testkit.ImageRecord(inParts, 1),
		testkit.ImageRecord([]byte("not an image, but long enough to count"), 1), testkit.ImageRecord(image(40), 1), testkit.ImageRecord(image(50), 1),
	}
	rec, idx := testkit.RecordIO(records...)
	return testkit.Files(t, map[string][]byte{
		"a.rec": rec, "a.idx": idx, "bare.rec": rec, "folder/c/a.jpg": image(10), "folder/c/b b.jpg": image(20), "folder/c/猫\n.jpg": image(30),
		"folder/d/\xff.jpg": image(50), "folder/d/e.jpg": image(40), "folder/d/empty.jpg": nil,
	})
}

func start(t *testing.T, q Request, launched *Launched, r *result.Result, data *loader.Dataset) *Session {
	t.Helper()
	s, err := q.Start(t.Context(), launched, r, data, inOrder(data, 1))
	testkit.Check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func turn(t *testing.T, s *Session) {
	t.Helper()
	testkit.Check(t, s.Resume(t.Context()))
	testkit.Check(t, s.Trial(t.Context(), 200*time.Millisecond))
	testkit.Check(t, s.Pause(t.Context()))
}

func TestPyTorchsDataLoaderWorksOnlyInItsTurns(t *testing.T) {
	folder := dataSets(t)
	// A socket's path could not hold this one.
	temporary := filepath.Join(t.TempDir(), strings.Repeat("long", 25))
	testkit.Check(t, os.Mkdir(temporary, 0o700))
	t.Setenv("TMPDIR", temporary)
	for path, change := range map[string]func(*result.Result){
		filepath.Join(folder, "bare.rec"): func(r *result.Result) { r.Settings.Recipe, r.Settings.ShapeVaries = "none", true },
		filepath.Join(folder, "folder"): func(r *result.Result) {
			r.Demand, r.Settings.BatchSize = &result.Demand{GPUs: 2, Devices: make([]result.DeviceDemand, 2)}, 8
		},
		"../../../../loader/testdata/pixels_v7.mat": func(r *result.Result) { r.Settings.Pixels, r.Settings.Shape[0] = "uint8", 1 },
	} {
		r := briefRun()
		change(r)
		s := start(t, Request{Python: testkit.Python(t), Workers: 3, TypedBatch: true}, nil, r, open(t, path))
		turn(t, s)
		paused := s.Loader().ImagesRead
		time.Sleep(200 * time.Millisecond)
		testkit.Check(t, s.Pause(t.Context()))
		if later := s.Loader().ImagesRead; later != paused {
			t.Errorf("%s: %d images were read in a pause", path, later-paused)
		}
		turn(t, s)
		testkit.Check(t, s.Close())
		l := s.Loader()
		if len(l.Trials) != 2 || l.BatchSize != 4 || l.Pinned || !strings.Contains(l.Software, "Pillow") || l.ImagesRead <= paused {
			t.Errorf("%s: %+v", path, l)
		}
		if runtime.GOOS == "linux" && l.CPUsUsed == 0 {
			t.Errorf("%s: no CPU time was counted", path)
		}
		if _, err := os.Stat(s.source.socketFolder); err == nil {
			t.Errorf("left behind: %v", s.source.socketFolder)
		}
	}
	if left, _ := filepath.Glob(filepath.Join(temporary, "iobound*")); left != nil {
		t.Errorf("left behind: %v", left)
	}
}

func TestPyTorchGivesUpOnDataThatPillowCannotOpen(t *testing.T) {
	data := open(t, testkit.Files(t, map[string][]byte{"c/a.jpg": []byte("no image")}))
	_, err := Request{Python: testkit.Python(t)}.Start(t.Context(), nil, briefRun(), data, inOrder(data, 1))
	testkit.WantError(t, err, "exit status 1")
	var failure *command.Error
	if errors.As(err, &failure) {
		testkit.WantText(t, strings.Join(failure.Tail, "\n"), "Pillow could open none")
	}
}

func TestWorkersAreSharedAmongTheGPUs(t *testing.T) {
	data := open(t, filepath.Join(dataSets(t), "a.rec"))
	r := briefRun()
	r.Demand = &result.Demand{Source: "probe", GPUs: 2, BatchPerGPU: 64, Devices: []result.DeviceDemand{{CUDAID: 1}, {CUDAID: 3}}}
	for _, processes := range []int{1, 2, 3} {
		python := testkit.FakePython(t, "serve {} 100")
		launched, err := Launch(t.Context(), python, processes)
		testkit.Check(t, err)
		s := start(t, Request{Python: python, Workers: 5}, launched, r, data)
		testkit.Check(t, launched.Close())
		turn(t, s)
		if l := s.Loader(); l.ImagesPerSec != 200 || l.Workers != 5 || l.BatchSize != 64 || l.Processes != 2 || l.ImagesRead != 200 {
			t.Errorf("%d launched: %+v", processes, l)
		}
		testkit.WantText(t, string(testkit.Read(t, python+".requests")), `"first_worker":0`, `"first_worker":2`, `"workers":2`, `"workers":3`, `"pin_for_gpu":3`)
	}
}

func TestAFailedStartLeavesNothingBehind(t *testing.T) {
	data := open(t, filepath.Join(dataSets(t), "a.rec"))
	q := Request{Python: testkit.FakePython(t, "sleep 1000")}
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := q.Start(ctx, nil, briefRun(), data, inOrder(data, 1)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("error %v", err)
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestOnlyADefaultBatchShrinks(t *testing.T) {
	r := briefRun()
	r.Settings.BatchSize, r.Pipeline.CPUMillisPerImage = 128, 100
	for typed, want := range map[bool]int{false: 8, true: 128} {
		if l, err := (Request{TypedBatch: typed}).plan(r); err != nil || l.BatchSize != want {
			t.Errorf("%+v, %v", l, err)
		}
	}
	r.Settings.Shape = [3]int{3, 16000, 16000}
	_, err := Request{TypedBatch: true, Workers: 64}.plan(r)
	testkit.WantError(t, err, "lower --loader-workers")
	_, err = Request{TypedBatch: true, Memory: 1000}.plan(briefRun())
	testkit.WantError(t, err, "of memory is free")
}
