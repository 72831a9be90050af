package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/testkit"
)

func filesBelow(t *testing.T, folder string) (paths []string) {
	t.Helper()
	_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error { // it may be absent
		if err == nil && path != folder {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// processesHere counts the others that run in the working folder.
func processesHere(t *testing.T) (count int) {
	t.Helper()
	here, err := os.Getwd()
	testkit.Check(t, err)
	all, err := procfs.AllProcs()
	testkit.Check(t, err)
	for _, p := range all {
		if folder, _ := p.Cwd(); folder == here && p.PID != os.Getpid() {
			count++
		}
	}
	return count
}

func waitUntil(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

func TestJobSavesNothingAndLeavesNothingHoweverItEnds(t *testing.T) {
	for name, signal := range map[string]syscall.Signal{"by itself": 0, "SIGTERM": syscall.SIGTERM, "SIGKILL": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			withJobs(t)
			kept := []string{"saved/best.pt", "saved/last.pt", "saved/log.txt", "saved/old/last.pt"}
			testkit.Check(t, os.MkdirAll("saved/old", 0o777))
			for _, path := range kept {
				testkit.Check(t, os.WriteFile(path, []byte("mine"), 0o644))
			}
			before := filesBelow(t, "saved")
			temporary, err := os.MkdirTemp("/tmp", "job") //nolint:usetesting // the hook's folder needs a short path
			testkit.Check(t, err)
			defer os.RemoveAll(temporary)
			cmd := exec.CommandContext(t.Context(), os.Args[0], strings.Fields("--out out "+forFrameworks+"python saver.py")...)
			var output strings.Builder
			cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), asMain+"=1", "TMPDIR="+temporary), &output, &output
			testkit.Check(t, cmd.Start())
			if signal != 0 {
				waitUntil(t, "the job saved", func() bool {
					return slices.ContainsFunc(filesBelow(t, temporary), func(path string) bool { return strings.HasSuffix(path, "model.pkl") })
				})
				testkit.Check(t, cmd.Process.Signal(signal))
			}
			if err := cmd.Wait(); signal == 0 && err != nil {
				t.Errorf("%v: %s", err, &output)
			}
			waitUntil(t, "all processes ended", func() bool { return processesHere(t) == 0 })
			if left, _ := filepath.Glob(temporary + "/iobound-*"); left != nil {
				t.Errorf("it left %v", left)
			}
			if after := filesBelow(t, "saved"); !slices.Equal(after, before) {
				t.Errorf("the files are now %v", after)
			}
			for _, path := range kept {
				if text := string(testkit.Read(t, path)); text != "mine" {
					t.Errorf("%s now holds %.40q", path, text)
				}
			}
		})
	}
}

func TestJobThatIsWatchedComputesTheSame(t *testing.T) {
	withJobs(t)
	const job = "python rig.py --epochs 3 --samples 320 --read 5 --step 5 --validate 50 --status 5"
	words := strings.Fields(job)
	alone, _ := exec.CommandContext(t.Context(), words[0], words[1:]...).Output() // its status is 5
	o := iobound(t, "--observe --out out -- "+job)
	if o.status != 5 || o.stdout != string(alone) || !strings.HasPrefix(o.stdout, "weights") {
		t.Errorf("%+v, and alone %q", o, alone)
	}
	r, err := result.Read(strings.NewReader(string(testkit.Read(t, "out/result.json"))))
	testkit.Check(t, err)
	if len(r.Trace.Epochs) != 3 || r.Verdict.Bound != "loader" || r.Verdict.Cause != "storage" {
		t.Fatalf("%+v, %+v", r.Trace.Epochs, r.Verdict)
	}
	for _, e := range r.Trace.Epochs {
		if e.Images != 320 {
			t.Errorf("an epoch has %d images", e.Images)
		}
	}
	testkit.WantText(t, o.stderr, "waiting for batches", "epoch")
}

func TestJobThatCannotBeMeasuredSaysWhy(t *testing.T) {
	withJobs(t)
	const breakHook = "import sys; sys.modules['_iobound_trace.hooks'] = None\n"
	const loader = "import torch\nfor batch in torch.utils.data.DataLoader(range(4)): pass\n"
	for want, job := range map[string][]string{
		"no Python process reported": {"python", "-I", "-c", "print('last words')"},
		"did not import PyTorch":     {"python", "-c", "print('last words')"},
		"no DataLoader was seen":     {"python", "-c", "import torch; print('last words')"},
		"not seen to train":          {"python", "-c", loader + "print('last words')"},
		"hook failed":                {"python", "-c", breakHook + loader + "print('last words')"},
	} {
		o := iobound(t, "run --", job...)
		testkit.WantText(t, o.stderr, want, "| last words")
	}
	testkit.WantText(t, iobound(t, "run -- python rig.py --read -1").stderr, "the job failed", "sleep length must be non-negative")
}
