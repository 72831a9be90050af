package job

import (
	"context"
	"time"

	"github.com/iobound/iobound/bench/internal/job/dataloader"
	"github.com/iobound/iobound/bench/internal/job/demand"
	"github.com/iobound/iobound/bench/internal/meter"
	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/internal/warnings"
	"github.com/iobound/iobound/bench/result"
)

const (
	// A trial of the probe is half as long as the pipeline's, and at least minProbeTrial.
	minProbeTrial = 250 * time.Millisecond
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
	stopLaunched := d.launchPython(ctx)
	defer func() {
		if d.probe == nil {
			stopLaunched() // they would still be importing PyTorch during the pipeline's first trial
		}
	}()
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
	d.Progress.Wait("measuring the GPU")
	shape := d.Out.Settings.Shape
	found, probe, notes, err := d.Demand.Start(ctx, shape[1], shape[2])
	d.found, d.probe = found, probe
	warnings.AddAll(d.Out, notes)
	return err
}

// launchPython lets the probe and the stock DataLoader import PyTorch side by side, while the copy to the GPUs is timed.
func (j *Job) launchPython(ctx context.Context) (stop func()) {
	if !j.MayProbe() || j.Demand.Machine.Visible == 0 || j.Training.Command != "" {
		return func() {}
	}
	stopProbe := j.Demand.Launch()
	if j.mayTimeStockLoader() {
		// If this fails, so does starting the DataLoader, which says why.
		j.launched, _ = dataloader.Launch(ctx, j.Demand.Python, len(j.Demand.Machine.Chosen(j.Demand.GPUs)))
	}
	return func() {
		stopProbe()
		j.dropLaunched()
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

func (d *demandProbe) Close() {
	if d.probe != nil {
		_ = d.probe.Close() // its trials are in the result
	}
	d.dropLaunched()
}
