package experiment

import (
	"context"
	"time"

	"github.com/iobound/iobound/bench/internal/gpuengine"
	"github.com/iobound/iobound/bench/internal/meter"
	"github.com/iobound/iobound/bench/internal/warnings"
	"github.com/iobound/iobound/bench/result"
)

// minGPUTrial spans a few of the chunks in which a GPU delivers.
const minGPUTrial = 40 * time.Millisecond

// ampleDecoding is the multiple of demand from which engine nvjpeg keeps up even beside training, which leaves it a third of its rate.
const ampleDecoding = 4

// tryGPUDecoding compares the GPU engines with the CPUs. Its failure costs only its own advice.
func (s OnSample) tryGPUDecoding(ctx context.Context, original meter.Harness) {
	if !s.mayDecodeOnGPUs() {
		return
	}
	for _, name := range []string{gpuengine.NVJPEG, gpuengine.Hybrid} {
		h := original
		h.GPU.Engine = name
		onGPU := &change{Experiment: result.Experiment{Name: "gpu_decode", Engine: name}, decoding: s.decoding(h, "engine "+name)}
		err := s.measure(ctx, original, []*change{onGPU})
		if err != nil && ctx.Err() == nil {
			warnings.Add(s.Out, "Decoding on the GPU could not be tried: %v.", err)
		}
		if err != nil || onGPU.After.ImagesPerSec >= ampleDecoding*s.Out.Demand.ImagesPerSec {
			return
		}
	}
}

func (s OnSample) mayDecodeOnGPUs() bool {
	out, profile := s.Out, s.Out.Dataset.Profile
	switch {
	case len(s.Harness.GPU.IDs) == 0, out.Pipeline.Decoded != nil, s.Verdict.Bound == "storage":
		return false
	case out.Host.CPUShare > 0:
		return false // one rank's rate says nothing of a whole cluster's
	case out.Demand.Source == "reference":
		return false // it says nothing of these GPUs, and may stand in for them because they are busy
	}
	return plan(s.Harness, decodingDivisor).Length >= minGPUTrial && 2*profile.Codecs["JPEG"] >= profile.Sampled
}
