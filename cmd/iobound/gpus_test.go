package main

import (
	"errors"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/gpu"
	"github.com/iobound/iobound/internal/gpu/gputest"
	"github.com/iobound/iobound/internal/testkit"
)

func withGPUs(t *testing.T, fake *gputest.Driver) *gputest.Driver {
	t.Helper()
	before := gpu.Installed
	t.Cleanup(func() { gpu.Installed = before })
	gpu.Installed = fake
	return fake
}

func TestGPUsAreListedAndWatched(t *testing.T) {
	testkit.WantText(t, succeed(t, "gpus").stdout, "No GPU was found", "No NVIDIA driver")
	wantKeys(t, succeed(t, "gpus --json").stdout, map[string]string{"gpus": "[]"})

	t.Setenv("CUDA_VISIBLE_DEVICES", "1,2")
	fake := withGPUs(t, gputest.New(3, 1, 2))
	fake.Reading = func(d *gpu.Device) {
		if *d.SMIID == 1 {
			gputest.Work(d)
			d.Processes[0].Name = "a\tb\x1b[2J"
		}
	}
	testkit.WantText(t, succeed(t, "gpus --gpus [1 2] --watch --duration 200ms").stdout, `
0       1           1       Card B  9 GB of 16 GB     90%   GPU-b  77 a\tb\x1b[2J (9 GB)
1       2           2       Card C  0 bytes of 16 GB  0%    GPU-c  none
hidden  0           hidden  Card A  0 bytes of 16 GB  0%    GPU-a  none
`, "working", "it means CUDA's 0,1.", "hides 1 of 3 GPUs", "held no memory on GPU 1,")

	withGPUs(t, gputest.New(3, 1, 2)).NVMLErr = errors.New("a mismatch")
	testkit.WantText(t, succeed(t, "gpus").stdout, "0     unavailable  1       Card B  unavailable of 16 GB  unavailable  GPU-b  unavailable")
}

func TestWrongGPUsAreRefusedBeforeAnyWork(t *testing.T) {
	inWorkspace(t)
	withGPUs(t, gputest.New(1, 0))
	for _, line := range []string{"gpus --gpus 0,1,2,3", "run absent.rec --gpus 0,1,2,3"} {
		o := iobound(t, line)
		if testkit.WantText(t, o.stderr, "CUDA sees 1 GPU, 0 (Card A); type --gpus 0"); o.status != exitUnusable {
			t.Errorf("%s: %+v", line, o)
		}
	}
	// These use no GPU, so the line may be another machine's.
	testkit.WantText(t, succeed(t, tiny+"--cache warm data/pets --gpus 0,1 --gpu-rate 5").stdout, "Warning: --gpus 0,1 names a GPU that is not there")
	succeed(t, tiny+"--cache warm data/pets --gpus 0,1 --test-io")
}

func TestAProbeBringsTheCopyAndAStockLoader(t *testing.T) {
	inWorkspace(t)
	fake := withGPUs(t, gputest.New(2, 0, 1))
	const probe = `case $request in *manifest*) ;; *) serve '{"batch": 2}' 10;; esac; `
	line := tiny + "--cache warm data/pets --json --trials 6 --workers 2 --python "
	wantKeys(t, succeed(t, line+testkit.FakePython(t, probe+"serve {} 1")).stdout, map[string]string{
		"demand.images_per_sec": "20", "loader.images_per_sec": "2", "loader.source": "torch", "loader.workers": "2", "transfer.gpus": "2", "verdict.bound": "loader",
		"verdict.assumed": "[network: resnet50 scaling: the GPUs lose no time exchanging gradients loader: a stock DataLoader with 2 workers]",
	})
	if connected, open := fake.Links(); len(connected) != 2 || open != 0 {
		t.Errorf("copies to %v, with %d left open", connected, open)
	}
	broken := testkit.FakePython(t, probe+"echo no room in /dev/shm >&2; exit 1")
	o := succeed(t, line+broken)
	wantKeys(t, o.stdout, map[string]string{"loader": "absent"})
	testkit.WantText(t, key(t, o.stdout, "warnings"), "No stock DataLoader was timed")
	if o = succeed(t, line+broken+" --loader none"); strings.Contains(key(t, o.stdout, "warnings"), "No stock") {
		t.Error(o.stdout)
	}
	o = iobound(t, line+broken+" --loader torch")
	if testkit.WantText(t, o.stderr, "  | no room in /dev/shm"); o.status != exitUnusable {
		t.Errorf("%+v", o)
	}
}

func TestABusyGPUIsLeftAlone(t *testing.T) {
	inWorkspace(t)
	fake, python := withGPUs(t, gputest.New(1, 0)), testkit.FakePython(t, "exit 1")
	fake.Reading = gputest.Work
	o := succeed(t, tiny+"--cache warm data/pets --python "+python)
	testkit.WantText(t, o.stdout, "a reference figure", "in use by process 77", "--gpu-log")
	if connected, _ := fake.Links(); connected != nil {
		t.Errorf("copies to %v", connected)
	}
}
