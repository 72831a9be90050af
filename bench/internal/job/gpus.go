package job

import (
	"context"
	"fmt"

	"github.com/iobound/iobound/bench/internal/job/demand"
	"github.com/iobound/iobound/bench/internal/ranks"
	"github.com/iobound/iobound/internal/gpu"
)

// Allocate shares each node's CPUs and GPUs out among its ranks, and narrows the GPUs and the batch to this rank's.
func (j *Job) Allocate(ctx context.Context, version string) error {
	j.Demand.TotalBatch = j.OwnBatch()
	if j.Group == nil {
		return nil
	}
	j.Progress.Wait("waiting for the other ranks")
	usable, err := j.usableGPUs(ctx)
	if err != nil {
		return err
	}
	if err := j.Group.Allocate(version, usable, j.Demand.GPUs.IDs != nil); err != nil {
		return err
	}
	own := j.Group.Allocation()
	if own.GPUs != nil {
		j.Demand.GPUs.IDs = own.GPUs
	}
	if own.Sharers > 1 {
		j.warn("There are more ranks than GPUs, so some share one. Start a rank for each GPU, as training would.")
	}
	return nil
}

func (j *Job) usableGPUs(ctx context.Context) (usable []ranks.GPU, err error) {
	if j.GPUEngine == "" && (j.TestIO || !j.usesGPUs()) {
		return nil, nil
	}
	machine, err := gpu.List(ctx, gpu.Installed)
	if err != nil {
		return nil, err
	}
	for _, id := range machine.Chosen(j.Demand.GPUs) {
		one := ranks.GPU{ID: id}
		if id < machine.Visible {
			one.UUID = machine.Devices[id].UUID
		}
		usable = append(usable, one)
	}
	return usable, machine.Check(j.Demand.GPUs)
}

// CheckGPUs refuses a network or GPUs that the run needs and cannot have.
func (j *Job) CheckGPUs(ctx context.Context) (err error) {
	if err := j.checkEngineGPUs(ctx); err != nil {
		return err
	}
	d := &j.Demand
	if j.TestIO && d.GPUs.Origin != "" {
		return j.warnOfChoice(ctx)
	}
	if j.TestIO {
		return nil
	}
	if d.Network, err = demand.NetworkName(d.Network, j.Layers); err != nil {
		return err
	}
	if !j.usesGPUs() && d.GPUs.IDs == nil {
		return nil
	}
	j.Progress.Wait("looking for GPUs")
	if d.Machine, err = gpu.List(ctx, gpu.Installed); err != nil {
		return err
	}
	// A stated rate may well be another machine's.
	if err := d.Machine.Check(d.GPUs); err != nil && j.usesGPUs() {
		return err
	}
	if warning := d.Machine.Warning(d.GPUs); warning != "" {
		j.warn("%s", warning)
	}
	return nil
}

func (j *Job) warnOfChoice(ctx context.Context) error {
	machine, err := gpu.List(ctx, gpu.Installed)
	if warning := machine.Warning(j.Demand.GPUs); err == nil && warning != "" {
		j.warn("%s", warning)
	}
	return err
}

// checkEngineGPUs is for an engine that decodes on them. If there are none, the engine says what is missing.
func (j *Job) checkEngineGPUs(ctx context.Context) (err error) {
	if j.GPUEngine == "" {
		return nil
	}
	j.Progress.Wait("looking for GPUs")
	d := &j.Demand
	if d.Machine, err = gpu.Settled(ctx, gpu.Installed, d.GPUs); err != nil {
		return err
	}
	if err := d.Machine.Check(d.GPUs); err != nil {
		return err
	}
	switch _, busy := d.Machine.Idle(d.Machine.Chosen(d.GPUs)); {
	case busy == nil:
	case d.AllowBusy:
		j.warn("%s, which may have slowed the decoding on it.", busy[0])
	default:
		return fmt.Errorf("engine %s needs idle GPUs, and %s; name others with --gpus, or share it with --allow-busy", j.GPUEngine, busy[0])
	}
	return nil
}

// DecodingGPUs are those that the run may decode on: for its engine or, if they are all idle, to try that as a fix.
func (j *Job) DecodingGPUs() []int {
	machine := j.Demand.Machine
	ids := machine.Chosen(j.Demand.GPUs)
	if _, busy := machine.Idle(ids); j.GPUEngine == "" && (busy != nil || machine.Visible == 0 || !j.usesGPUs()) {
		return nil
	}
	return ids
}

// timeTransfer measures the copy to the GPUs, if they are idle or may be shared.
func (j *Job) timeTransfer(ctx context.Context) (err error) {
	d := &j.Demand
	if d.Machine.Visible == 0 {
		return nil
	}
	// Opening the data may have taken long enough for a job to start.
	if d.Machine, err = gpu.Settled(ctx, gpu.Installed, d.GPUs); err != nil {
		return err
	}
	ids := d.Machine.Chosen(d.GPUs)
	if _, busy := d.Machine.Idle(ids); ids == nil || busy != nil && !d.AllowBusy {
		return nil
	}
	batch := demand.DefaultBatch
	if d.TotalBatch > 0 {
		batch = (d.TotalBatch + len(ids) - 1) / len(ids)
	}
	shape := j.Out.Settings.Shape
	imageBytes := shape[0] * shape[1] * shape[2]
	if j.Out.Settings.Pixels == "float32" {
		imageBytes *= 4
	}
	j.Progress.Wait("measuring the copy to the GPU")
	j.Out.Transfer, err = gpu.MeasureTransfer(ctx, gpu.Installed, ids, imageBytes, batch)
	if err != nil && ctx.Err() == nil {
		j.warn("The copy to the GPU could not be measured, and is left out of the verdict: %v.", err)
	}
	return ctx.Err()
}
