package demand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/iobound/iobound/bench/internal/job/pytorch"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/gpu"
	"github.com/iobound/iobound/internal/rates"
)

// startLimit is generous: PyTorch can take minutes to import from a network file system, and more to compile.
var startLimit = 10 * time.Minute

// Probe trains a network on synthetic batches, in one process per GPU. It works between Resume and Pause,
// and uses no CPU or GPU time otherwise. It is for one goroutine. A call that fails stops the processes.
type Probe struct {
	request Request
	group   *pytorch.Group
	// facts are the demand without its rates.
	facts result.Demand
	// busy says in words which of the chosen GPUs another process is using.
	busy   string
	trials pytorch.Trials
}

// ready is what a process of python/iobound/probe.py says of itself.
type ready struct {
	Software, GPU, Precision string
	Batch                    int
	Busy                     bool
}

// Launch starts the probe's Python for each chosen GPU, so that importing PyTorch overlaps with other work. It touches
// no GPU. Start takes the processes over if it probes, and reports any failure. If it gives no probe, call stop.
func (r *Request) Launch() (stop func()) {
	python, err := pytorch.FindPython(r.Python)
	if err != nil {
		return func() {}
	}
	r.launched = pytorch.NewGroup(python, "probe")
	_ = r.launched.Resize(len(r.Machine.Chosen(r.GPUs))) // the group remembers its failure
	return r.launched.Close
}

// startProbe warms d's network up on each GPU that it may use, and adds what it learns to d.
func (r Request) startProbe(ctx context.Context, d *result.Demand) (*Probe, error) {
	python, err := pytorch.FindPython(r.Python)
	if err != nil {
		return nil, err
	}
	ids, busy := r.usable()
	if ids == nil && busy != "" {
		return nil, &pytorch.Refusal{Kind: pytorch.Busy, Message: busy}
	}
	d.GPUs = max(1, len(r.Machine.Chosen(r.GPUs)))
	p := &Probe{request: r, busy: busy}
	err = p.start(ctx, python, d, ids)
	var refusal *pytorch.Refusal
	if errors.As(err, &refusal) && refusal.Kind == pytorch.Several {
		// PyTorch sees GPUs that the driver's library did not show.
		d.GPUs = refusal.GPUs
		err = p.start(ctx, python, d, gpu.Machine{Visible: refusal.GPUs}.Chosen(gpu.Choice{}))
	}
	if err != nil {
		return nil, err
	}
	*d = *p.copyOfFacts()
	return p, nil
}

// start runs one process on each GPU of ids or, if that is nil, on PyTorch's only GPU.
func (p *Probe) start(ctx context.Context, python string, d *result.Demand, ids []int) error {
	p.facts = *d
	p.group = cmp.Or(p.request.launched, pytorch.NewGroup(python, "probe"))
	p.request.launched = nil // a second start needs processes of its own
	limit := startLimit
	if p.request.Compile {
		limit *= 3
	}
	processes, err := pytorch.Start[ready](ctx, p.group, p.request.arguments(d, ids), limit)
	if err != nil {
		return p.explain(ctx, err)
	}
	p.describe(processes, ids)
	return nil
}

func (r Request) arguments(d *result.Demand, ids []int) []pytorch.Arguments {
	all := make([]pytorch.Arguments, max(1, len(ids)))
	for i := range all {
		all[i] = pytorch.Arguments{
			"device": cmp.Or(r.device, "cuda"), "gpu": nil, "gpus": d.GPUs, "allow_busy": r.AllowBusy, "busy_bytes": gpu.BusyBytes,
			"network": d.Network, "size": d.ImageSize, "precision": r.Precision, "compile": r.Compile,
			"total_batch": r.TotalBatch, "default_batch": DefaultBatch, "seen_bytes": 0,
		}
		if ids != nil {
			all[i]["gpu"] = ids[i]
			all[i]["seen_bytes"] = r.seenBytes(ids[i])
		}
	}
	return all
}

// seenBytes is the memory that was in use on a GPU when the machine was listed, such as a desktop's, or zero.
func (r Request) seenBytes(id int) int64 {
	if id >= r.Machine.Visible || r.Machine.Devices[id].UsedBytes == nil {
		return 0
	}
	return *r.Machine.Devices[id].UsedBytes
}

func (p *Probe) describe(processes []ready, ids []int) {
	d, first := &p.facts, processes[0]
	d.Source = "probe"
	d.Compiled = p.request.Compile
	d.Software = first.Software
	d.GPU = first.GPU
	d.Precision = first.Precision
	d.BatchPerGPU = first.Batch
	d.LowerBound = p.request.AllowBusy && p.busy != ""
	for i, process := range processes {
		device := result.DeviceDemand{GPU: process.GPU}
		if ids != nil {
			device.CUDAID = ids[i]
		}
		d.Devices = append(d.Devices, device)
		d.BatchPerGPU = min(d.BatchPerGPU, process.Batch)
		d.LowerBound = d.LowerBound || process.Busy
	}
}

// Resume returns when every GPU trains at full speed.
func (p *Probe) Resume(ctx context.Context) error {
	return p.explain(ctx, p.group.Do(ctx, "resume", nil))
}

// Trial takes one more trial, on all GPUs at once. It is the whole steps nearest to length, and at least two.
func (p *Probe) Trial(ctx context.Context, length time.Duration) error {
	trial, err := p.group.Trial(ctx, length)
	if err != nil {
		return p.explain(ctx, err)
	}
	p.trials = append(p.trials, trial)
	return nil
}

// Pause returns when the GPUs are idle. Where under half of one's memory is free, PyTorch hands back its cache.
func (p *Probe) Pause(ctx context.Context) error {
	return p.explain(ctx, p.group.Do(ctx, "pause", nil))
}

// Close stops the processes. Demand still works afterwards.
func (p *Probe) Close() error {
	p.group.Close()
	return nil
}

// Demand gives a fresh value from all trials so far, and its warnings. Before the first trial it has no rates.
func (p *Probe) Demand() (*result.Demand, []string) {
	d := p.copyOfFacts()
	if len(p.trials) > 0 {
		p.addRates(d)
	}
	return d, p.warnings(d)
}

func (p *Probe) copyOfFacts() *result.Demand {
	d := p.facts
	d.Devices = slices.Clone(d.Devices)
	return &d
}

func (p *Probe) addRates(d *result.Demand) {
	for i := range d.Devices {
		d.Devices[i].Rate = p.trials.Rate(i)
	}
	d.Rate = rates.Scaled(p.trials.Total(), p.scale())
	d.Trials = slices.Clone(d.Devices[0].Trials)
	d.CPUsUsed = p.trials.CPUsUsed() * p.scale()
	if p.scale() > 1 {
		d.Basis = "derived"
	}
}

// scale takes a figure of the probed GPUs to all that were chosen.
func (p *Probe) scale() float64 { return float64(p.facts.GPUs) / float64(len(p.facts.Devices)) }

// explain adds what to do about a failure. A refusal says that itself.
func (p *Probe) explain(ctx context.Context, err error) error {
	var refusal *pytorch.Refusal
	if err == nil || ctx.Err() != nil || errors.As(err, &refusal) {
		return err
	}
	return fmt.Errorf("the GPU probe of %s at %dx%d failed in %s (%w); check --python, --network and --image-shape, or state the rate with --gpu-rate",
		p.facts.Network, p.facts.ImageSize[0], p.facts.ImageSize[1], p.group.Python(), err)
}
