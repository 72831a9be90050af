package main

import (
	"slices"
	"testing"

	"github.com/iobound/iobound/internal/gpu/gputest"
	"github.com/iobound/iobound/internal/testkit"
)

const smallOnGPU = tiny + "data/small --cache warm --engine "

func TestAGPUEngineIsJudgedBesideTheProbe(t *testing.T) {
	inWorkspace(t)
	withGPUs(t, gputest.New(3, 0, 1, 2))
	cards := &gputest.Cards{}
	cards.Install(t)
	python := testkit.FakePython(t, `shared='"trial": {"images": 9, "seconds": 10}, "beside": {"images": 1, "seconds": 1}'
serve '{"batch": 2}' 1`)
	wantKeys(t, succeed(t, smallOnGPU+"nvjpeg --json --trials 6 --gpus 0,2 --loader none --python "+python).stdout, map[string]string{
		"pipeline.engine": "nvjpeg", "pipeline.decoded.cpu": "0", "demand.images_per_sec": "2", "sharing.training.images_per_sec": "1.8",
		"verdict.bound": "gpu", "verdict.predicted_images_per_sec": "1.8", "verdict.cores_needed": "absent",
	})
	if !slices.Equal(cards.Used(), []int{0, 2}) {
		t.Errorf("it decoded on GPUs %v", cards.Used())
	}
}

func TestAGPUEngineTakesOnlyGPUsThatAreThereAndIdle(t *testing.T) {
	inWorkspace(t)
	cards, fake := &gputest.Cards{}, withGPUs(t, gputest.New(1, 0))
	cards.Install(t)
	refused := func(flags string, parts ...string) {
		t.Helper()
		o := iobound(t, smallOnGPU+"hybrid --test-io "+flags)
		if testkit.WantText(t, o.stderr, parts...); o.status != exitUnusable || cards.Used() != nil {
			t.Errorf("%s: %+v, on GPUs %v", flags, o, cards.Used())
		}
	}
	refused("--gpus 1", "type --gpus 0")
	fake.Reading = gputest.Work
	refused("", "engine hybrid needs idle GPUs", "process 77", "--allow-busy")
	testkit.WantText(t, succeed(t, smallOnGPU+"hybrid --test-io --allow-busy --verbose").stdout, "may have slowed the decoding", "decoded on the GPU")
}
