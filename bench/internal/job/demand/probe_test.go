package demand

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/iobound/iobound/bench/internal/gpuengine"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/command"
	"github.com/iobound/iobound/internal/gpu"
	"github.com/iobound/iobound/internal/gpu/gputest"
	"github.com/iobound/iobound/internal/testkit"
)

const card = `'{"precision": "bfloat16", "gpu": "A card", "batch": 256}'`

// machine has GPUs of which those with some ids are in use.
func machine(t *testing.T, count int, busy ...int) gpu.Machine {
	t.Helper()
	driver := gputest.New(count, []int{0, 1, 2, 3}[:count]...)
	driver.Reading = func(d *gpu.Device) {
		if slices.Contains(busy, *d.SMIID) {
			gputest.Work(d)
		}
	}
	m, err := gpu.List(t.Context(), driver)
	testkit.Check(t, err)
	return m
}

const turns = 2

// meter is a Probe or a Sharing.
type meter interface {
	Resume(context.Context) error
	Trial(context.Context, time.Duration) error
	Pause(context.Context) error
}

func turn(ctx context.Context, m meter) error {
	if err := m.Resume(ctx); err != nil {
		return err
	}
	if err := m.Trial(ctx, 300*time.Millisecond); err != nil {
		return err
	}
	return m.Pause(ctx)
}

// measure gives a probe, if there is one, its turns.
func measure(t *testing.T, r Request, height, width int) (*result.Demand, []string, error) {
	t.Helper()
	d, probe, warnings, err := r.Start(t.Context(), height, width)
	if probe == nil {
		return d, warnings, err
	}
	defer probe.Close()
	for range turns {
		if err := turn(t.Context(), probe); err != nil {
			return nil, nil, err
		}
	}
	d, warnings = probe.Demand()
	return d, warnings, nil
}

func start(t *testing.T, r Request) (*result.Demand, *Probe) {
	t.Helper()
	d, probe, _, err := r.Start(t.Context(), 8, 8)
	testkit.Check(t, err)
	t.Cleanup(func() { _ = probe.Close() })
	return d, probe
}

func find(t *testing.T, r Request) (d *result.Demand, warnings, requests string) {
	t.Helper()
	d, list, err := measure(t, r, 112, 96)
	testkit.Check(t, err)
	asked, _ := os.ReadFile(r.Python + ".requests")
	return d, strings.Join(list, "\n"), string(asked)
}

func TestAProbesAnswerBecomesTheDemand(t *testing.T) {
	d, warnings, requests := find(t, Request{Python: testkit.FakePython(t, "serve "+card+" 1000"), Compile: true})
	if d.ImagesPerSec != 1000 || d.Source != "probe" || d.Basis != "measured" || !d.NetworkDefaulted || d.LowerBound || !d.Compiled || warnings != "" {
		t.Errorf("%+v, warnings %q", d, warnings)
	}
	testkit.WantText(t, requests, `"network":"resnet50"`, `"size":[112,96]`, `"device":"cuda"`, `"default_batch":256`, `"compile":true`)

	d, warnings, _ = find(t, Request{Python: testkit.FakePython(t, `serve '{"batch": 64}' 1000`), Network: "vgg16"})
	if testkit.WantText(t, warnings, "64 images per GPU"); d.NetworkDefaulted {
		t.Errorf("%+v", d)
	}
}

func TestAProbeHasItsFactsAtOnceAndItsRateAfterATrial(t *testing.T) {
	d, probe := start(t, Request{Python: testkit.FakePython(t, "serve "+card+" 1000"), Machine: machine(t, 2)})
	if d.Source != "probe" || d.GPUs != 2 || d.BatchPerGPU != 256 || d.Precision != "bfloat16" || d.Devices[1].CUDAID != 1 || d.Devices[1].GPU != "A card" {
		t.Errorf("%+v", d)
	}
	testkit.Check(t, turn(t.Context(), probe))
	first, _ := probe.Demand()
	testkit.Check(t, turn(t.Context(), probe))
	testkit.Check(t, probe.Close())
	second, _ := probe.Demand()
	if d.ImagesPerSec != 0 || d.Devices[0].Trials != nil || len(first.Devices[1].Trials) != 1 || len(second.Trials) != 2 || second.ImagesPerSec != 2000 {
		t.Errorf("%+v, then %+v, then %+v", d, first, second)
	}
}

func TestSharingAlternatesWithTheProbeInItsProcesses(t *testing.T) {
	const both = `shared='"trial": {"images": 900, "seconds": 1}, "beside": {"images": 500, "seconds": 2}'; serve '{"batch": 64}' 1000`
	python := testkit.FakePython(t, both)
	_, probe := start(t, Request{Python: python, Machine: machine(t, 2)})
	// The GPU takes half of the images, so its 250 a second would feed 500.
	workload := &gpuengine.Workload{Lanes: 2, ImagesPerSec: 500}
	_, err := probe.Beside(t.Context(), workload)
	testkit.WantError(t, err, "no trial")

	testkit.Check(t, turn(t.Context(), probe))
	sharing, err := probe.Beside(t.Context(), workload)
	testkit.Check(t, err)
	for _, m := range []meter{sharing, probe, sharing} {
		testkit.Check(t, turn(t.Context(), m))
	}
	if s := sharing.Result(); s.Training.ImagesPerSec != 1800 || s.Decoding.ImagesPerSec != 1000 || math.Abs(s.CostShare-0.1) > 1e-9 {
		t.Errorf("%+v", s)
	}
	if started := strings.Count(string(testkit.Read(t, python+".requests")), "\n"); started != 2 {
		t.Errorf("%d processes for 2 GPUs", started)
	}
	testkit.WantText(t, string(testkit.Read(t, python+".commands")), `"load_decoding"`, `"images_per_sec":500`, `"decode":true`)
}

func TestSharingNeedsDecodingToBeReported(t *testing.T) {
	_, probe := start(t, Request{Python: testkit.FakePython(t, "serve {} 1")})
	testkit.Check(t, turn(t.Context(), probe))
	sharing, err := probe.Beside(t.Context(), &gpuengine.Workload{ImagesPerSec: 1})
	testkit.Check(t, err)
	testkit.WantError(t, turn(t.Context(), sharing), "no decoding")
	if s := sharing.Result(); s != nil {
		t.Errorf("%+v", s)
	}
	testkit.Check(t, turn(t.Context(), probe))
}

func TestEveryVisibleGPUGetsAProcessAndARate(t *testing.T) {
	const uneven = `case $request in *'"gpu":2'*) serve ` + card + ` 500;; *) serve ` + card + ` 1000;; esac`
	d, warnings, _ := find(t, Request{Python: testkit.FakePython(t, uneven), Machine: machine(t, 3)})
	if d.ImagesPerSec != 2500 || d.GPUs != 3 || d.Basis != "measured" || d.Devices[2].CUDAID != 2 || d.Devices[2].ImagesPerSec != 500 {
		t.Errorf("%+v", d)
	}
	testkit.WantText(t, warnings, "GPU 2 only 500", "1,500 img/s in total")

	// Without the driver's library, it is PyTorch that counts them.
	const several = `case $request in *'"gpu":null'*) say '{"refusal": {"kind": "several", "gpus": 3}}'; exit;; esac; `
	if d, _, _ = find(t, Request{Python: testkit.FakePython(t, several+uneven)}); d.ImagesPerSec != 2500 || d.GPUs != 3 {
		t.Errorf("%+v", d)
	}
}

func TestABusyGPUIsNotProbedUnlessThatIsAllowed(t *testing.T) {
	python := func() string { return testkit.FakePython(t, "serve "+card+" 1000") }
	d, warnings, requests := find(t, Request{Python: python(), Machine: machine(t, 2, 0, 1)})
	if testkit.WantText(t, warnings, "GPU 0 is in use by process 77 python", "--gpu-log", "--allow-busy"); d.Source != "reference" || d.GPUs != 2 || requests != "" {
		t.Errorf("%+v, after the requests %s", d, requests)
	}
	logged := &result.Demand{Source: "log"}
	if d, _, requests = find(t, Request{Python: python(), Machine: machine(t, 1, 0), Network: "vgg16", Logged: logged}); d != logged || requests != "" {
		t.Errorf("%+v, after the requests %s", d, requests)
	}
	d, warnings, requests = find(t, Request{Python: python(), Machine: machine(t, 2, 0)})
	if testkit.WantText(t, warnings, "GPU 0 is in use"); d.ImagesPerSec != 2000 || d.Basis != "derived" || d.LowerBound || strings.Contains(requests, `"gpu":0`) {
		t.Errorf("%+v, after the requests %s", d, requests)
	}
	d, warnings, _ = find(t, Request{Python: python(), Machine: machine(t, 2, 0), AllowBusy: true})
	if testkit.WantText(t, warnings, "lower bound"); len(d.Devices) != 2 || !d.LowerBound {
		t.Errorf("%+v", d)
	}
}

func TestADesktopsGPUIsProbed(t *testing.T) {
	desktop := machine(t, 1)
	desktop.Devices[0].UsedBytes = new(int64(1500e6))
	desktop.Devices[0].Processes = []gpu.Process{{PID: 5, Name: "gnome-remote-de", UsedBytes: new(int64(260e6))}}
	d, warnings, requests := find(t, Request{Python: testkit.FakePython(t, "serve "+card+" 1000"), Machine: desktop})
	if d.Source != "probe" || d.LowerBound || warnings != "" {
		t.Errorf("%+v, warnings %q", d, warnings)
	}
	testkit.WantText(t, requests, `"seen_bytes":1500000000`)
}

func TestAFailedProbeIsNeverReplacedByTheReference(t *testing.T) {
	for want, script := range map[string]string{
		"exit status 1": "echo 'RuntimeError: CUDA is upset' >&2; exit 1", "it gave no answer": "true", "its answer holds no rate": "serve {} 0",
		"try a lower one": `say '{"refusal": {"kind": "usage", "message": "try a lower one"}}'`,
	} {
		// The first GPU's process would run for ever.
		python := testkit.FakePython(t, `case $request in *'"gpu":0'*) serve {} 1;; esac; `+script)
		_, _, err := measure(t, Request{Python: python, Machine: machine(t, 2)}, 224, 224)
		testkit.WantError(t, err, want)
		if failure := (*command.Error)(nil); want == "exit status 1" && (!errors.As(err, &failure) || failure.Tail[0] != "RuntimeError: CUDA is upset") {
			t.Errorf("%#v", failure)
		}
	}
	_, _, err := measure(t, Request{Python: "/absent/python"}, 224, 224)
	testkit.WantError(t, err, "cannot be run")
}

func TestAHungProbeIsStopped(t *testing.T) {
	request := Request{Python: testkit.FakePython(t, "sleep 1000")}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, _, _, err := request.Start(ctx, 224, 224); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("error %v", err)
	}
	defer func(limit time.Duration) { startLimit = limit }(startLimit)
	startLimit = 50 * time.Millisecond
	_, _, err := measure(t, request, 224, 224)
	testkit.WantError(t, err, "did not finish")
}

func TestTheProbeTrainsInPyTorch(t *testing.T) {
	t.Setenv("OMP_NUM_THREADS", "1")
	request := Request{Python: testkit.Python(t), TotalBatch: 4, Precision: "float32", device: "cpu"}
	for network, processes := range map[string]int{"resnet18": 2, "test_vit": 1} { // torchvision's, and timm's with an input size of its own
		request.Network, request.Machine = network, machine(t, processes)
		d, _, err := measure(t, request, 32, 32)
		testkit.Check(t, err)
		if len(d.Devices) != processes || len(d.Trials) != turns || d.BatchPerGPU != 4/processes || d.CPUsUsed < 0.1 || !strings.HasPrefix(d.Software, "PyTorch ") {
			t.Errorf("%s: %+v", network, d)
		}
	}
	request.Network = "resnet51"
	_, _, err := measure(t, request, 32, 32)
	testkit.WantError(t, err, "'resnet51' is not an image classifier of torchvision or timm")

	t.Setenv("CUDA_VISIBLE_DEVICES", "")
	_, warnings, _ := find(t, Request{Python: request.Python})
	testkit.WantText(t, warnings, "sees no GPU")
}

// smallMemory is a timm whose one network fails as CUDA does, on a batch above 20.
const smallMemory = `
import torch
class Network(torch.nn.Linear):
    def forward(self, images):
        if len(images) > 20:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")
        return super().forward(images.mean((2, 3)))
def is_model(name): return True
def create_model(name, num_classes): return Network(3, num_classes)
`

func TestRunningOutOfMemoryInPyTorchNamesABatchThatFits(t *testing.T) {
	request := Request{Python: testkit.Python(t), Network: "mine", TotalBatch: 256, Machine: machine(t, 2), device: "cpu"}
	t.Setenv("PYTHONPATH", filepath.Clean(testkit.Files(t, map[string][]byte{"timm.py": []byte(smallMemory)})))
	_, _, err := measure(t, request, 8, 8)
	testkit.WantError(t, err, "128 images per GPU", "try --batch-size 32")
}

func TestPyTorchTrainsOnAloneWhereDecodingCannotStart(t *testing.T) {
	t.Setenv("PYTHONPATH", filepath.Clean(testkit.Files(t, map[string][]byte{"timm.py": []byte(smallMemory)})))
	_, probe := start(t, Request{Python: testkit.Python(t), Network: "mine", TotalBatch: 4, device: "cpu"})
	testkit.Check(t, turn(t.Context(), probe))
	_, err := probe.Beside(t.Context(), &gpuengine.Workload{ChunkPlan: gpu.ChunkPlan{Libraries: []string{"/absent.so"}}})
	testkit.WantError(t, err, "finds no libnvjpeg")
	testkit.Check(t, turn(t.Context(), probe))
}
