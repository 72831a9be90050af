package main

// These tests trace real jobs on CPU PyTorch: see make test-jobs. The scripts are in testdata/jobs.

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/sample"
	"github.com/iobound/iobound/internal/testkit"
)

const (
	// A rig's fixes must show their gains. For a framework, it is enough that they can be tried.
	forRigs       = "--duration 300ms -- "
	forFrameworks = "--duration 300ms --trials 2 -- "
)

// inJobsFolder moves to a new folder with the scripts, and makes the Python that a variable names the default.
func inJobsFolder(t *testing.T, variable string) {
	t.Helper()
	python := os.Getenv(variable)
	if python == "" {
		t.Skip(variable + " is not set")
	}
	folder := t.TempDir()
	testkit.Check(t, os.CopyFS(folder, os.DirFS("testdata/jobs")))
	t.Chdir(folder)
	t.Setenv("PATH", filepath.Dir(python)+":"+os.Getenv("PATH"))
	for _, setting := range []string{"YOLO_OFFLINE=true", "YOLO_CONFIG_DIR=" + t.TempDir(), "HF_HUB_OFFLINE=1", "NO_ALBUMENTATIONS_UPDATE=1", "GLOO_SOCKET_IFNAME=lo"} {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

func withJobs(t *testing.T) {
	t.Helper()
	inJobsFolder(t, "IOBOUND_TEST_JOBS")
}

// writePhotos puts generated ones in class folders below photos.
func writePhotos(t *testing.T) {
	t.Helper()
	testkit.Check(t, os.Mkdir("photos", 0o777))
	testkit.Check(t, sample.Write(t.Context(), "photos"))
}

// writeCostlyPhotos is writePhotos with the largest in every place. Decoding is then several times all other work.
func writeCostlyPhotos(t *testing.T) {
	t.Helper()
	writePhotos(t)
	paths, err := filepath.Glob("photos/*/*.jpg")
	testkit.Check(t, err)
	largest := slices.MaxFunc(paths, func(a, b string) int { return len(testkit.Read(t, a)) - len(testkit.Read(t, b)) })
	for _, path := range paths {
		if path != largest {
			testkit.Check(t, os.Remove(path))
			testkit.Check(t, os.Link(largest, path))
		}
	}
}

// onTwoCPUs starts a line for a rig whose answer depends on their number.
func onTwoCPUs() string {
	if runtime.NumCPU() > 2 {
		return "taskset -c 0,1 "
	}
	return ""
}

func traceJob(t *testing.T, line string, launcher ...string) *result.Result {
	t.Helper()
	r := runApart(t, line, append(launcher, strings.Fields(onTwoCPUs())...)...)
	for _, warning := range r.Warnings {
		if !strings.HasPrefix(warning, "The machine's limit was not measured") && !strings.HasPrefix(warning, "This kernel has no Landlock") {
			t.Errorf("warning: %s", warning)
		}
	}
	t.Logf("%s\nsteps %+v\nranks %+v\nverdict %+v", line, r.Loader.Steps, r.Trace.Ranks, r.Verdict)
	return r
}

func stepNamed(t *testing.T, r *result.Result, name, kind string) result.Step {
	t.Helper()
	at := slices.IndexFunc(r.Loader.Steps, func(s result.Step) bool { return s.Name == name && s.Kind == kind })
	if at < 0 {
		t.Fatalf("no %s step %s", kind, name)
	}
	return r.Loader.Steps[at]
}

func fixNames(r *result.Result) (names []string) {
	for _, f := range r.Verdict.Fixes {
		names = append(names, f.Name)
	}
	return names
}

func TestJobRigsNameTheirCauses(t *testing.T) {
	for _, c := range []struct{ cause, flags, fix string }{
		{"transform", "--warp 6 --step 5", "drop_transform"},
		{"storage", "--read 10 --step 10", "workers"},
		{"collate", "--collate 6 --step 5", ""},
		// Workers must gain nearly as much as dropping the costliest step would, so no step is over a third of the work.
		{"workers", "--workers 0 --warp 1 --sharpen 1 --collate 1 --step 25", "workers"},
		{"worker_start", "--worker-start 300 --samples 64 --step 10", "persistent_workers"},
		{"threads", "--threads 32 --step 5", "threads"},
		{"affinity", "--one-cpu --warp 6 --step 5", "affinity"},
		{"transfer", "--receive 40 --step 5", ""},
	} {
		t.Run(c.cause, func(t *testing.T) {
			withJobs(t)
			r := traceJob(t, forRigs+"python rig.py "+c.flags)
			if v := r.Verdict; v.Bound != "loader" || v.Cause != c.cause || c.fix != "" && !slices.Contains(fixNames(r), c.fix) {
				t.Errorf("bound %s, cause %s, fixes %v", v.Bound, v.Cause, fixNames(r))
			}
		})
	}
}

func TestJobThatFillsItsCPUsIsNotBlamedOnStorage(t *testing.T) {
	for name, flags := range map[string]string{
		// Reading takes most of each worker's time, and would allow 1,140 img/s. Warp fills the two CPUs at 500.
		"many workers":  "--workers 16 --read 10 --warp 4",
		"a thread":      "--in-thread 8",
		"a pinned pool": "--workers 1 --one-cpu --in-thread 4 --pool 8",
	} {
		t.Run(name, func(t *testing.T) {
			withJobs(t)
			r := traceJob(t, forFrameworks+"python rig.py --step 2 "+flags)
			if v := r.Verdict; v.Cause != "transform" || slices.Contains(fixNames(r), "pack") {
				t.Errorf("cause %s, fixes %v", v.Cause, fixNames(r))
			}
		})
	}
}

func TestJobThatIsWatchedIsToldIfItsWorkersShareACPU(t *testing.T) {
	for flag, want := range map[string]struct {
		cause, fix string
		cpus       float64
	}{"--one-cpu": {"affinity", "affinity", 1}, "--own-cpu": {"transform", "drop_transform", 2}} {
		t.Run(want.cause, func(t *testing.T) {
			withJobs(t)
			r := traceJob(t, "--observe -- python rig.py --warp 6 --step 2 --samples 1200 --epochs 1 "+flag)
			if r.Verdict.Cause != want.cause || r.Trace.WorkerCPUs != want.cpus || slices.Index(fixNames(r), want.fix) != 0 {
				t.Errorf("cause %s, on %v CPUs, fixes %v", r.Verdict.Cause, r.Trace.WorkerCPUs, fixNames(r))
			}
		})
	}
}

func TestJobsBacklogFromItsWarmUpIsNotTakenForSpeed(t *testing.T) {
	withJobs(t)
	// The workers give 100 img/s, in rounds of 0.64 s. They fill their queues during one slow step.
	r := traceJob(t, "--trials 2 "+forRigs+"python rig.py --workers 8 --read 80 --step 20 --tuning 2000")
	if first := r.Achieved.Trials[0]; float64(first.Images)/first.Seconds > 130 {
		t.Errorf("%+v", r.Achieved.Trials)
	}
}

func TestJobWithLateWorkersGetsSteadyTrials(t *testing.T) {
	withJobs(t)
	// A sample takes 39 ms on average, and the stalls are seeded. By its deliveries alone, a round is a tenth or more off.
	r := traceJob(t, "--trials 4 --test-io "+forRigs+"python rig.py --workers 16 --batch 32 --read 35 --stall 200")
	for _, one := range r.Loader.Trials {
		if ratio := float64(one.Images) / one.Seconds / (16 / 0.039); ratio < 0.88 || ratio > 1.08 {
			t.Errorf("a trial has %.2f times the rig's rate: %+v", ratio, r.Loader.Trials)
		}
	}
}

func TestJobRatesAndStepsAreThoseOfTheRig(t *testing.T) {
	withJobs(t)
	// Sleeping sets the rates, so that they do not depend on the CPUs. A validation comes before each epoch.
	r := traceJob(t, forRigs+"python rig.py --read 20 --warp 3 --sharpen 1 --step 40 --validate 20")
	for name, rates := range map[string][2]float64{
		"job": {r.Achieved.ImagesPerSec, 2 / 0.024}, "loader": {r.Loader.ImagesPerSec, 2 / 0.024}, "demand": {r.Demand.ImagesPerSec, 8 / 0.04},
	} {
		if ratio := rates[0] / rates[1]; ratio < 0.8 || ratio > 1.1 {
			t.Errorf("the %s has %.0f img/s, want %.0f", name, rates[0], rates[1])
		}
	}
	warp, sharpen, waiting := stepNamed(t, r, "Warp", "transform"), stepNamed(t, r, "sharpen", "transform"), stepNamed(t, r, "waiting in Samples.__getitem__", "read")
	for _, share := range [][2]float64{{warp.Share, 3.0 / 24}, {sharpen.Share, 1.0 / 24}, {waiting.Share, 20.0 / 24}} {
		if math.Abs(share[0]-share[1]) > 0.05 {
			t.Errorf("a step has the share %.3f, want %.3f", share[0], share[1])
		}
	}
	if source := strings.Split(string(testkit.Read(t, sharpen.File)), "\n"); !strings.HasPrefix(source[sharpen.Line-1], "def sharpen") {
		t.Errorf("sharpen is not at %s:%d", sharpen.File, sharpen.Line)
	}
	l := r.Trace.DataLoader
	if l.BatchSize != 8 || l.Workers != 2 || r.Settings.Shape != [3]int{3, 8, 8} || r.Demand.Source != "replay" || r.Loader.Source != "job" || r.Trace.Timeline == nil {
		t.Errorf("%+v, %+v", l, r.Settings)
	}
	if r.Pipeline.ImagesPerSec != 0 || r.Dataset.Generated {
		t.Error("it has a ceiling, though the job reads no file")
	}
}

func TestJobWhoseWorkersShareALockIsToldSo(t *testing.T) {
	withJobs(t)
	// Some worker holds the lock nearly all of the time, which allows 100 img/s. Each of the four waits for it 28 ms in 40.
	r := traceJob(t, "--cmd-timeout 1m "+forFrameworks+"python rig.py --workers 4 --locked 10 --read 2 --step 10")
	if rate := r.Achieved.ImagesPerSec; r.Verdict.Bound != "loader" || rate < 70 || rate > 120 || r.Loader.Tried == nil {
		t.Errorf("%.0f img/s, %+v", rate, r.Verdict)
	}
	if share := stepNamed(t, r, "waiting for a lock", "other").Share; share < 0.4 || share > 0.8 || r.Verdict.Cause != "workers" {
		t.Errorf("the lock has the share %.2f, and the cause is %s", share, r.Verdict.Cause)
	}
}

func TestJobThatIsFedGetsNoFix(t *testing.T) {
	withJobs(t)
	if v := traceJob(t, forRigs+"python rig.py --read 1 --step 200").Verdict; v.Bound != "gpu" || v.Cause != "" || v.Fixes != nil {
		t.Errorf("%+v", v)
	}
}

func TestJobWithSlowHandoversIsNotBlamedOnStorage(t *testing.T) {
	for name, flags := range map[string]string{"measured": forRigs, "watched": "--observe -- "} {
		t.Run(name, func(t *testing.T) {
			withJobs(t)
			// Reading is nearly all that the workers do, and would allow 2,000 img/s. The job gets 100.
			r := traceJob(t, flags+"python rig.py --read 1 --handover 40 --step 40 --samples 800 --epochs 1")
			if share := r.Trace.Ranks[0].HandoverShare; r.Verdict.Cause != "transfer" || !slices.Contains(fixNames(r), "collate") || math.Abs(share-0.5) > 0.1 {
				t.Errorf("cause %s, fixes %v, and hand-overs take %.2f of the time", r.Verdict.Cause, fixNames(r), share)
			}
		})
	}
}

// Its loader is not timed in turns with the job, and a gap between them is a warning. So sleeping sets both rates.
func TestJobOnAnIterableDataSet(t *testing.T) {
	withJobs(t)
	r := traceJob(t, forFrameworks+"python rig.py --iterable --read 10 --warp 1")
	stepNamed(t, r, "Warp", "transform")
	if r.Trace.DataLoader.BatchSize != 8 || r.Demand.ImagesPerSec <= 0 {
		t.Errorf("%+v", r.Trace)
	}
}

// No check here depends on a rate, so the jobs run side by side.
func TestJobsOfEveryFramework(t *testing.T) {
	const twoRanks = "--nproc-per-node 2 --standalone --local-addr 127.0.0.1"
	withJobs(t)
	writePhotos(t)
	for _, c := range []struct {
		name, line, step string
		batch, ranks     int
	}{
		{"timm", "python folder.py photos timm", "RandAugment", 8, 1},
		{"Lightning", "python lightning_job.py photos 1", "ElasticTransform", 4, 1},
		{"Lightning's ranks", "python lightning_job.py photos 2", "ElasticTransform", 4, 2},
		{"Trainer", "python trainer_job.py photos", "GaussianBlur", 4, 1},
		{"accelerate", "accelerate launch --cpu --num_processes 1 trainer_job.py photos", "GaussianBlur", 4, 1},
		{"Ultralytics", "python yolo_job.py photos", "RandomPerspective", 4, 1},
		{"one short epoch", "python rig.py --epochs 1 --samples 80 --warp 4", "Warp", 8, 1},
		{"epochs that must end", "python rig.py --counts-batches --samples 80 --validate 2 --warp 4", "Warp", 8, 1},
		{"epochs that must end, with persistent workers", "python rig.py --counts-batches --persistent --epochs 1000 --samples 80 --warp 4", "Warp", 8, 1},
		{"epochs that must end later", "python rig.py --counts-batches --samples 2400 --step 10 --warp 4", "Warp", 8, 1},
		{"spawn", "python rig.py --start-method spawn --warp 4", "Warp", 8, 1},
		{"forkserver", "python rig.py --start-method forkserver --persistent --warp 4", "Warp", 8, 1},
		{"torchrun", "torchrun " + twoRanks + " rig.py --workers 1 --warp 4", "Warp", 8, 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			folder := t.TempDir()
			testkit.Check(t, os.CopyFS(folder, os.DirFS(".")))
			r := traceJob(t, forFrameworks+c.line, "env", "--chdir", folder)
			stepNamed(t, r, c.step, "transform")
			if r.Trace.DataLoader.BatchSize != c.batch || len(r.Trace.Ranks) != c.ranks || r.Trace.NoTraining || r.Demand.ImagesPerSec <= 0 {
				t.Errorf("%+v", r.Trace)
			}
			for _, saved := range filesBelow(t, folder+"/saved") {
				saved = strings.TrimPrefix(saved, folder)
				if strings.Contains(saved, ".ckpt") || strings.Contains(saved, "checkpoint") || strings.Contains(saved, ".pt") {
					t.Errorf("it saved %s", saved)
				}
			}
		})
	}
}

func TestJobWithASlowRankNamesIt(t *testing.T) {
	const rig = " rig.py --workers 1 --read 2 --slow-rank-read 10 --step 10"
	check := func(t *testing.T, r *result.Result) {
		t.Helper()
		if c := r.Cluster; c == nil || c.SlowestRank != 1 || len(c.Stragglers) != 1 || r.Verdict.Cause != "storage" || !slices.Contains(fixNames(r), "straggler") {
			t.Errorf("%+v, %+v", r.Cluster, r.Verdict)
		}
	}
	t.Run("torchrun", func(t *testing.T) {
		withJobs(t)
		check(t, traceJob(t, forRigs+"torchrun --nproc-per-node 2 --standalone --local-addr 127.0.0.1"+rig))
	})
	t.Run("mpirun", func(t *testing.T) {
		withJobs(t)
		launcher := mpirun(t)
		launcher[len(launcher)-1] = "2"
		script := fmt.Sprintf("RANK=$OMPI_COMM_WORLD_RANK WORLD_SIZE=2 MASTER_ADDR=127.0.0.1 MASTER_PORT=%d exec python%s", testkit.ReservePort(t), rig)
		testkit.Check(t, os.WriteFile("task.sh", []byte(script), 0o644))
		check(t, runApart(t, forRigs+"sh task.sh", launcher...))
	})
}

func TestJobsLoaderIsGuarded(t *testing.T) {
	withJobs(t)
	const guard, rig = "--test-io --duration 300ms --tolerance 20% ", " -- python rig.py --read 8 --sharpen 1 --warp "
	succeed(t, guard+"--save-baseline main.json"+rig+"1")
	testkit.WantText(t, succeed(t, guard+"--baseline main.json"+rig+"1").stdout, "Your loader alone delivers", "The guard passes")
	for _, old := range [][]string{{"--baseline", "main.json"}, {"--baseline-cmd", "python rig.py --read 8 --sharpen 1 --warp 1"}} {
		slower := iobound(t, guard, append(old, strings.Fields(rig+"12")...)...)
		if slower.status != exitFailed || !strings.Contains(testkit.Unwrapped(slower.stdout), "loader: Warp takes") {
			t.Errorf("%s: %+v", old[0], slower)
		}
	}
}
