package bench

import (
	"context"
	"testing"
	"time"

	"github.com/iobound/iobound/bench/internal/benchtest"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
)

func TestAddedTrialsJoinTheirRatesAndTheVerdict(t *testing.T) {
	folder, config := testkit.Files(t, testkit.Levels(20)), quick(t)
	config.Demand, config.Duration, config.Trials, config.OpenTime = stated(1e9), 5*time.Millisecond, 2, time.Hour
	config.Reopen = func(ctx context.Context) (*loader.Dataset, error) {
		return loader.Open(ctx, []string{folder}, loader.Options{})
	}
	config.Extend = func(_ context.Context, sofar *result.Result, add func(string, int) error) error {
		if first := sofar.Pipeline.FirstBatchSeconds; len(first) != 1 || first[0] <= 3600 {
			t.Errorf("the first batch took %v, after an hour of opening", first)
		}
		for part, trials := range map[string]int{"pipeline": 3, "storage": 4, "first_batch": 2} {
			testkit.Check(t, add(part, trials))
		}
		testkit.WantError(t, add("other", 1), `no part "other"`)
		return nil
	}
	r := mustRun(t, benchtest.Open(t, folder), config)
	p := r.Pipeline
	if len(p.Trials) != 5 || len(p.Sweep[len(p.Sweep)-1].Trials) != 5 || len(p.Warm.Trials) != 5 || len(r.Storage.Warm.Trials) != 6 || p.ImagesPerSec != result.Measured(p.Trials).ImagesPerSec {
		t.Errorf("%+v, %+v", p, r.Storage)
	}
	if len(p.FirstBatchSeconds) != 2 || p.FirstBatchSeconds[0] > 3600 || r.Verdict.SupplyImagesPerSec != min(p.ImagesPerSec, r.Storage.Warm.ImagesPerSec) {
		t.Errorf("%v, %+v", p.FirstBatchSeconds, r.Verdict)
	}
}

func TestARunWithoutDemandIsCalibratedAndProfiledButKeepsNoImages(t *testing.T) {
	for _, cache := range []string{"", "warm"} {
		config := quick(t)
		config.Cache, config.Duration, config.Trials = cache, 400*time.Millisecond, 1
		r := mustRun(t, benchtest.Open(t, testkit.Files(t, testkit.Levels(20))), config)
		if p := r.Dataset.Profile; p.Codecs["JPEG"] != 20 || p.Width[1] != 16 || p.Thumbnails != nil || len(r.Pipeline.Calibration) != 1 || r.Pipeline.Tried < r.Pipeline.Trials[0].Images {
			t.Errorf("cache %q: %+v, %+v", cache, p, r.Pipeline)
		}
	}
}
