package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/gpu"
	"github.com/iobound/iobound/internal/gpu/gputest"
	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/internal/testkit"
)

// These rates are so low that any machine's pipeline is far above them.
func writeLogs(t *testing.T) {
	t.Helper()
	for name, line := range map[string]string{
		"mxnet.log":  "Epoch[0] Batch [%d]\tSpeed: 0.50 samples/sec",
		"io.log":     "Batch [%d]\tSpeed: 0.52 samples/sec",
		"waits.log":  "Epoch(train) [1][%d/900]  time: 8.0000  data_time: 6.0000",
		"fed.log":    "Epoch(train) [1][%d/900]  time: 8.0000  data_time: 0.0000",
		"custom.log": "step %d fps=0.25",
	} {
		var text strings.Builder
		for step := 100; step < 900; step += 100 {
			fmt.Fprintf(&text, line+"\n", step)
		}
		testkit.Check(t, os.WriteFile(name, []byte(text.String()), 0o644))
	}
}

func TestLogsGiveDemandAndTheLoader(t *testing.T) {
	inWorkspace(t)
	writeLogs(t)
	python := testkit.FakePython(t, `serve '{"batch": 4}' 2`)
	for flags, want := range map[string]map[string]string{
		"--gpu-log mxnet.log": {
			"demand.images_per_sec": "0.5", "demand.source": "log", "demand.lower_bound": "true", "achieved.images_per_sec": "0.5", "verdict.unclear": "lower_bound",
		},
		"--gpu-log mxnet.log --synthetic":         {"demand.lower_bound": "false", "achieved": "absent", "verdict.bound": "gpu"},
		"--gpu-log mxnet.log --benchmark 1":       {"demand.lower_bound": "false"},
		"--gpu-log mxnet.log --loader-log io.log": {"loader.images_per_sec": "0.52", "loader.source": "log", "verdict.running_at": "loader"},
		"--gpu-log mxnet.log --gpu-rate 2":        {"demand.source": "stated", "verdict.unclear": "job_slower"},
		"--gpu-log waits.log":                     {"demand.images_per_sec": "2", "demand.lower_bound": "false", "achieved.data_wait_share": "0.75", "verdict.bound": "loader"},
		"--gpu-log fed.log":                       {"verdict.bound": "gpu"},
		"--gpu-rate 2 --loader-log io.log":        {"verdict.bound": "loader", "verdict.predicted_images_per_sec": "0.52", "verdict.assumed": "[]"},
		"--test-io --loader-log io.log":           {"loader.images_per_sec": "0.52", "verdict": "absent"},

		"--gpu-log fed.log --network resnet18 --loader none --python " + python: {"demand.source": "probe", "verdict.unclear": "data_timer"},
		`--gpu-log custom.log --loader-log io.log --rate-regex fps=(\S+)`:       {"demand.images_per_sec": "0.25", "loader.images_per_sec": "0.52"},
	} {
		t.Run(flags, func(t *testing.T) {
			wantKeys(t, succeed(t, tiny+"--cache warm --trials 6 --json data/pets "+flags).stdout, want)
		})
	}
}

func TestACommandsFailureEndsTheRunWithItsOwnWords(t *testing.T) {
	inWorkspace(t)
	for _, flag := range []string{"--gpu-cmd", "--loader-cmd"} {
		o := iobound(t, tiny+"--cache warm data/pets --gpu-rate 1 "+flag, `echo 5 images/sec; printf 'Traceback\n\tboom\a\n' >&2; exit 3`)
		want := "iobound: " + flag + ": it failed (exit status 3)\niobound: its output ended with:\n  | Traceback\n  |  boom\\a\n"
		if _, err := os.Stat(defaultOut); o.status != exitUnusable || o.stdout != "" || o.stderr != want || err == nil {
			t.Errorf("%+v", o)
		}
	}
}

func TestAJobIsWatchedWhileItRuns(t *testing.T) {
	inWorkspace(t)
	started, err := filepath.Abs("started")
	testkit.Check(t, err)
	withGPUs(t, gputest.New(3, 0, 1, 2)).Reading = func(d *gpu.Device) {
		if _, err := os.Stat(started); err == nil && *d.SMIID == 0 {
			gputest.Work(d)
		}
	}
	line := tiny + "--cache warm --trials 6 --duration 60ms data/pets --workers 1,2 --json --gpu-cmd"
	o := succeed(t, line, "while :; do echo 5 images/sec; i=0; while [ $i -lt 9000 ]; do i=$((i+1)); done; done")
	testkit.WantText(t, key(t, o.stdout, "warnings"), "ran on the CPU")

	o = succeed(t, line, "touch started; while :; do echo 0.5 images/sec; sleep 0.05; done # --gpus 0,1 --benchmark 1")
	wantKeys(t, o.stdout, map[string]string{"demand.source": "command", "demand.lower_bound": "false", "verdict.bound": "gpu", "watch.cpu_only": "absent"})
	testkit.WantText(t, key(t, o.stdout, "warnings"), "held no memory on GPU 1, so")
}

func TestAStockPyTorchLoaderGetsItsFixesTimedInIt(t *testing.T) {
	python := testkit.Python(t)
	inWorkspace(t)
	for _, data := range []string{"data/pets", "data/train.rec"} {
		r := measured(t, tiny+"--cache warm --gpu-rate 1e7 --loader torch --loader-workers 2 --python "+python, data)
		if tried := r.Loader.Tried; len(tried) != 2 || tried[0].Name != "uint8" || tried[1].Name != "resize" || len(tried[1].After.Trials) < 2 {
			t.Errorf("%s: tried %+v, with the warnings %q", data, tried, r.Warnings)
		}
	}
	wantKeys(t, succeed(t, tiny+"--cache warm data/train.rec --gpu-rate 1 --json --loader-workers 1 --python "+python).stdout, map[string]string{"loader.source": "torch"})
}

func TestAFixThatFailsInTheStockLoaderCostsNoOther(t *testing.T) {
	inWorkspace(t)
	run := func(uint8Loader string) *result.Result {
		python := testkit.FakePython(t, `case $request in *'"pixels":"uint8"'*) `+uint8Loader+`;; esac; serve {} 1`)
		return measured(t, tiny+"--cache warm data/pets --gpu-rate 1e7 --loader torch --python "+python, fmt.Sprint("--loader-workers=", host.CPUs()))
	}
	tried := run("serve {} 2").Loader.Tried
	if len(tried) != 2 || tried[0].After.ImagesPerSec != 2 || tried[0].Before.ImagesPerSec != 1 || tried[1].Before.ImagesPerSec != 1 {
		t.Errorf("%+v", tried)
	}
	for _, failing := range []string{"exit 1", `say '{"ready": {}}'; exit 1`} {
		r := run(failing)
		testkit.WantText(t, strings.Join(r.Warnings, " "), "The fix uint8 could not be tried")
		if tried := r.Loader.Tried; len(tried) != 1 || tried[0].Name != "resize" {
			t.Errorf("%s: %+v", failing, tried)
		}
	}
}

func TestMoreWorkersAreTriedInTheUsersOwnLoader(t *testing.T) {
	if host.CPUs() < 2 {
		t.Skip("there is no CPU for another worker")
	}
	inWorkspace(t)
	o := succeed(t, tiny+"--cache warm --trials 6 data/pets --gpu-rate 0.2 --loader-workers 1 --loader-cmd", "yes {workers}e-1 images/sec | head")
	testkit.WantText(t, o.stdout, "1. Raise the loader's workers from 1 to ", "measured in your loader", "DataLoader(..., num_workers=")
}
