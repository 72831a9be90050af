package result

import (
	"fmt"
	"strings"
	"testing"
)

// gpuEngine delivers a rate, of which the CPUs decode a part, on a tenth of the CPU time.
func gpuEngine(name string, rate float64, onCPU int) change {
	return func(r *Result) {
		p := &r.Pipeline
		p.Engine, p.Rate, p.CPUMillisPerImage, p.Decoded = name, around(rate), 0.2, &Decoded{GPU: int(rate) - onCPU, CPU: onCPU}
	}
}

func shares(decoding, training float64) change {
	return func(r *Result) {
		r.Sharing = &Sharing{Decoding: around(decoding), Training: around(training), CostShare: 1 - training/r.Demand.ImagesPerSec}
	}
}

func triedOnGPU(name string, rate float64, onCPU int) change {
	return func(r *Result) {
		r.Experiments = append(r.Experiments, Experiment{
			Name: "gpu_decode", Engine: name, Before: new(around(4000)), After: new(around(rate)), Decoded: &Decoded{GPU: int(rate) - onCPU, CPU: onCPU},
		})
	}
}

func TestDecodingOnTheGPUInVerdictsAndFixes(t *testing.T) {
	nvjpeg, tried, triedHybrid := gpuEngine("nvjpeg", 18000, 0), triedOnGPU("nvjpeg", 18000, 0), triedOnGPU("hybrid", 21000, 3000)
	resized := func(r *Result) {
		r.Experiments = []Experiment{{Name: "resize", Before: new(around(1)), After: new(around(2))}}
	}
	storage := func(rate, starved float64) change {
		return func(r *Result) { *r.Storage.AsFound, r.Pipeline.StarvedShare = around(rate), starved }
	}
	for name, c := range map[string]struct {
		demand  float64
		changes []change
		want    string
	}{
		"its batches need no copy":         {10000, []change{nvjpeg, copies(2000)}, "gpu 10000, assumed"},
		"sharing slows the step":           {10000, []change{nvjpeg, shares(9900, 9000)}, "gpu 9000"},
		"training holds the decoder back":  {10000, []change{nvjpeg, shares(6000, 9500), resized}, "decode 6000"},
		"and the CPUs make up for it":      {10000, []change{gpuEngine("hybrid", 24000, 6000), shares(6000, 9500)}, "gpu 9500"},
		"more CPUs are no fix for it":      {30000, []change{nvjpeg, func(r *Result) { r.Host.MachineCPUs = 64 }}, "decode 18000, assumed"},
		"its workers wait between chunks":  {30000, []change{nvjpeg, storage(25000, 0.7)}, "decode 18000, assumed"},
		"storage holds it back":            {30000, []change{nvjpeg, storage(18500, 0.5)}, "storage 18000, assumed, pack untested 0"},
		"a loader still needs the copy":    {10000, []change{nvjpeg, ownLoader(5000), copies(2000)}, "transfer 1667, gpu_decode nvjpeg untested 0, uint8 untested 0"},
		"a stock loader does not use it":   {10000, []change{gpuEngine("nvjpeg", 2000, 0), stockLoader(2000, 1)}, "loader 2000, assumed"},
		"as a fix, at its cost":            {10000, []change{tried, triedHybrid, shares(9900, 9000)}, "decode 4000, gpu_decode nvjpeg measured 9000"},
		"as a fix, without the probe":      {10000, []change{tried, triedHybrid}, "decode 4000, gpu_decode nvjpeg derived 10000"},
		"hybrid where the decoder is slow": {10000, []change{tried, triedHybrid, shares(5000, 9500)}, "decode 4000, gpu_decode hybrid derived 8000"},
		"as a fix, up to the storage":      {10000, []change{tried, storage(7000, 0)}, "decode 4000, gpu_decode nvjpeg derived 7000"},
		"no fix if it costs all it gains":  {5000, []change{tried, shares(5000, 4100)}, "decode 4000"},
		"no fix within the noise":          {10000, []change{triedOnGPU("nvjpeg", 4400, 0)}, "decode 4000"},
		"after a cheaper fix that is equal": {3000, []change{tried, ownLoader(1000), shares(3000, 2990)},
			"loader 1000, loader untested 0, gpu_decode nvjpeg untested 0"},
	} {
		r := busyMachine(c.demand)
		r.Settings.Pixels = "float32"
		for _, change := range c.changes {
			change(r)
		}
		v := Judge(r)
		got := fmt.Sprintf("%s %.0f", v.Bound, v.PredictedImagesPerSec)
		if len(v.Assumed) > 0 {
			got += ", assumed"
		}
		for _, f := range v.Fixes {
			if _, flag, found := strings.Cut(f.Setting, "--engine"); found {
				f.Name += strings.Split(flag, ")")[0]
			}
			got += fmt.Sprintf(", %s %s %.0f", f.Name, f.Basis, f.PredictedImagesPerSec)
		}
		if got != c.want || r.onGPU() && (v.CoresNeeded != 0 || v.GPUsFed != 0) {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}
