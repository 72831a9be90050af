// Package dataloader times a stock PyTorch DataLoader, with Pillow, on a run's data and recipe.
package dataloader

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/iobound/iobound/bench/internal/job/pytorch"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/loader"
)

// startLimit is generous: PyTorch can take minutes to import from a network file system.
const startLimit = 15 * time.Minute

// Request says how to run the DataLoader. Zero values take the defaults.
type Request struct {
	Python string
	// Workers are over all GPUs. The default is the pipeline's.
	Workers int
	// TypedBatch is set if the run's batch size is the user's own, and so must be kept.
	TypedBatch bool
	// Memory is the bytes that this process may use. The default is all that is available.
	Memory int64
	// Images is about how many the trials will take at most. If they take more, the same ones are read again.
	// The default is what the pipeline would read in a minute.
	Images int
}

// Session is a running DataLoader. It works between Resume and Pause, and uses no CPU time otherwise.
// It is for one goroutine. A call that fails stops the processes.
type Session struct {
	group  *pytorch.Group
	source *source
	// facts are the loader without what the trials measure.
	facts  result.Loader
	trials pytorch.Trials
}

// ready is what a process of python/iobound/stock_loader.py says of itself.
type ready struct {
	Software string
	Pinned   bool
}

// Start returns when the DataLoader has warmed up and is paused. It takes over the processes of launched, which may be nil.
//
// r needs Settings, Dataset, and a Pipeline with at least one trial. spans are the data set's units in the order
// to read them, and are only used during this call. data must stay open until the session is closed.
func (q Request) Start(ctx context.Context, launched *Launched, r *result.Result, data *loader.Dataset, spans iter.Seq2[int, int]) (*Session, error) {
	group, err := launched.take(q.Python)
	if err != nil {
		return nil, err
	}
	s := &Session{group: group}
	if err := s.start(ctx, q, r, data, spans); err != nil {
		_ = s.Close() // the first failure says more
		return nil, err
	}
	return s, nil
}

func (s *Session) start(ctx context.Context, q Request, r *result.Result, data *loader.Dataset, spans iter.Seq2[int, int]) error {
	l, err := q.plan(r)
	if err != nil {
		return err
	}
	// The imports overlap with the listing.
	if err := s.group.Resize(l.Processes); err != nil {
		return s.explain(ctx, err)
	}
	s.source, err = openSource(ctx, r, data, spans, q.imagesWanted(r, l))
	if err != nil {
		return err
	}
	processes, err := pytorch.Start[ready](ctx, s.group, arguments(r, l, s.source), startLimit)
	if err != nil {
		return s.explain(ctx, err)
	}
	s.facts = *l
	s.facts.Software = processes[0].Software
	s.facts.Pinned = processes[0].Pinned
	return nil
}

// Resume lets the workers go on from where they were paused.
func (s *Session) Resume(ctx context.Context) error {
	return s.explain(ctx, s.group.Do(ctx, "resume", nil))
}

// Trial takes one more trial, in all processes at once. It spans whole rounds of the workers, so it may be much longer than length.
func (s *Session) Trial(ctx context.Context, length time.Duration) error {
	servingBefore := s.source.cpuSeconds()
	trial, err := s.group.Trial(ctx, length)
	if err != nil {
		return s.explain(ctx, err)
	}
	if trial.CPUSeconds > 0 {
		trial.CPUSeconds += s.source.cpuSeconds() - servingBefore
	}
	s.trials = append(s.trials, trial)
	return nil
}

// Pause returns when each worker has finished the image or the batch that it was at.
func (s *Session) Pause(ctx context.Context) error {
	return s.explain(ctx, s.group.Do(ctx, "pause", nil))
}

// Close stops the processes and removes the temporary files. Loader still works afterwards.
func (s *Session) Close() error {
	s.group.Close()
	if s.source == nil {
		return nil
	}
	return s.source.close()
}

// Loader gives a fresh value from all trials so far. Before the first trial it has no rate.
func (s *Session) Loader() *result.Loader {
	l := s.facts
	l.ImagesRead = s.group.ImagesRead()
	if len(s.trials) > 0 {
		l.Rate = s.trials.Total()
		l.CPUsUsed = s.trials.CPUsUsed()
	}
	return &l
}

// explain adds what to do about a failure. A refusal says that itself.
func (s *Session) explain(ctx context.Context, err error) error {
	var refusal *pytorch.Refusal
	if err == nil || ctx.Err() != nil || errors.As(err, &refusal) {
		return err
	}
	return fmt.Errorf("it failed in %s (%w); if memory or /dev/shm ran out, lower --loader-workers or --batch-size", s.group.Python(), err)
}
