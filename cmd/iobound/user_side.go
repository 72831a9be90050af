package main

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/iobound/iobound/bench"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/dataloader"
	"github.com/iobound/iobound/internal/demand"
	"github.com/iobound/iobound/internal/gpu"
	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/internal/pytorch"
	"github.com/iobound/iobound/internal/ranks"
	"github.com/iobound/iobound/loader"
)

// driver is replaced in tests.
var driver = gpu.System()

// userSide is the half of a run that is not iobound's pipeline: the GPUs, the user's job and a loader.
type userSide struct {
	flags    *runFlags
	progress *progress
	demand   demand.Request
	// group is nil in a run on its own. wholeDemand is that of all its ranks.
	group       *ranks.Group
	wholeDemand *result.Demand

	loader   *result.Loader
	transfer *result.Transfer
	achieved *result.Achieved
	watch    *result.Watch
	warnings []string
}

func (u *userSide) warn(format string, args ...any) {
	u.warnings = append(u.warnings, fmt.Sprintf(format, args...))
}

// prepareUserSide does all that can fail quickly, before any data is read.
func prepareUserSide(ctx context.Context, f *runFlags, progress *progress) (*userSide, error) {
	u := &userSide{flags: f, progress: progress, demand: f.demand, group: ranks.From(ctx)}
	u.demand.TotalBatch = f.config.BatchSize
	err := f.checkSources()
	if err == nil && f.job.asksForStockLoader() {
		if _, err = pytorch.FindPython(f.demand.Python); err != nil {
			err = stockLoaderError(err)
		}
	}
	if err == nil {
		err = u.takeSeat(ctx)
	}
	if err == nil {
		err = u.prepareEngine(ctx)
	}
	if err == nil && !f.testIO {
		err = u.prepareDemand(ctx)
	} else if err == nil && f.demand.GPUs.Origin != "" {
		var problem string
		if problem, err = gpuProblem(ctx, f.demand.GPUs); problem != "" {
			u.warn("%s", problem)
		}
	}
	if err == nil && f.job.loader.log != "" {
		u.loader, err = u.readLoader(ctx, f.job.loader, f.job.workers)
	}
	return u, err
}

func (u *userSide) prepareDemand(ctx context.Context) (err error) {
	f := u.flags
	if u.demand.Network, err = demand.NetworkName(u.demand.Network, f.layers); err != nil {
		return err
	}
	if u.usesGPUs() || u.demand.GPUs.IDs != nil {
		u.progress.wait("looking for GPUs")
		if u.demand.Machine, err = gpu.List(ctx, driver); err != nil {
			return err
		}
		// A stated rate may well be another machine's.
		if err := u.demand.Machine.Check(u.demand.GPUs); err != nil && u.usesGPUs() {
			return err
		} else if err := checkChoice(u.demand.Machine, u.demand.GPUs); err != nil {
			u.warn("%v.", err)
		}
	}
	if f.job.training.log != "" {
		return u.readTraining(ctx)
	}
	return nil
}

func (u *userSide) usesGPUs() bool { return u.demand.Rate == 0 || u.flags.job.training.given() }

// join hooks the measurements into a run.
func (u *userSide) join(config *bench.Config, data *loader.Dataset) {
	j := &u.flags.job
	config.LoaderWorkers, config.AlwaysExperiment = j.workers, j.loader.given() || j.training.given()
	u.lendGPUs(config)
	pixelBytes := config.Decode.Recipe.Channels
	if config.Decode.Pixels != "uint8" {
		pixelBytes *= 4
	}
	if !u.flags.testIO {
		config.Demand = func(ctx context.Context, height, width int) (*result.Demand, []string, error) {
			defer u.progress.wait("warming up")
			return u.findDemand(ctx, pixelBytes*height*width, height, width)
		}
	}
	if j.asksForStockLoader() || j.stock == "" && !j.loader.given() && u.flags.mayProbe() {
		config.Loader = func(ctx context.Context, r *result.Result, spans iter.Seq2[int, int]) (*result.Loader, error) {
			return u.timeStockLoader(ctx, r, data, spans)
		}
	}
}

func (u *userSide) beforeProbe(ctx context.Context, imageBytes int) (err error) {
	if !u.usesGPUs() {
		return nil
	}
	// Opening the data may have taken long enough for a job to start.
	if u.demand.Machine.Visible > 0 {
		if u.demand.Machine, err = gpu.Settled(ctx, driver, u.demand.GPUs); err != nil {
			return err
		}
		u.timeTransfer(ctx, imageBytes)
	}
	if u.flags.job.training.command != "" {
		return u.readTraining(ctx)
	}
	return ctx.Err()
}

func (u *userSide) timeTransfer(ctx context.Context, imageBytes int) {
	machine := u.demand.Machine
	ids := machine.Chosen(u.demand.GPUs)
	if _, busy := machine.Idle(ids); ids == nil || busy != nil && !u.demand.AllowBusy {
		return
	}
	batch := demand.DefaultBatch
	if total := u.demand.TotalBatch; total > 0 {
		batch = (total + len(ids) - 1) / len(ids)
	}
	u.progress.wait("measuring the copy to the GPU")
	var err error
	if u.transfer, err = gpu.MeasureTransfer(ctx, driver, ids, imageBytes, batch); err != nil {
		u.warn("The copy to the GPU could not be measured, and is left out of the verdict: %v.", err)
	}
}

// timeStockLoader gives an error only if the DataLoader was asked for.
func (u *userSide) timeStockLoader(ctx context.Context, r *result.Result, data *loader.Dataset, spans iter.Seq2[int, int]) (*result.Loader, error) {
	f := u.flags
	if skip, err := u.group.Any("the DataLoader", !f.job.asksForStockLoader() && r.Demand.Source != "probe"); skip || err != nil {
		return nil, err
	}
	u.progress.wait("measuring a stock DataLoader")
	request := dataloader.Request{Python: f.demand.Python, Workers: f.job.workers, TypedBatch: f.config.BatchSize > 0}
	l, err := request.Measure(ctx, r, data, spans)
	// If a meeting fails, the context ends.
	if failed, _ := u.group.Any("the DataLoader's end", err != nil); err == nil && !failed && u.wantsMoreWorkers(r, l) {
		u.progress.wait("trying more workers")
		request.Workers = max(r.Host.CPUs, l.Workers)
		if l.MoreWorkers, err = request.Measure(ctx, r, data, spans); err != nil {
			u.warn("With %s the DataLoader could not be timed: %v.", human.Count(request.Workers, "worker"), err)
			err = ctx.Err()
		}
	}
	switch {
	case err == nil:
		return l, nil
	case f.job.asksForStockLoader() || ctx.Err() != nil:
		return nil, stockLoaderError(err)
	}
	u.warn("No stock DataLoader was timed, so supply is what the machine can do: %v. With --loader torch, its own output is shown.", err)
	return nil, nil
}

// wantsMoreWorkers reports whether the loader of any rank is too slow, and has CPUs to spare.
func (u *userSide) wantsMoreWorkers(r *result.Result, l *result.Loader) bool {
	wanted, err := u.group.Any("more workers", r.Demand != nil && l.Workers < r.Host.CPUs && l.ImagesPerSec < r.Demand.ImagesPerSec)
	return wanted && err == nil
}

func stockLoaderError(err error) error {
	return fmt.Errorf("a stock DataLoader cannot be timed: %w; check --python, or give your own loader with --loader-cmd", err)
}

func (u *userSide) runLoaderCommand(ctx context.Context, r *result.Result) error {
	if u.flags.job.loader.command == "" {
		return nil
	}
	return u.runLoader(ctx, r)
}

// finish adds the user's side to the result, joins the ranks' results, and judges the whole.
func (u *userSide) finish(r *result.Result, firstWarnings []string) (*result.Result, error) {
	// A log is of the whole job, and a command is run on each rank.
	logged := u.flags.job.loader.log != ""
	if u.loader != nil && (!logged || u.group == nil) {
		r.Loader = u.loader
	}
	r.Transfer = u.transfer
	if t := r.Transfer; t != nil && r.Demand != nil && (r.Pipeline.Decoded == nil || r.Loader != nil) {
		if pageable := t.PageableBytesPerSec / float64(t.ImageBytes); pageable < r.Demand.ImagesPerSec {
			u.warn("From pageable memory the copy to the GPU gives only %s img/s. Batches must be pinned (pin_memory=True).", human.Number(pageable))
		}
	}
	r.Warnings = slices.Insert(r.Warnings, 0, slices.Concat(firstWarnings, u.warnings)...)
	r, err := u.combine(r)
	if r == nil {
		return nil, err
	} else if logged {
		r.Loader = u.loader
	}
	r.Achieved, r.Watch = u.achieved, u.watch
	r.Verdict = result.Judge(r)
	return r, nil
}
