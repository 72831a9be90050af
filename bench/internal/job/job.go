// Package job gathers the evidence that lies outside iobound's pipeline: the GPUs and their
// demand, a loader, and the user's logs and commands. Each source writes into the run's one result.
package job

import (
	"context"

	"github.com/iobound/iobound/bench/internal/job/dataloader"
	"github.com/iobound/iobound/bench/internal/meter"
	"github.com/iobound/iobound/bench/internal/ranks"
	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/internal/warnings"
	"github.com/iobound/iobound/bench/result"
)

// Probe is an outside source of evidence. It must be closed.
type Probe interface {
	// Start records what is known at once. If there is more to time, it returns a part for the run's trial loop.
	Start(ctx context.Context, h meter.Harness) (*trial.Part, error)
	// Finish comes after the part's last planned trial.
	Finish(ctx context.Context, h meter.Harness) error
	Close()
}

// DemandProbe is the source of the GPUs' rate.
type DemandProbe interface {
	Probe
	// StartSharing is Start for training while the same GPUs decode the cache's sample. A failure is only a warning.
	StartSharing(ctx context.Context, h meter.Harness) (*trial.Part, error)
}

// Job is what the sources of one run share.
type Job struct {
	Settings
	// Out is this process's result. Whole gets what holds for all ranks together, and is Out in a run on its own.
	Out, Whole *result.Result
	Group      *ranks.Group
	Progress   trial.Reporter

	// launched is the stock DataLoader's Python, if it was started early.
	launched *dataloader.Launched
}

func (j *Job) warn(format string, args ...any) { warnings.Add(j.Out, format, args...) }

// OwnBatch is this process's part of a typed batch, or zero.
func (j *Job) OwnBatch() int {
	if j.Group == nil {
		return j.BatchSize
	}
	return (j.BatchSize + j.Group.Size - 1) / j.Group.Size
}

// ReadLogs comes before any data is read, so that a wrong log fails quickly.
func (j *Job) ReadLogs(ctx context.Context) (err error) {
	if j.Training.Log != "" && !j.TestIO {
		if err := j.readTraining(ctx); err != nil {
			return err
		}
	}
	if j.Loader.Log != "" {
		j.Whole.Loader, err = j.readLoaderLog(ctx)
	}
	return err
}

// DemandProbe is nil in a run without a verdict.
func (j *Job) DemandProbe() DemandProbe {
	if j.TestIO {
		return nil
	}
	return &demandProbe{Job: j}
}

// LoaderProbe is nil unless a loader may be timed.
func (j *Job) LoaderProbe() Probe {
	switch {
	case j.Loader.Command != "":
		return &commandLoader{Job: j}
	case j.mayTimeStockLoader():
		return &stockLoader{Job: j}
	}
	return nil
}
