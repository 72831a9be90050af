// Package scan works on every sample of a data set in parallel, and gives the outcomes in order.
package scan

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"sync"
	"time"

	"github.com/iobound/iobound/loader"
)

// stopGrace is how long a scan that stops early waits for its goroutines. One may be stuck in a read for ever.
const stopGrace = 200 * time.Millisecond

// NoIndex is the index of a sample whose place in the source is not known.
const NoIndex = -1

// Item is a sample, and any error in reading it.
type Item struct {
	*loader.Sample
	// Index is its place in the source, or NoIndex.
	Index int
	Err   error
}

// A Worker is used by one goroutine at a time.
type Worker[T any] interface {
	// Process must keep none of the sample's memory.
	Process(Item) T
	Close()
}

// Scanner says what to do with each sample. The outcomes do not depend on the number of workers.
type Scanner[T any] struct {
	// Workers is how many samples are read at once, as far as memory allows. It takes its default unless it is above 0.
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
	if err := data.CheckCaps(); err != nil {
		return err
	}
	ctx, stop := data.Watch(ctx)
	defer stop()
	err := s.dataset(ctx, data)
	return cmp.Or(data.Err(), err)
}

func (s Scanner[T]) dataset(ctx context.Context, data *loader.Dataset) error {
	info := data.Info()
	imageBytes := info.Bytes / int64(max(info.Images, 1))
	if info.Streams {
		return s.run(ctx, nil, newPools(s.Workers, max(imageBytes, jobBytes)), streamJobs(ctx, data, s.order(data.Units())))
	}
	span := 1
	if !s.Shuffle {
		span = unitsPerSpan(data)
	}
	spans := (data.Units() + span - 1) / span
	bytes := max(imageBytes, info.Bytes/int64(max(spans, 1)))
	return s.run(ctx, data, newPools(s.Workers, bytes), spanJobs(span, s.order(spans)))
}

// Samples scans samples that have been read already, in their order.
func (s Scanner[T]) Samples(ctx context.Context, samples []loader.Sample) error {
	return s.run(ctx, nil, newPools(s.Workers, 0), sampleJobs(samples))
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

// run reads from data, unless that is nil because the jobs bring their samples.
func (s Scanner[T]) run(ctx context.Context, data *loader.Dataset, size pools, jobs iter.Seq2[job, error]) error {
	workers, err := s.newWorkerPool(size.workers)
	if err != nil {
		return err
	}
	tasks := make(chan task[T], size.ahead)
	futures := make(chan future[T], size.ahead)

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var group sync.WaitGroup
	for range size.readers {
		group.Go(func() {
			if err := work(ctx, data, workers, tasks); err != nil {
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

	finished := make(chan struct{})
	go func() {
		group.Wait()
		workers.close()
		close(finished)
	}()

	if err := s.collect(ctx, futures); err != nil {
		stop(err)
		select {
		case <-finished:
		case <-time.After(stopGrace):
		}
		return err
	}
	<-finished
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

func work[T any](ctx context.Context, data *loader.Dataset, workers workerPool[T], tasks <-chan task[T]) error {
	var reader *loader.Reader
	if data != nil {
		var err error
		reader, err = data.NewReaderContext(ctx, loader.ReadOptions{})
		if err != nil {
			return err
		}
		defer reader.Close()
	}
	var sample loader.Sample
	for t := range tasks {
		var outcomes []T
		for _, item := range t.items {
			outcome, err := workers.process(ctx, item)
			if err != nil {
				return err
			}
			outcomes = append(outcomes, outcome)
		}
		if reader != nil {
			// A unit of a packed file holds any number of samples.
			index := t.first
			if data.Info().Packed {
				index = NoIndex
			}
			for err := range read(reader, t.first, t.end, &sample) {
				outcome, err := workers.process(ctx, Item{&sample, index, err})
				if err != nil {
					return err
				}
				outcomes = append(outcomes, outcome)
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
