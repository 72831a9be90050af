package dataloader

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/decode"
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

// greyLevels are those of the images in every data set of dataSets.
const greyLevels = "[10, 20, 30, 40, 50]"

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

// inPython runs statements beside the script's own functions, and returns what they print.
func inPython(t *testing.T, statements string, argument any) string {
	t.Helper()
	text, err := json.Marshal(argument)
	testkit.Check(t, err)
	cmd := exec.CommandContext(t.Context(), testkit.Python(t), "-B", "-c", "import itertools, json, sys\nfrom dataloader import *\nargument = json.loads(sys.argv[1])\n"+statements, string(text))
	var stderr bytes.Buffer
	cmd.Env, cmd.Stderr = append(os.Environ(), "PYTHONPATH=../pytorch"), &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &stderr)
	}
	return strings.TrimSpace(string(output))
}

func TestPyTorchsWorkersReadEachImageOnceALap(t *testing.T) {
	folder := dataSets(t)
	for _, name := range []string{"a.rec", "bare.rec", "folder"} {
		for _, length := range []int{1, 3} {
			data := open(t, filepath.Join(folder, name))
			list, err := writeManifest(t.Context(), t.TempDir(), data, inOrder(data, length), data.Units())
			testkit.Check(t, err)
			got := inPython(t, `for cold in False, True: print([i.getpixel((0, 0)) for i in itertools.islice(Reader(argument, "L", cold).images(0, 1, 1), 5)])`, list)
			if got != greyLevels+"\n"+greyLevels {
				t.Errorf("%s in spans of %d: %s", name, length, got)
			}
		}
	}
}

func TestPyTorchsRecipesGiveThePipelinesShapes(t *testing.T) {
	var all []result.Settings
	var want []string
	for _, name := range []string{"train", "val", "crop", "square", "detect", "none"} {
		recipe, err := decode.NewRecipe(strings.Replace(name, "square", "crop", 1))
		testkit.Check(t, err)
		s := briefRun().Settings
		if s.Recipe, s.Shape = recipe.Name, [3]int{3, recipe.Height, recipe.Width}; name == "square" {
			s.Side = [2]int{20, 500}
		}
		size := map[string]string{"detect": "500, 1000", "none": "30, 60"}[name]
		if size == "" {
			size = "224, 224"
		}
		all, want = append(all, s), append(want, fmt.Sprintf("[3, %s] 24.75", size))
	}
	got := inPython(t, `
import torch, PIL.Image
for settings in argument:
    tensor = make_transform(torch, settings)(PIL.Image.new("RGB", (60, 30), (100, 0, 0)))
    print(list(tensor.shape), round(tensor[0].mean().item(), 2))`, all)
	if !slices.Equal(strings.Split(got, "\n"), want) {
		t.Errorf("%s\nwant %q", got, want)
	}
}

func TestPyTorchsDataLoaderIsTimedInWholeRounds(t *testing.T) {
	folder, temporary := dataSets(t), t.TempDir()
	t.Setenv("TMPDIR", temporary)
	for path, change := range map[string]func(*result.Result){
		filepath.Join(folder, "bare.rec"): func(r *result.Result) { r.Settings.Recipe, r.Settings.ShapeVaries = "none", true },
		filepath.Join(folder, "folder"): func(r *result.Result) {
			r.Demand, r.Settings.BatchSize = &result.Demand{GPUs: 2, Devices: make([]result.DeviceDemand, 2)}, 8
		},
		"../../loader/testdata/pixels_v7.mat": func(r *result.Result) { r.Settings.Pixels, r.Settings.Shape[0] = "uint8", 1 },
	} {
		r, data := briefRun(), open(t, path)
		change(r)
		l, err := Request{Python: testkit.Python(t), Workers: 3, TypedBatch: true}.Measure(t.Context(), r, data, inOrder(data, 1))
		testkit.Check(t, err)
		if len(l.Trials) != 2 || l.BatchSize != 4 || l.Processes == 1 && l.Trials[0].Images%12 != 0 || l.Pinned || !strings.Contains(l.Software, "Pillow") {
			t.Errorf("%s: %+v", path, l)
		}
	}
	if left, _ := filepath.Glob(filepath.Join(temporary, "iobound*")); left != nil {
		t.Errorf("left behind: %v", left)
	}
}

func TestPyTorchsBacklogDoesNotPassForSpeed(t *testing.T) {
	// The workers make a round of 100 in 2 s, and two rounds are waiting when timing begins.
	got := inPython(t, `
now, rounds = [0.0], itertools.count(1)
time.perf_counter = lambda: now[0]
def take_round():
    now[0] = max(now[0] + 0.1, 2.0 * (next(rounds) - 2))
    return 100
print([round(images / seconds) for images, seconds in itertools.islice(trials(take_round, lambda: int(50 * now[0]), 2), 3)])`, nil)
	if got != "[50, 50, 50]" {
		t.Error(got)
	}
}

func TestPyTorchGivesUpOnDataThatPillowCannotOpen(t *testing.T) {
	data := open(t, testkit.Files(t, map[string][]byte{"c/a.jpg": []byte("no image")}))
	_, err := Request{Python: testkit.Python(t)}.Measure(t.Context(), briefRun(), data, inOrder(data, 1))
	testkit.WantError(t, err, "exit status 1")
}

func TestWorkersAreSharedAmongTheGPUs(t *testing.T) {
	r, data := briefRun(), open(t, filepath.Join(dataSets(t), "a.rec"))
	r.Demand = &result.Demand{Source: "probe", GPUs: 2, BatchPerGPU: 64, Devices: []result.DeviceDemand{{CUDAID: 1}, {CUDAID: 3}}}
	python := testkit.FakePython(t, "serve {} 100")
	l, err := Request{Python: python, Workers: 5}.Measure(t.Context(), r, data, inOrder(data, 1))
	if testkit.Check(t, err); l.ImagesPerSec != 200 || l.Workers != 5 || l.BatchSize != 64 {
		t.Errorf("%+v", l)
	}
	testkit.WantText(t, string(testkit.Read(t, python+".requests")), `"first_worker":0`, `"first_worker":2`, `"workers":2`, `"workers":3`, `"pin_for_gpu":3`)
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
}

func TestPyTorchsWorkersReadShards(t *testing.T) {
	var members []testkit.Member
	for i := range 5 {
		members = append(members, testkit.Member{Name: fmt.Sprint(i, ".jpg"), Data: testkit.JPEG(8, 8, byte(i))}, testkit.Member{Name: fmt.Sprint(i, ".cls")})
	}
	for how, want := range map[string]string{"plain": "[0, 1, 2, 3, 4]", "gzip": "[0, 1, 0, 1, 0]"} {
		data := open(t, testkit.Files(t, map[string][]byte{"a.tar": testkit.Compress(testkit.Tar(members...), how)}))
		list, err := writeManifest(t.Context(), t.TempDir(), data, inOrder(data, 2), data.Units())
		testkit.Check(t, err)
		list.keepWarm(&result.Result{Dataset: result.Dataset{Images: 5}, Settings: result.Settings{Cache: "warm"}, Storage: &result.Storage{WarmShare: 0.4}})
		got := inPython(t, `for cold in False, True: print([i.getpixel((0, 0)) for i in itertools.islice(Reader(argument, "L", cold).images(0, 1, 1), 5)])`, list)
		if got != want+"\n"+want {
			t.Errorf("%s: %s", how, got)
		}
	}
}
