package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/dataset"
	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/internal/gpudecode"
)

// minGPUTrial spans a few of the chunks in which a GPU delivers.
const minGPUTrial = 50 * time.Millisecond

// tryGPUDecoding is an experiment on the sample, with each GPU engine. Its failure costs only its own advice.
func (r *runner) tryGPUDecoding(ctx context.Context, sample *runner, before *result.Rate, out *result.Result) {
	// A reference figure says nothing of these GPUs, and may stand in for them because they are busy.
	profile := out.Dataset.Profile
	// One rank's rate says nothing of a whole cluster's.
	if len(r.config.GPUs) == 0 || out.Host.CPUShare > 0 || out.Pipeline.Decoded != nil || out.Demand.Source == "reference" || r.shortTrial() < minGPUTrial ||
		2*profile.Codecs["JPEG"] < profile.Sampled || result.Judge(out).Bound == "storage" {
		return
	}
	var tried []result.Experiment
	trial := r.on(sample.data)
	for _, trial.config.gpuEngine = range []string{gpudecode.NVJPEG, gpudecode.Hybrid} {
		point, err := trial.decodePoint(ctx, "engine "+trial.config.gpuEngine, before.ImagesPerSec)
		if err != nil {
			r.notes = append(r.notes, fmt.Sprintf("Decoding on the GPU could not be tried: %v.", err))
			return
		}
		tried = append(tried, result.Experiment{Name: "gpu_decode", Before: before, After: &point.Rate, Engine: trial.config.gpuEngine, Decoded: point.Decoded})
	}
	out.Experiments, out.Sharing = append(out.Experiments, tried...), r.share(ctx, out.Demand)
}

// measureSharing is for a run whose own engine decodes on the GPUs.
func (r *runner) measureSharing(ctx context.Context, out *result.Result) error {
	if r.config.gpuEngine == "" {
		return nil
	}
	if out.Pipeline.Decoded.GPU > 0 {
		out.Sharing = r.share(ctx, out.Demand)
	}
	return ctx.Err()
}

// share has the sample decoded beside the probe, if demand came from that.
func (r *runner) share(ctx context.Context, demand *result.Demand) *result.Sharing {
	if r.config.Share == nil || demand == nil || demand.Source != "probe" {
		return nil
	}
	var sample []decode.Source
	for i := range r.samples {
		sample = append(sample, dataset.Source(&r.samples[i]))
	}
	sharing, err := r.config.Share(ctx, demand, r.config.Decode, sample)
	if err != nil {
		r.notes = append(r.notes, fmt.Sprintf("What decoding on the GPU costs training could not be measured: %v.", err))
	}
	return sharing
}
