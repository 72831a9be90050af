package job

import (
	"cmp"
	"context"
	"time"

	"github.com/iobound/iobound/bench/internal/gpuengine"
	"github.com/iobound/iobound/bench/internal/job/demand"
	"github.com/iobound/iobound/bench/internal/meter"
	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/internal/warnings"
	"github.com/iobound/iobound/bench/result"
)

// minSharingTrial spans many of the chunks in which a GPU decodes.
const minSharingTrial = 500 * time.Millisecond

// sharingLength is a whole trial's where the decoder's rate decides the verdict.
func sharingLength(h meter.Harness) time.Duration {
	if h.GPU.Engine == "" {
		return max(h.Duration/2, minSharingTrial)
	}
	return max(h.Duration, minSharingTrial)
}

func (d *demandProbe) StartSharing(ctx context.Context, h meter.Harness) (*trial.Part, error) {
	var part *trial.Part
	if d.probe != nil && d.Group.Allocation().Sharers == 1 {
		part = d.sharingPart(ctx, h)
	}
	sharing, err := h.Loop.Group.Any("sharing the GPU", part != nil)
	if sharing && part == nil {
		part = &trial.Part{Meter: idle, Length: sharingLength(h), Planned: d.part.Planned}
	}
	return part, cmp.Or(err, ctx.Err())
}

// sharingPart is nil if the decoder cannot be loaded. After any failure the probe's trials so far stand.
func (d *demandProbe) sharingPart(ctx context.Context, h meter.Harness) *trial.Part {
	d.Progress.Wait("training beside the GPU's decoder")
	failed := func(err error) {
		d.Out.Sharing = nil
		d.part.Meter = idle // its processes may have ended
		if ctx.Err() == nil {
			d.warn(warnings.NoSharing, err)
		}
	}
	sharing, err := d.loadDecoder(ctx, h)
	if err != nil {
		failed(err)
		return nil
	}
	trials := func() []result.Trial { return sharing.Result().Training.Trials }
	part := sessionMeter{session: sharing, name: "the GPU beside its decoder", progress: d.Progress, length: sharingLength(h), trials: trials}.part(d.part.Planned)
	guarded := &optional{meter: part.Meter, onFailure: failed}
	part.Meter = guarded
	part.AfterTrial = func() {
		if guarded.err == nil {
			d.Out.Sharing = sharing.Result()
		}
	}
	return part
}

func (d *demandProbe) loadDecoder(ctx context.Context, h meter.Harness) (*demand.Sharing, error) {
	found, _ := d.probe.Demand()
	workload, err := gpuengine.NewWorkload(ctx, h.Decode, d.Demand.Python, h.Cache.Sources(), found.ImagesPerSec/float64(found.GPUs))
	if err != nil {
		return nil, err
	}
	return d.probe.Beside(ctx, workload)
}
