package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/iobound/iobound/bench/internal/gpuengine"
	"github.com/iobound/iobound/bench/internal/job"
	"github.com/iobound/iobound/bench/internal/job/demand"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/dcn"
	"github.com/iobound/iobound/internal/gpu"
	"github.com/iobound/iobound/internal/ratelog"
)

const defaultCommandTimeout = 5 * time.Minute

var errNoHeadroom = errors.New("--min-headroom needs demand, which --test-io does not measure; leave one out")

// forJob are the settings of the outside sources, but for those that need parsing.
func (s Settings) forJob() job.Settings {
	g := s.GPU
	j := job.Settings{
		Demand: demand.Request{Rate: g.Rate, Network: g.Network, Python: s.Python, AllowBusy: g.AllowBusy, Precision: g.Precision, Compile: g.Compile},
		Layers: g.Layers, TestIO: s.TestIO, BatchSize: s.BatchSize, Synthetic: g.Synthetic, Stock: s.Loader.Stock, LoaderWorkers: s.Loader.Workers,

		Training:  job.Source{Flag: "gpu", Log: g.Log, Command: g.Command},
		Loader:    job.Source{Flag: "loader", Log: s.Loader.Log, Command: s.Loader.Command},
		OldLoader: job.Source{Flag: "baseline", Command: s.Guard.BaselineCommand},
		Limit:     cmp.Or(s.CommandTimeout, defaultCommandTimeout),
		TrialTime: cmp.Or(s.Duration, fixedDuration), Trials: cmp.Or(s.Trials, fixedTrials),
		Guarded: s.Guard.addsTrials() && !s.Ranks.meet(),
	}
	if gpuengine.IsEngine(s.Engine) {
		j.GPUEngine = s.Engine
	}
	if b := s.Guard.Baseline; b != nil && b.Loader != nil {
		j.BaselineSpan = time.Duration(min(b.Loader.LaunchSeconds, j.Limit.Seconds()) * float64(time.Second))
	}
	return j
}

// parseSettings makes the job, and refuses settings that contradict each other.
func (r *run) parseSettings(context.Context) (err error) {
	s := r.settings
	r.job = &job.Job{Settings: s.forJob(), Out: r.out, Whole: r.out, Group: r.group, Progress: r.harness.Progress}
	if r.group != nil {
		r.job.Whole = &result.Result{}
	}
	if r.job.Demand.GPUs, err = gpu.ParseChoice(s.GPU.IDs); err != nil {
		return fmt.Errorf("--gpus %s: %w", s.GPU.IDs, err)
	}
	if s.RatePattern != "" {
		if r.job.Pattern, err = ratelog.CompilePattern(s.RatePattern); err != nil {
			return fmt.Errorf("--rate-regex %s: %w", s.RatePattern, err)
		}
	}
	if !(s.GPU.Rate >= 0 && s.GPU.Rate < 1e18) {
		return fmt.Errorf("--gpu-rate %v is no rate; give images/sec as a number above 0", s.GPU.Rate)
	}
	if s.Guard.Limits.MinHeadroom > 0 && s.TestIO {
		return errNoHeadroom
	}
	return cmp.Or(s.checkRanks(), r.job.Check())
}

// applyExperiment takes the GPUs and the batch size from a Deformable-ConvNets YAML, unless they were given.
func (r *run) applyExperiment(context.Context) error {
	e, err := dcn.Find(r.settings.Paths, r.settings.Data.MaxNesting)
	if e == nil || err != nil {
		return err
	}
	gpus := &r.job.Demand.GPUs
	if gpus.IDs == nil {
		if *gpus, err = gpu.ChoiceInFile(r.settings.Paths[0], e.GPUs); err != nil {
			return err
		}
	}
	r.job.BatchSize = cmp.Or(r.job.BatchSize, e.BatchPerGPU*max(1, len(gpus.IDs)))
	return nil
}

// prepareJob finds the GPUs, reads the logs, and chooses the probes.
func (r *run) prepareJob(ctx context.Context) error {
	if err := r.job.Allocate(ctx, r.settings.Version); err != nil {
		return err
	}
	if err := do(ctx, r.job.CheckGPUs, r.job.ReadLogs); err != nil {
		return err
	}
	r.settings.BatchSize = r.job.OwnBatch()
	r.harness.GPU.IDs = r.job.DecodingGPUs()
	r.demand = r.job.DemandProbe()
	r.loader = r.job.LoaderProbe()
	r.unseenLoader = r.group != nil && (r.job.Loader.Log != "" || r.job.Training.Log != "")
	if r.job.Guarded {
		r.extend = r.extendForGuard
	}
	return nil
}
