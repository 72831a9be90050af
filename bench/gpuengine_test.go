package bench

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/iobound/iobound/bench/internal/benchtest"
	"github.com/iobound/iobound/bench/internal/pipeline"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/internal/gpu"
	"github.com/iobound/iobound/internal/gpu/gputest"
	"github.com/iobound/iobound/internal/testkit"
)

func onEngine(t *testing.T, engine string, cards *gputest.Cards) Config {
	t.Helper()
	cards.Install(t)
	config := quick(t)
	config.Decode.Engine = engine
	return config
}

func TestAGPUEngineCountsEachRouteAndFreesItsMemory(t *testing.T) {
	files := testkit.Levels(8)
	files["grey.png"], files["cut.jpg"] = testkit.Read(t, "../decode/testdata/formats/grey.png"), files["001.jpg"][:200]
	for _, engine := range []string{"nvjpeg", "hybrid"} {
		cards := &gputest.Cards{}
		config := onEngine(t, engine, cards)
		config.GPUs, config.Duration = []int{1, 3}, 100*time.Millisecond
		r := mustRun(t, benchtest.Open(t, testkit.Files(t, files)), config)
		p, d := r.Pipeline, r.Pipeline.Decoded
		if share := float64(d.Fallback) / float64(d.GPU+d.CPU+d.Fallback); share < 0.05 || share > 0.25 || d.GPU == 0 || d.CPU > 0 && engine == "nvjpeg" {
			t.Errorf("%s: %+v, where a ninth should fall back", engine, d)
		}
		if p.Engine != engine || !strings.Contains(p.Library, "made-up") || p.Failed != 1 || cards.Open() != 0 || !slices.Equal(cards.Used(), config.GPUs) {
			t.Errorf("%s: %s, %d failed, and of GPUs %v, %d are open", p.Engine, p.Library, p.Failed, cards.Used(), cards.Open())
		}
	}
}

func TestARunSaysIfCUDACoresGotTooFewImagesAtOnce(t *testing.T) {
	data := benchtest.Open(t, testkit.Files(t, testkit.Levels(8)))
	const moreThanAChunk = 1000
	for coresBatch, want := range map[int]bool{0: false, moreThanAChunk: true} {
		r := mustRun(t, data, onEngine(t, "nvjpeg", &gputest.Cards{CoresBatch: coresBatch}))
		warned := strings.Contains(strings.Join(r.Warnings, "\n"), "nvJPEG did most of the work on a CPU")
		if warned != want || (r.Pipeline.Decoded.HuffmanOnCPU > 0) != want {
			t.Errorf("%+v, warnings %q", r.Pipeline.Decoded, r.Warnings)
		}
	}
}

func TestAGPUEngineDumpsTheBatchThatTheCPUsWould(t *testing.T) {
	data := benchtest.Open(t, testkit.Files(t, testkit.Levels(20)))
	var dumps [2]bytes.Buffer
	for i, engine := range []string{"", "nvjpeg"} {
		config := onEngine(t, engine, &gputest.Cards{})
		config.Dump = &dumps[i]
		mustRun(t, data, config)
	}
	if dumps[0].Len() < 8*16 || !bytes.Equal(dumps[0].Bytes(), dumps[1].Bytes()) {
		t.Errorf("%v\nwant %v", dumps[1].Bytes(), dumps[0].Bytes())
	}
}

func TestAGPUsFailureEndsTheRunInItsOwnWords(t *testing.T) {
	data := benchtest.Open(t, testkit.Files(t, testkit.Levels(4)))
	_, err := Run(t.Context(), data, onEngine(t, "hybrid", &gputest.Cards{Before: func(int, []gpu.Image) error { return errors.New("an Xid") }}))
	testkit.WantError(t, err, "decoding on the GPU failed (GPU 0)", "an Xid")
	_, err = Run(t.Context(), data, onEngine(t, "nvjpeg", &gputest.Cards{MemoryBytes: 200}))
	testkit.WantError(t, err, "GPU 0", "out of memory")

	defer func(before time.Duration) { pipeline.StallLimit = before }(pipeline.StallLimit)
	pipeline.StallLimit = 100 * time.Millisecond
	stuck := make(chan struct{})
	defer close(stuck)
	_, err = Run(t.Context(), data, onEngine(t, "nvjpeg", &gputest.Cards{Before: func(int, []gpu.Image) error { <-stuck; return nil }}))
	testkit.WantError(t, err, "no image arrived", "nvidia-smi")
}

func TestAnInterruptedGPUEngineFreesItsMemory(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	config := onEngine(t, "hybrid", &gputest.Cards{}) // which waits for that
	config.Duration, config.Progress = time.Minute, func(Progress) { interrupt() }
	if _, err := Run(ctx, benchtest.Open(t, testkit.Files(t, testkit.Levels(4))), config); !errors.Is(err, context.Canceled) {
		t.Errorf("error %v", err)
	}
}

func TestGPUDecodingIsTriedAsAFix(t *testing.T) {
	cards := &gputest.Cards{}
	config, data := onEngine(t, "", cards), benchtest.Open(t, testkit.Files(t, testkit.Levels(9)))
	config.GPUs, config.Trials, config.Duration, config.Cache, config.Generated = []int{0}, 1, 200*time.Millisecond, "warm", true
	config.AlwaysExperiment, config.Workers = true, []int{1, 2}
	config.Demand = func(context.Context, int, int) (*result.Demand, []string, error) {
		// No noise can make this verdict clear, and no decoder is so far above this demand that hybrid is not worth trying.
		return &result.Demand{Rate: result.Rate{ImagesPerSec: 1e9, Interval: [2]float64{1e-9, 1e9}}, Source: "probe"}, nil, nil
	}
	sharing := &result.Sharing{CostShare: 0.1}
	config.Share = func(_ context.Context, _ *result.Demand, _ decode.Options, sample []decode.Source) (*result.Sharing, error) {
		if len(sample) != 9 || cards.Open() != 0 {
			t.Errorf("a sample of %d, with %d cards still held", len(sample), cards.Open())
		}
		return sharing, nil
	}
	r := mustRun(t, data, config)
	if e := r.Experiments; len(e) < 2 || e[0].Engine != "nvjpeg" || e[1].Engine != "hybrid" || e[0].Decoded.GPU == 0 || r.Sharing != sharing || r.Pipeline.Decoded != nil {
		t.Errorf("%+v, sharing %v", e, r.Sharing)
	}

	gpu.OpenCard = func(context.Context, int, string) (gpu.Card, error) { return nil, errors.New("no libnvjpeg") }
	if r = mustRun(t, data, config); r.Experiments[0].Engine != "" || r.Sharing != nil {
		t.Errorf("%+v", r.Experiments)
	}
	testkit.WantText(t, strings.Join(r.Warnings, "\n"), "Decoding on the GPU could not be tried", "no libnvjpeg")
}
