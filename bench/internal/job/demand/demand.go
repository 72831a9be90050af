// Package demand finds how many images a second the GPUs would consume if data were free: from
// the user's word, a probe in their PyTorch, their job's own log, or a table of reference rates.
package demand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/iobound/iobound/bench/internal/job/pytorch"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/gpu"
)

const (
	defaultNetwork = "resnet50"
	// DefaultBatch is the probe's batch on each GPU.
	DefaultBatch = 256
)

// Request says whose demand is wanted. Zero values take the defaults.
type Request struct {
	// Rate, if set, is the answer.
	Rate float64
	// Logged is what the user's job showed. It is the answer unless Network is set and can be probed.
	Logged *result.Demand

	Network string
	Python  string
	Machine gpu.Machine
	GPUs    gpu.Choice
	// AllowBusy lets the probe share a GPU with another process.
	AllowBusy bool
	// TotalBatch is over all GPUs.
	TotalBatch int
	// Precision is float32, or float16 or bfloat16 for mixed precision.
	Precision string
	Compile   bool

	// device is "cpu" in tests.
	device string
	// launched are the probe's processes, if they were started early.
	launched *pytorch.Group
}

// Start finds the demand for images of a size.
//
// Stated, logged and reference demand are complete at once, and probe is nil. Otherwise the probe has warmed up
// and is paused, and d has all but the rates. These and the warnings then come from Probe.Demand.
func (r Request) Start(ctx context.Context, height, width int) (d *result.Demand, probe *Probe, warnings []string, err error) {
	switch {
	case r.Rate > 0:
		return &result.Demand{Rate: result.Rate{ImagesPerSec: r.Rate, Basis: "stated"}, Source: "stated"}, nil, nil, nil
	case r.Logged != nil && (r.Network == "" || r.Logged.Synthetic):
		return r.Logged, nil, nil, nil
	}
	d = &result.Demand{Network: cmp.Or(r.Network, defaultNetwork), NetworkDefaulted: r.Network == "", ImageSize: [2]int{height, width}}
	probe, err = r.startProbe(ctx, d)
	var why *pytorch.Refusal
	switch {
	case err == nil:
		return d, probe, nil, nil
	case !errors.As(err, &why) || why.Kind != pytorch.Unavailable && why.Kind != pytorch.Busy:
		return nil, nil, nil, err
	case r.Logged != nil:
		warning := fmt.Sprintf("%s was not probed, so demand comes from the job alone: %s. %s", d.Network, why, r.cure(why))
		return r.Logged, nil, []string{warning}, nil
	}
	warnings, err = r.fromReference(d, why)
	return d, nil, warnings, err
}

// cure says how to get a figure for the user's own GPU, where the probe could not run.
func (r Request) cure(why *pytorch.Refusal) string {
	switch {
	case why.Kind != pytorch.Busy:
		return "Run on the GPU machine with --python set to your training Python, or give --gpu-rate."
	case r.Logged != nil:
		return "Probe when a GPU is idle, or while the job runs with --allow-busy."
	}
	return "Give the running job's log with --gpu-log, or probe while it runs with --allow-busy."
}

// usable parts the chosen GPUs into those to probe and, in words, those that another process is using.
func (r Request) usable() (ids []int, busy string) {
	chosen := r.Machine.Chosen(r.GPUs)
	idle, inUse := r.Machine.Idle(chosen)
	if r.AllowBusy {
		idle = chosen
	}
	return idle, strings.Join(inUse, ", and ")
}
