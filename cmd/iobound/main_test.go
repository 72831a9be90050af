package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image/png"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/gpu"
	"github.com/iobound/iobound/internal/gpu/gputest"
	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/reports"
)

// brief makes a run short, and tiny makes its tensors small too. Later flags override them.
// With only two trials, one stall would make an interval wide enough to hold any limit.
const (
	brief = "--trials 3 --duration 2ms --batch-size 4 --readers 2 "
	tiny  = brief + "--image-shape 3,8,8 "
)

type outcome struct {
	status         int
	stdout, stderr string
}

// asMain, in the environment, makes the test binary iobound itself.
const asMain = "IOBOUND_TEST_AS_MAIN"

// The tests give the same answers on a machine with GPUs.
func TestMain(m *testing.M) {
	gpu.Installed = gputest.Absent()
	if os.Getenv(asMain) != "" {
		main()
	}
	gpu.SettleTime = 0
	drawPicture = func(io.Writer, *result.Result) error { return nil }
	m.Run()
}

// withPictures is for a test that looks at report.png.
func withPictures(t *testing.T) {
	t.Helper()
	before := drawPicture
	t.Cleanup(func() { drawPicture = before })
	drawPicture = reports.PNG
}

// iobound splits a line at its spaces, and adds any more arguments whole.
func iobound(t *testing.T, line string, more ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	status := execute(t.Context(), append(strings.Fields(line), more...), &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

func succeed(t *testing.T, line string, more ...string) outcome {
	t.Helper()
	o := iobound(t, line, more...)
	if o.status != exitDone {
		t.Fatalf("iobound %s: status %d: %s", line, o.status, o.stderr)
	}
	return o
}

// key returns the value at a dotted path in JSON as text, or "absent".
func key(t *testing.T, text, path string) string {
	t.Helper()
	var value any
	testkit.Check(t, json.Unmarshal([]byte(text), &value))
	for name := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		if value = object[name]; value == nil {
			return "absent"
		}
	}
	return fmt.Sprint(value)
}

func wantKeys(t *testing.T, text string, want map[string]string) {
	t.Helper()
	for path, value := range want {
		if got := key(t, text, path); got != value && (value != "present" || got == "absent") {
			t.Errorf("%s is %s, want %s", path, got, value)
		}
	}
}

// inWorkspace moves to a new folder, with each kind of data set below data/.
func inWorkspace(t *testing.T) {
	t.Helper()
	photo := testkit.Read(t, "../../decode/testdata/waves.jpg")
	rec, idx := testkit.RecordIO(testkit.ImageRecord(photo, 3), testkit.ImageRecord(photo, 0.5, 6))
	t.Chdir(testkit.Files(t, map[string][]byte{
		"data/train.rec": rec, "data/train.idx": idx, "data/bare.rec": rec,
		"data/small/a.jpg": testkit.JPEG(16, 8, 1), "data/small/b.jpg": testkit.JPEG(16, 8, 2),
		"data/pets/cat/a.jpg": photo, "data/pets/dog/b b.jpg": photo, "data/pets/dog/é猫.jpg": photo,
		"data/paths.mat":  testkit.Read(t, "../../loader/testdata/paths_v7.mat"),
		"data/pixels.mat": testkit.Read(t, "../../loader/testdata/pixels_v7.mat"),
	}))
}

func tenRecords(t *testing.T) string {
	t.Helper()
	rec, idx := testkit.RecordIO(slices.Repeat([][]byte{testkit.ImageRecord(testkit.Read(t, "../../decode/testdata/waves.jpg"), 1)}, 10)...)
	return testkit.Files(t, map[string][]byte{"a.rec": rec, "a.idx": idx, "bare.rec": rec})
}

func tree(t *testing.T, folder string) string {
	t.Helper()
	var paths []string
	testkit.Check(t, filepath.WalkDir(folder, func(path string, _ os.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	}))
	return strings.Join(paths, "\n")
}

func TestEveryKindOfDataEndsInAVerdictAndAPlot(t *testing.T) {
	withPictures(t)
	inWorkspace(t)
	before := tree(t, "data")
	for data, want := range map[string]map[string]string{
		"data/train.rec":  {"dataset.images": "2", "settings.order": "shuffle", "settings.recipe": "train"},
		"data/bare.rec":   {"dataset.images": "2", "settings.order": "chunk", "dataset.estimated": "false"},
		"data/pets":       {"dataset.images": "3", "storage.warm.images_per_sec": "present"},
		"data/paths.mat":  {"dataset.images": "3", "dataset.set": "train", "dataset.root": "data/pets"},
		"data/pixels.mat": {"dataset.images": "3", "settings.recipe": "none", "settings.shape": "[3 2 3]", "storage": "absent"},
	} {
		testkit.Check(t, os.RemoveAll(defaultOut))
		o := succeed(t, "run "+brief+"--trials 6 --gpu-rate 0.01 "+data)
		testkit.WantText(t, o.stdout, "Full report: iobound-out/report.html\n")
		saved := string(testkit.Read(t, "iobound-out/result.json"))
		wantKeys(t, saved, want)
		wantKeys(t, saved, map[string]string{
			"format": "1", "host.cpus": "present", "pipeline.images_per_sec": "present", "pipeline.engine": "present", "pipeline.workers": "present",
			"pipeline.failed": "0", "demand.images_per_sec": "0.01", "demand.source": "stated", "demand.lower_bound": "false", "loader": "absent",
			"verdict.bound": "present", "verdict.predicted_images_per_sec": "0.01", "verdict.assumed": "[]", "warnings": "present",
		})
		headline, _, _ := strings.Cut(o.stdout, "\n")
		testkit.WantText(t, headline, map[string]string{"gpu": "fast enough", "unclear": "not clear"}[key(t, saved, "verdict.bound")])
		_, err := png.Decode(bytes.NewReader(testkit.Read(t, "iobound-out/report.png")))
		testkit.Check(t, err)
	}
	if after := tree(t, "data"); after != before {
		t.Errorf("the data folder changed to:\n%s", after)
	}
}

func TestWithNothingGivenEverythingIsLabelledAsAGuess(t *testing.T) {
	inWorkspace(t)
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	t.Setenv("PATH", "")
	o := succeed(t, brief+"--pixels uint8")
	testkit.WantText(t, o.stdout, "This assumes ResNet-50 on an H100 (a reference figure, not measured here) and images like ImageNet's.", "reference\n")
	wantKeys(t, string(testkit.Read(t, "iobound-out/result.json")), map[string]string{"demand.source": "reference", "dataset.generated": "true", "dataset.paths": "absent"})
	if left := tree(t, temporary); left != temporary {
		t.Errorf("the sample was left behind: %s", left)
	}
}

func TestNothingIsWrittenAmongTheDataUnasked(t *testing.T) {
	inWorkspace(t)
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	top, err := filepath.Abs("data")
	testkit.Check(t, err)
	before := tree(t, top)
	for folder, data := range map[string]string{"": "train.rec", "pets": ".", "pets/cat": ".."} {
		t.Chdir(filepath.Join(top, folder))
		testkit.WantText(t, succeed(t, tiny+"--cache warm --gpu-rate 1 "+data).stdout, "Full report: "+temporary)
	}
	if after := tree(t, top); after != before {
		t.Errorf("the data folder changed to:\n%s", after)
	}
}

func TestInspect(t *testing.T) {
	inWorkspace(t)
	wantKeys(t, succeed(t, "inspect data/train.rec --json").stdout, map[string]string{
		"kind": "recordio", "images": "2", "first.name": "data/train.rec at byte 0", "first.label": "[3]", "last.label": "[0.5 6]", "warnings": "[]",
	})
	want := `kind     imdb: MatConvNet imdb (v7) of paths
images   1 in set val
sets     train 3, val 1
classes  1
first    cat/d.jpg, label 1
last     cat/d.jpg, label 1
Warning: data/paths.mat: its images were not found; give their folder with --root.`
	testkit.WantText(t, succeed(t, "inspect data/paths.mat --set val").stdout, want)
}

func TestWrongUsageSaysWhatToDoAndWritesNothing(t *testing.T) {
	inWorkspace(t)
	before := tree(t, ".")
	for line, want := range map[string]string{
		"inspcet data/pets":                         "the verbs are run, inspect, gpus, pack, report and check",
		"inspect":                                   "needs a data set",
		"run absent.rec":                            "absent.rec: no such file",
		"--wrokers 2":                               "see iobound --help",
		"--workers 0":                               "numbers above 0",
		"--workers 1.5":                             "numbers above 0",
		"--batch-size 0":                            "above 0",
		"--gpu-rate NaN":                            "images/sec as a number",
		"--gpu-rate 4,5":                            "images/sec as a number",
		"--gpus 0,0":                                "different ids",
		"--gpus [0 1]":                              "count from 1",
		"--gpu-log a --gpu-cmd b":                   "leave one out",
		"--loader torch --loader-cmd b":             "keep one",
		"--loader none --loader-workers 2":          "leave one out",
		"--synthetic":                               "--gpu-log or --gpu-cmd",
		"--rate-regex (a)":                          "needs lines to read",
		"--rate-regex a --gpu-log a":                "put a group",
		"--gpu-log=":                                "it is empty",
		"--gpu-log absent.log":                      "--gpu-log absent.log: no such file",
		"--loader-log data/train.rec":               "holds a known rate",
		"gpus 0":                                    "as in --gpus 0,1",
		"gpus --gpus 0":                             "CUDA can use none",
		"gpus --watch":                              "cannot be watched",
		"--duration 0":                              "such as 2s",
		"--recipe test":                             "use one of train, val",
		"--image-shape 224,224":                     "channels,height,width",
		"--image-shape 224,224,3 data/pets":         "1 or 3 channels",
		"--test-io=maybe":                           "give 1 or 0",
		"--root data":                               "no data set was given",
		"--data-train data/train.rec data/pets":     "give one",
		"--dump data/train.rec":                     "ends in .npy",
		"--out data/train.rec/x data/pets":          "--out",
		"--python absent --dump a.npy data/pets":    "--python absent cannot be run",
		"data/paths.mat --root absent --gpu-rate 1": "absent/cat/a.jpg",
		"run bad\x1b[2Jname":                        `bad\x1b[2Jname`,
	} {
		o := iobound(t, line)
		if testkit.WantText(t, o.stderr, "iobound: ", want); o.status != exitUnusable || o.stdout != "" || strings.Count(o.stderr, "\n") != 1 {
			t.Errorf("iobound %s: %+v", line, o)
		}
	}
	if after := tree(t, "."); after != before {
		t.Errorf("files were left behind:\n%s", after)
	}
}

func TestAnInterruptedRunSaysSo(t *testing.T) {
	inWorkspace(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var output strings.Builder
	if status := execute(ctx, []string{"data/pets", "--gpu-rate", "1"}, &output, &output); status != exitInterrupted || output.String() != "iobound: interrupted\n" {
		t.Errorf("status %d: %s", status, &output)
	}
}

func TestValPixelsAreWithinALevelOfPyTorch(t *testing.T) {
	python, photos, dump := testkit.Python(t), testkit.Shared(t, "photos"), filepath.Join(t.TempDir(), "batch.npy")
	o := succeed(t, brief+"--test-io --json --recipe val --pixels uint8 --order sequential --batch-size 167 --dump "+dump+" "+photos)
	compare := exec.CommandContext(t.Context(), python, "../../benchmarks/pixels.py", dump)
	compare.Stdin = strings.NewReader(o.stdout)
	output, err := compare.CombinedOutput()
	var images int
	var mean float64
	_, scanErr := fmt.Sscanf(string(output), "%d images differ from torchvision by a mean of %f", &images, &mean)
	if err = errors.Join(err, scanErr); err != nil || images != 167 || mean > 1 {
		t.Errorf("%v: %s", err, output)
	}
}
