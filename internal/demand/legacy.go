package demand

import (
	"context"
	"time"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/gpudecode"
	"github.com/iobound/iobound/internal/pytorch"
)

// Find returns the demand for images of a size, and any warnings about it.
func (r Request) Find(ctx context.Context, height, width int) (*result.Demand, []string, error) {
	d, probe, warnings, err := r.Start(ctx, height, width)
	if probe == nil {
		return d, warnings, err
	}
	defer probe.Close()
	if err := backToBack(ctx, probe.Resume, probe.Trial, 6); err != nil {
		return nil, nil, err
	}
	d, warnings = probe.Demand()
	return d, warnings, nil
}

// Share repeats the probe that gave d, with each GPU also decoding a workload.
func (r Request) Share(ctx context.Context, d *result.Demand, workload *gpudecode.Workload) (*result.Sharing, error) {
	python, err := pytorch.FindPython(r.Python)
	if err != nil {
		return nil, err
	}
	r.TotalBatch = d.BatchPerGPU * d.GPUs // a smaller batch would be another workload
	var ids []int
	var alone pytorch.Trial
	for _, device := range d.Devices {
		ids = append(ids, device.CUDAID)
		alone.Each = append(alone.Each, result.Trial{Images: 1, Seconds: 1 / device.ImagesPerSec})
	}
	probe := &Probe{request: r, trials: pytorch.Trials{alone}}
	if err := probe.start(ctx, python, &result.Demand{Network: d.Network, ImageSize: d.ImageSize, GPUs: d.GPUs}, ids); err != nil {
		return nil, err
	}
	defer probe.Close()
	sharing, err := probe.Beside(ctx, workload)
	if err != nil {
		return nil, err
	}
	if err := backToBack(ctx, sharing.Resume, sharing.Trial, 4); err != nil {
		return nil, err
	}
	return sharing.Result(), nil
}

func backToBack(ctx context.Context, resume func(context.Context) error, trial func(context.Context, time.Duration) error, trials int) error {
	err := resume(ctx)
	for i := 0; i < trials && err == nil; i++ {
		err = trial(ctx, time.Second)
	}
	return err
}
