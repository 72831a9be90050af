package bench

import (
	"context"
	"iter"
	"testing"

	"github.com/iobound/iobound/bench/internal/benchtest"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/testkit"
)

func TestALoaderGetsTheRunsSettingsAndOrder(t *testing.T) {
	const images = 10
	config := quick(t)
	config.Demand = stated(0.01)
	met := map[int]int{}
	config.Loader = func(_ context.Context, sofar *result.Result, spans iter.Seq2[int, int]) (*result.Loader, error) {
		if sofar.Pipeline.ImagesPerSec <= 0 || sofar.Demand == nil || sofar.Settings.BatchSize != config.BatchSize {
			t.Errorf("%+v", sofar)
		}
		clear(met)
		taken := 0
		for first := range spans {
			met[first]++
			if taken++; taken == 2*images {
				break
			}
		}
		return &result.Loader{Rate: result.Rate{ImagesPerSec: 0.001}, Source: "command", ImagesRead: taken}, nil
	}
	r := mustRun(t, benchtest.Open(t, testkit.Files(t, testkit.Levels(images))), config)
	if len(met) != images || r.Verdict.PredictedImagesPerSec != 0.001 || r.Storage.Warm == nil {
		t.Errorf("units %v, verdict %+v", met, r.Verdict)
	}
}
