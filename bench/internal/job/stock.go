package job

import (
	"cmp"
	"context"
	"fmt"

	"github.com/iobound/iobound/bench/internal/job/dataloader"
	"github.com/iobound/iobound/bench/internal/meter"
	"github.com/iobound/iobound/bench/internal/stop"
	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/internal/rates"
)

// stockLoader times a stock PyTorch DataLoader. Its failure ends the run only if it was asked for.
type stockLoader struct {
	*Job
	session *dataloader.Session
	meter   *optional
	// more is the DataLoader with a worker for each CPU, once that was tried.
	more *result.Loader
}

func stockLoaderError(err error) error {
	return fmt.Errorf("a stock DataLoader cannot be timed: %w; check --python, or give your own loader with --loader-cmd", err)
}

func (l *stockLoader) Start(ctx context.Context, h meter.Harness) (*trial.Part, error) {
	l.Close() // a run may start over
	if skip, err := l.Group.Any("the DataLoader", !l.AsksForStockLoader() && l.Out.Demand.Source != "probe"); skip || err != nil {
		return nil, err
	}
	l.Progress.Wait("starting a stock DataLoader")
	session, err := l.open(ctx, h, l.LoaderWorkers)
	l.session = session
	if err != nil {
		if err := l.failed(ctx, err); err != nil {
			return nil, err
		}
	}
	if failed, err := l.Group.Any("the DataLoader's start", err != nil); failed || err != nil {
		l.Close()
		return nil, err
	}
	part := l.newPart(h, session, h.Trials)
	l.meter = &optional{meter: part.Meter}
	part.Meter = l.meter
	part.AfterTrial = l.record
	return part, nil
}

// open hands on the pipeline's order, so that the loader meets the page cache in the same state.
func (l *stockLoader) open(ctx context.Context, h meter.Harness, workers int) (*dataloader.Session, error) {
	defer l.dropLaunched()
	if err := h.Cache.Enter(ctx, h.Cache.State); err != nil {
		return nil, err
	}
	return l.request(h, workers).Start(ctx, l.launched, l.Out, h.Data, h.Cache.Order(h.Cache.State).Ranges())
}

func (l *stockLoader) request(h meter.Harness, workers int) dataloader.Request {
	return dataloader.Request{
		Python: l.Demand.Python, Workers: workers, TypedBatch: l.BatchSize > 0, Memory: l.Group.Allocation().Memory(), Images: imagesWanted(l.Out, h, workers),
	}
}

// imagesWanted is more than the DataLoader will get through, even if a verdict or a fix needs more trials.
func imagesWanted(r *result.Result, h meter.Harness, workers int) int {
	trials := h.Trials + 2
	if r.Demand != nil {
		trials *= 3
	}
	rate := r.Pipeline.ImagesPerSec * max(1, float64(workers)/float64(r.Pipeline.Workers))
	return int(min(rate*h.Duration.Seconds()*float64(trials), 1<<30))
}

func (l *stockLoader) newPart(h meter.Harness, s *dataloader.Session, planned int) *trial.Part {
	trials := func() []result.Trial { return s.Loader().Trials }
	return sessionMeter{session: inCacheState{s, h}, name: "a stock DataLoader", progress: l.Progress, length: h.Duration, trials: trials}.part(planned)
}

// inCacheState is a session that reads the data set.
type inCacheState struct {
	session
	harness meter.Harness
}

func (s inCacheState) Resume(ctx context.Context) error {
	if err := s.harness.Cache.Enter(ctx, s.harness.Cache.State); err != nil {
		return err
	}
	return s.session.Resume(ctx)
}

func (l *stockLoader) record() {
	l.Out.Loader = nil
	if l.meter.err == nil {
		l.Out.Loader = l.session.Loader()
		l.Out.Loader.Rate = rates.WithDrift(l.Out.Loader.Rate)
		l.Out.Loader.MoreWorkers = l.more
	}
}

// failed returns the error that ends the run, or else warns.
func (l *stockLoader) failed(ctx context.Context, err error) error {
	if l.AsksForStockLoader() || ctx.Err() != nil {
		return stockLoaderError(err)
	}
	l.warn("No stock DataLoader was timed, so supply is what the machine can do: %v. With --loader torch, its own output is shown.", err)
	return nil
}

func (l *stockLoader) Finish(ctx context.Context, h meter.Harness) error {
	if l.session == nil {
		return nil
	}
	if l.meter.err != nil {
		if err := l.failed(ctx, l.meter.err); err != nil {
			return err
		}
	}
	if failed, err := l.Group.Any("the DataLoader's end", l.meter.err != nil); failed || err != nil {
		l.Out.Loader = nil
		return err
	}
	if err := h.Cache.CountLoaderReads(l.Out.Loader.ImagesRead); err != nil {
		return err
	}
	if err := l.tryChanges(ctx, h); err != nil {
		return err
	}
	if wanted, err := l.wantsMoreWorkers(); !wanted || err != nil {
		return err
	}
	return l.tryMoreWorkers(ctx, h)
}

// wantsMoreWorkers reports whether the loader of any rank is too slow, and has CPUs to spare.
func (j *Job) wantsMoreWorkers() (bool, error) {
	r := j.Out
	return j.Group.Any("more workers", r.Demand != nil && r.Loader.Workers < r.Host.CPUs && r.Loader.ImagesPerSec < r.Demand.ImagesPerSec)
}

func (l *stockLoader) tryMoreWorkers(ctx context.Context, h meter.Harness) error {
	l.Progress.Wait("trying more workers")
	workers := max(l.Out.Host.CPUs, l.Out.Loader.Workers)
	session, err := l.open(ctx, h, workers)
	if err == nil {
		defer session.Close()
	}
	before, after := l.newPart(h, l.session, 0), l.newPart(h, session, 0)
	beforeMeter, afterMeter := &optional{meter: before.Meter}, &optional{meter: after.Meter, err: err}
	before.Meter, after.Meter = beforeMeter, afterMeter
	if err := stop.Compare(ctx, h.Loop, before, after); err != nil {
		return err
	}
	if err := cmp.Or(afterMeter.err, beforeMeter.err); err != nil {
		l.warn("With %s the DataLoader could not be timed: %v.", human.Count(workers, "worker"), err)
		return nil
	}
	l.more = session.Loader()
	l.more.Baseline = &result.Loader{Rate: stop.Before(before, after), Source: "torch", Workers: l.Out.Loader.Workers}
	l.Out.Loader.MoreWorkers = l.more
	return nil
}

func (l *stockLoader) Close() {
	if l.session != nil {
		_ = l.session.Close() // its trials are in the result
		l.session = nil
	}
}
