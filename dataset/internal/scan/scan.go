// Package scan works on every sample of a data set in parallel, and gives the outcomes in order.
package scan

import (
	"context"
	"errors"
	"io"
	"iter"
	"sync"
	"time"

	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/loader"
)

const (
	// minWorkers keeps slow storage busy on a machine with few CPUs.
	minWorkers = 16
	// jobsAhead is how far each worker may run ahead of the one job that is being waited for.
	jobsAhead = 4
	// stopGrace is how long a scan that stops early waits for its goroutines. One may be stuck in a read for ever.
	stopGrace = 200 * time.Millisecond
)

// NoIndex is the index of a sample whose place in the source is not known.
const NoIndex = -1

// Item is a sample, and any error in reading it.
type Item struct {
	*loader.Sample
	// Index is its place in the source, or NoIndex.
	Index int
	Err   error
}

// A Worker belongs to one goroutine.
type Worker[T any] interface {
	// Process must keep none of the sample's memory.
	Process(Item) T
	Close()
}

// Scanner says what to do with each sample. The outcomes do not depend on the number of workers.
type Scanner[T any] struct {
	// Workers takes its default unless it is above 0.
	Workers   int
	Shuffle   bool
	Seed      uint64
	NewWorker func() (Worker[T], error)
	// Collect gets the outcomes in order, on the caller's goroutine. An error stops the scan.
	Collect func(T) error
	// Progress, if set, is called with the share that is done.
	Progress func(done float64)
}

// Dataset scans a whole data set.
func (s Scanner[T]) Dataset(ctx context.Context, data *loader.Dataset) error {
	if data.Info().Streams {
		return s.run(ctx, nil, streamJobs(ctx, data, s.order(data.Units())))
	}
	span := 1
	if !s.Shuffle {
		span = unitsPerSpan(data)
	}
	spans := (data.Units() + span - 1) / span
	return s.run(ctx, data, spanJobs(span, s.order(spans)))
}

// Samples scans samples that have been read already, in their order.
func (s Scanner[T]) Samples(ctx context.Context, samples []loader.Sample) error {
	return s.run(ctx, nil, sampleJobs(samples))
}

// task is a job, and where its outcomes go.
type task[T any] struct {
	job
	outcomes chan<- []T
}

// future is the collector's side of a task. It does not keep the job's samples in memory.
type future[T any] struct {
	done     float64
	outcomes <-chan []T
}

// run gives each worker a reader of data, unless that is nil because the jobs bring their samples.
func (s Scanner[T]) run(ctx context.Context, data *loader.Dataset, jobs iter.Seq2[job, error]) error {
	workers := s.Workers
	if workers <= 0 {
		workers = max(minWorkers, host.CPUs())
	}
	tasks := make(chan task[T], jobsAhead*workers)
	futures := make(chan future[T], jobsAhead*workers)

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			if err := s.work(ctx, data, tasks); err != nil {
				stop(err)
			}
		})
	}
	group.Go(func() {
		defer close(tasks)
		defer close(futures)
		if err := dispatch(ctx, jobs, tasks, futures); err != nil {
			stop(err)
		}
	})

	if err := s.collect(ctx, futures); err != nil {
		stop(err)
		waitAtMost(&group, stopGrace)
		return err
	}
	group.Wait()
	return context.Cause(ctx)
}

func dispatch[T any](ctx context.Context, jobs iter.Seq2[job, error], tasks chan<- task[T], futures chan<- future[T]) error {
	for j, err := range jobs {
		if err != nil {
			return err
		}
		outcomes := make(chan []T, 1)
		if err := send(ctx, futures, future[T]{j.done, outcomes}); err != nil {
			return err
		}
		if err := send(ctx, tasks, task[T]{j, outcomes}); err != nil {
			return err
		}
	}
	return nil
}

func (s Scanner[T]) work(ctx context.Context, data *loader.Dataset, tasks <-chan task[T]) error {
	var reader *loader.Reader
	if data != nil {
		var err error
		reader, err = data.NewReaderContext(ctx, loader.ReadOptions{})
		if err != nil {
			return err
		}
		defer reader.Close()
	}
	worker, err := s.NewWorker()
	if err != nil {
		return err
	}
	defer worker.Close()
	var sample loader.Sample
	for t := range tasks {
		var outcomes []T
		for _, item := range t.items {
			if err := ctx.Err(); err != nil {
				return err
			}
			outcomes = append(outcomes, worker.Process(item))
		}
		if reader != nil {
			// A unit of a packed file holds any number of samples.
			index := t.first
			if data.Info().Packed {
				index = NoIndex
			}
			for err := range read(reader, t.first, t.end, &sample) {
				outcomes = append(outcomes, worker.Process(Item{&sample, index, err}))
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		t.outcomes <- outcomes
	}
	return nil
}

// read fills sample with each sample of some units in turn, and yields the error of reading it.
func read(reader *loader.Reader, first, end int, sample *loader.Sample) iter.Seq[error] {
	return func(yield func(error) bool) {
		reader.Select(first, end)
		for {
			err := reader.Next(sample)
			if errors.Is(err, io.EOF) || !yield(err) {
				return
			}
		}
	}
}

func (s Scanner[T]) collect(ctx context.Context, futures <-chan future[T]) error {
	for {
		f, err := receive(ctx, futures)
		if err != nil || f.outcomes == nil {
			return err
		}
		outcomes, err := receive(ctx, f.outcomes)
		if err != nil {
			return err
		}
		for _, outcome := range outcomes {
			if err := s.Collect(outcome); err != nil {
				return err
			}
		}
		if s.Progress != nil {
			s.Progress(f.done)
		}
	}
}

func send[T any](ctx context.Context, to chan<- T, value T) error {
	select {
	case to <- value:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// receive returns the zero value from a closed channel.
func receive[T any](ctx context.Context, from <-chan T) (T, error) {
	var value T
	select {
	case value = <-from:
	case <-ctx.Done():
	}
	return value, context.Cause(ctx)
}

func waitAtMost(group *sync.WaitGroup, limit time.Duration) {
	finished := make(chan struct{})
	go func() {
		group.Wait()
		close(finished)
	}()
	select {
	case <-finished:
	case <-time.After(limit):
	}
}
