package main

import (
	"bytes"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/gpu/gputest"
	"github.com/iobound/iobound/internal/testkit"
)

// asRanks runs a line as some ranks, side by side. A # in it becomes the rank.
func asRanks(t *testing.T, size int, line string, more ...string) []outcome {
	t.Helper()
	// A run changes these for the whole process, and runs side by side would undo that in any order.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	all := make([]outcome, size)
	var running sync.WaitGroup
	for rank := range size {
		running.Go(func() {
			all[rank] = iobound(t, strings.ReplaceAll(fmt.Sprintf("run %s--out out --num-parts %d --part-index # %s", tiny, size, line), "#", fmt.Sprint(rank)), more...)
		})
	}
	running.Wait()
	return all
}

// together returns rank 0's summary and result, once all have ended well and the others said nothing.
func together(t *testing.T, size int, line string, more ...string) (string, *result.Result) {
	t.Helper()
	all := asRanks(t, size, line, more...)
	for rank, o := range all {
		if o.status != exitDone || rank > 0 && o != (outcome{}) {
			t.Fatalf("%s, rank %d: %+v", line, rank, o)
		}
	}
	if files := tree(t, "out"); files != "out\nout/report.html\nout/report.png\nout/result.json" {
		t.Errorf("the folder holds:\n%s", files)
	}
	r, err := readResult("out")
	testkit.Check(t, err)
	return all[0].stdout, r
}

func shardSizes(r *result.Result) (sizes []int) {
	for _, rank := range r.Ranks {
		sizes = append(sizes, rank.Dataset.Images)
	}
	return sizes
}

func TestRanksEndInOneResultForEveryKindOfData(t *testing.T) {
	inWorkspace(t)
	photo := testkit.Read(t, "data/pets/cat/a.jpg")
	for i := range 3 {
		testkit.Check(t, os.WriteFile(fmt.Sprintf("data/%d.tar.gz", i), testkit.Compress(testkit.Tar(testkit.Member{Name: "a.jpg", Data: photo}), "gzip"), 0o644))
	}
	for data, want := range map[string][]int{
		"data/train.rec": {1, 1}, "data/pets": {2, 1}, "data/paths.mat": {2, 1}, "data/pixels.mat": {2, 1}, "data/*.tar.gz": {2, 1},
	} {
		summary, r := together(t, 2, "--gpu-rate 0.01 "+data)
		total := r.Ranks[0].Pipeline.ImagesPerSec + r.Ranks[1].Pipeline.ImagesPerSec
		slowest := min(r.Ranks[0].Pipeline.ImagesPerSec, r.Ranks[1].Pipeline.ImagesPerSec)
		if !slices.Equal(shardSizes(r), want) || r.Dataset.Images != want[0]+want[1] || r.Demand.ImagesPerSec != 0.01 || r.Settings.BatchSize != 4 ||
			fmt.Sprintf("%.6g", total) != fmt.Sprintf("%.6g", r.Pipeline.ImagesPerSec) || r.Cluster.Synchronous.ImagesPerSec != 2*slowest ||
			r.Ranks[1].Settings.Seed != r.Settings.Seed || r.Ranks[1].Settings.BatchSize != 2 || r.Verdict == nil {
			t.Errorf("%s: shards %v in %+v", data, shardSizes(r), r)
		}
		details := succeed(t, "report out --out again --verbose").stdout
		testkit.WantText(t, details, "these 2 ranks' limit", "the total of 2 ranks", "synchronous", "img/s alone")
		if data != "data/pixels.mat" {
			testkit.WantText(t, details, "projection, not measured")
		}
		if again := succeed(t, "report out --out again"); strings.Replace(again.stdout, "again/", "out/", 1) != summary {
			t.Errorf("redrawn:\n%s\nat first:\n%s", again.stdout, summary)
		}
	}
}

func TestRanksKeepInStepWhateverIsMeasured(t *testing.T) {
	inWorkspace(t)
	writeLogs(t)
	noTorch := testkit.FakePython(t, `say '{"refusal": {"kind": "unavailable", "message": "has no PyTorch"}}'`)
	for flags, want := range map[string]map[string]string{
		"--test-io": {"verdict": "absent", "cluster.projection.node_limit": "decode"},
		"--gpu-rate 1e9 --workers 1,2 --cache cold":   {"verdict.bound": "present", "storage.warm": "absent", "pipeline.workers": "4"},
		"--gpu-rate 1e9 --cache warm":                 {"cluster.projection": "absent", "experiments": "present"},
		"--gpu-rate 2 --loader-log io.log --trials 6": {"loader.images_per_sec": "0.52", "verdict.bound": "loader", "verdict.predicted_images_per_sec": "0.52"},
		"--gpu-log waits.log":                         {"demand.images_per_sec": "2", "achieved.data_wait_share": "0.75"},
		"--python " + noTorch:                         {"demand.source": "reference", "demand.gpus": "2"},
	} {
		together(t, 2, "data/small "+flags)
		wantKeys(t, string(testkit.Read(t, "out/result.json")), want)
	}
	_, r := together(t, 3, "data/pets --gpu-rate 12 --trials 6 --loader-cmd", "for i in 1 2 3 4 5 6 7 8; do echo '2 images/sec'; done")
	if r.Loader.ImagesPerSec != 6 || r.Ranks[1].Loader.ImagesPerSec != 2 || r.Verdict.Bound != "loader" {
		t.Errorf("%+v, %+v", r.Loader, r.Verdict)
	}
}

func TestEachRankProbesItsOwnGPUAndTimesItsOwnLoader(t *testing.T) {
	inWorkspace(t)
	for gpus, want := range map[int]string{3: "[0] [1] 2 200 20", 1: "[0] [0] 1 100 20"} {
		withGPUs(t, gputest.New(gpus, []int{0, 1, 2}[:gpus]...))
		python := testkit.FakePython(t, `case $request in *manifest*) serve '{}' 10;; *) serve '{"batch": 2}' 100;; esac`)
		_, r := together(t, 2, "data/pets --network resnet18 --python "+python)
		if got := fmt.Sprintf("%v %v %d %.6g %.6g", r.Ranks[0].GPUs, r.Ranks[1].GPUs, r.Demand.GPUs, r.Demand.ImagesPerSec, r.Loader.ImagesPerSec); got != want || r.Transfer.GPUs != r.Demand.GPUs {
			t.Errorf("%s, want %s; %+v", got, want, r.Transfer)
		}
		requests := testkit.Read(t, python+".requests")
		if bytes.Count(requests, []byte(`"gpu":0`)) != 1 || bytes.Count(requests, []byte(`"gpu":1`)) != min(gpus-1, 1) || bytes.Contains(requests, []byte(`"gpu":2`)) {
			t.Errorf("the probes were:\n%s", requests)
		}
	}
}

func TestEachRankDecodesOnItsOwnGPU(t *testing.T) {
	inWorkspace(t)
	withGPUs(t, gputest.New(4, 0, 1, 2, 3))
	cards := &gputest.Cards{}
	cards.Install(t)
	_, r := together(t, 2, "data/small --cache warm --engine nvjpeg --gpus 1,3 --gpu-rate 1")
	if d := r.Pipeline.Decoded; !slices.Equal(cards.Used(), []int{1, 3}) || r.Ranks[1].GPUs[0] != 3 || d.GPU != r.Ranks[0].Pipeline.Decoded.GPU+r.Ranks[1].Pipeline.Decoded.GPU {
		t.Errorf("it decoded %+v on GPUs %v", d, cards.Used())
	}
}

func TestALoaderThatFailsOnOneRankIsLeftOutOnAll(t *testing.T) {
	inWorkspace(t)
	python := testkit.FakePython(t, `case $request in *manifest*) mkdir "$0.first" 2>/dev/null && exit 1; serve '{}' 10;; *) serve '{"batch": 2}' 100;; esac`)
	if summary, r := together(t, 2, "data/pets --python "+python); r.Loader != nil || !strings.Contains(summary, "No stock DataLoader was timed") {
		t.Errorf("%+v\n%s", r.Loader, summary)
	}
}

func TestOnlyRankZeroJudgesAGuard(t *testing.T) {
	inWorkspace(t)
	all := asRanks(t, 2, "data/pets --test-io --trials 6 --min-rate 1e12 --save-baseline base.json")
	wantStatus(t, all[0], exitFailed, "slowest rank's pace")
	wantStatus(t, all[1], exitDone)
	wantStatus(t, iobound(t, brief+"data/pets --test-io --baseline base.json"), exitUndecided, "ranks, from 2 to 1")
}

func TestRanksThatCannotMeasureTogetherAllSayWhy(t *testing.T) {
	inWorkspace(t)
	testkit.Check(t, os.Symlink("pets", "data/set0"))
	testkit.Check(t, os.Symlink("train.rec", "data/set1"))
	testkit.Check(t, os.Symlink("pets", "data/only0"))
	for line, want := range map[string]string{
		"data/set# --test-io":             "the same, whole data set",
		"data/only# --test-io":            "data/only1",
		"data/pets --test-io --trials 1#": "the same flags",
		"data/pets --gpu-cmd true":        "--gpu-log",
		"data/pets/cat --test-io":         "fewer ranks",
	} {
		for _, o := range asRanks(t, 2, line) {
			wantStatus(t, o, exitUnusable, want)
		}
	}
	if _, err := os.Stat("out/result.json"); err == nil {
		t.Error("a result was written")
	}
}

func TestAPartIsMeasuredAloneWithoutAFolderToMeetIn(t *testing.T) {
	inWorkspace(t)
	t.Setenv(indexVariable, "1")
	o := succeed(t, brief+"data/pets --test-io --json --num_parts 2")
	wantKeys(t, o.stdout, map[string]string{"dataset.images": "1", "ranks": "absent"})
	testkit.WantText(t, o.stdout, "part 1 of 2, measured on its own")
	for flags, want := range map[string]string{
		"--num-parts 2 --part-index 2": "from 0 to 1", "--num-parts 2 --part-index -1": "from 0 to 1", "--part-index 1": "--num-parts",
		"--num-parts 9999999": "more than", "--rank-timeout 1ms": "no time",
	} {
		wantStatus(t, iobound(t, brief+"data/pets --test-io "+flags), exitUnusable, want)
	}
}

func TestARunInABatchScriptOrWithOnePartStaysOnItsOwn(t *testing.T) {
	inWorkspace(t)
	t.Setenv("SLURM_NTASKS", "4")
	t.Setenv("SLURM_PROCID", "0")
	wantKeys(t, succeed(t, brief+"data/pets --test-io --json").stdout, map[string]string{"dataset.images": "3", "ranks": "absent"})
	t.Setenv("SLURM_STEP_ID", "0")
	t.Setenv("SLURM_STEP_NUM_TASKS", "4")
	wantKeys(t, succeed(t, brief+"data/pets --test-io --json --num-parts 1").stdout, map[string]string{"dataset.images": "3", "ranks": "absent"})
	wantStatus(t, iobound(t, brief+"data/pets --test-io --rank-timeout 200ms"), exitUnusable, "ranks 1, 2 and 3 did not arrive in iobound-out")
}
