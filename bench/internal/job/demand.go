package job

import (
	"context"
	"time"

	"github.com/iobound/iobound/bench/internal/gpuengine"
	"github.com/iobound/iobound/bench/internal/job/dataloader"
	"github.com/iobound/iobound/bench/internal/job/demand"
	"github.com/iobound/iobound/bench/internal/job/pytorch"
	"github.com/iobound/iobound/bench/internal/meter"
	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/internal/warnings"
	"github.com/iobound/iobound/bench/result"
)

const (
	// A trial of the probe is half as long as the pipeline's, and at least minProbeTrial.
	minProbeTrial = 250 * time.Millisecond
	sharingTrials = 3
)

// demandProbe finds the GPUs' rate: stated, from the user's job, by training a network, or from a table.
type demandProbe struct {
	*Job
	// found is nil on a rank whose GPU another rank measures.
	found *result.Demand
	probe *demand.Probe
	part  *trial.Part
}

func (d *demandProbe) Start(ctx context.Context, h meter.Harness) (*trial.Part, error) {
	if d.Group == nil || d.Group.Allocation().Prober == d.Group.Rank {
		if err := d.find(ctx); err != nil {
			return nil, err
		}
	}
	probing, err := d.Group.Any("the probe", d.probe != nil)
	if err != nil {
		return nil, err
	}
	if !probing {
		return nil, d.publish()
	}
	alone := d.meter(h)
	d.part = alone.part(max(h.Trials, 2))
	if d.probe == nil {
		d.part.Meter = idle
	}
	// Later steps need a rate to plan by.
	if err := h.Loop.Run(ctx, []*trial.Part{d.part}, trial.AtLeast(1, d.part)); err != nil {
		return nil, err
	}
	if d.Group == nil {
		d.part.AfterTrial = func() { _ = d.publish() } // only sharing among ranks can fail
	}
	return d.part, d.publish()
}

func (d *demandProbe) find(ctx context.Context) error {
	if d.usesGPUs() {
		if err := d.timeTransfer(ctx); err != nil {
			return err
		}
	}
	if d.Training.Command != "" {
		if err := d.readTraining(ctx); err != nil {
			return err
		}
	}
	d.launchStockLoader(ctx)
	d.Progress.Wait("measuring the GPU")
	shape := d.Out.Settings.Shape
	found, probe, notes, err := d.Demand.Start(ctx, shape[1], shape[2])
	d.found, d.probe = found, probe
	warnings.AddAll(d.Out, notes)
	if probe == nil {
		d.dropLaunched() // it would still be importing PyTorch during the pipeline's first trial
	}
	return err
}

// launchStockLoader lets the DataLoader's Python import PyTorch while the probe's does.
func (j *Job) launchStockLoader(ctx context.Context) {
	if !j.MayProbe() || !j.mayTimeStockLoader() || j.Demand.Machine.Visible == 0 {
		return
	}
	// If either fails, so does starting the DataLoader, which says why.
	if python, err := pytorch.FindPython(j.Demand.Python); err == nil {
		j.launched, _ = dataloader.Launch(ctx, python, len(j.Demand.Machine.Chosen(j.Demand.GPUs)))
	}
}

func (j *Job) dropLaunched() {
	if j.launched != nil {
		_ = j.launched.Close() // nothing is left to lose
		j.launched = nil
	}
}

func (d *demandProbe) meter(h meter.Harness) sessionMeter {
	trials := func() []result.Trial {
		found, _ := d.probe.Demand()
		return found.Trials
	}
	return sessionMeter{session: d.probe, name: "the GPU", progress: d.Progress, length: max(h.Duration/2, minProbeTrial), trials: trials}
}

// publish writes the demand so far: this rank's part, and the whole job's.
func (d *demandProbe) publish() (err error) {
	if d.probe != nil {
		d.found, _ = d.probe.Demand()
	}
	if d.Group == nil {
		d.Out.Demand = d.found
		return nil
	}
	d.Out.Demand, d.Whole.Demand, err = d.Group.ShareDemand(d.found)
	return err
}

func (d *demandProbe) Finish(context.Context, meter.Harness) error {
	if d.probe != nil {
		_, notes := d.probe.Demand()
		warnings.AddAll(d.Out, notes)
	}
	return d.publish()
}

// MeasureSharing lets training alone and training beside the decoder take turns. Each rank does so by itself, on its own GPUs.
func (d *demandProbe) MeasureSharing(ctx context.Context, h meter.Harness) error {
	if d.probe == nil || d.Group.Allocation().Sharers > 1 {
		return nil
	}
	d.Progress.Wait("training beside the GPU's decoder")
	sharing, err := d.timeSharing(ctx, h)
	if err != nil && ctx.Err() == nil {
		d.warn(warnings.NoSharing, err)
		// The probe's processes may have ended with that failure. Its trials so far stand.
		d.part.Meter = idle
	}
	d.Out.Sharing = sharing
	if d.Group == nil {
		_ = d.publish() // only sharing among ranks can fail
	}
	return ctx.Err()
}

func (d *demandProbe) timeSharing(ctx context.Context, h meter.Harness) (*result.Sharing, error) {
	found, _ := d.probe.Demand()
	workload, err := gpuengine.NewWorkload(ctx, h.Decode, d.Demand.Python, h.Cache.Sources(), found.ImagesPerSec/float64(found.GPUs))
	if err != nil {
		return nil, err
	}
	sharing, err := d.probe.Beside(ctx, workload)
	if err != nil {
		return nil, err
	}
	alone := d.meter(h)
	beside := alone
	beside.session, beside.name = sharing, "the GPU beside its decoder"
	beside.trials = func() []result.Trial { return sharing.Result().Training.Trials }
	// The probe's own trials go between the others.
	if err := (trial.Loop{}).Finish(ctx, beside.part(sharingTrials), alone.part(sharingTrials-1)); err != nil {
		return nil, err
	}
	return sharing.Result(), nil
}

func (d *demandProbe) Close() {
	if d.probe != nil {
		_ = d.probe.Close() // its trials are in the result
	}
	d.dropLaunched()
}
