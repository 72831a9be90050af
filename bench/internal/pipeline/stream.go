package pipeline

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/iobound/iobound/bench/internal/gpuengine"
	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/loader"
)

// readerGrace is how long stopping waits for reads, which cannot be interrupted.
const readerGrace = 2 * time.Second

// StallLimit is how long a pipeline may go without finishing a single image. Tests lower it.
var StallLimit = 2 * time.Minute

func errStalled() error {
	return fmt.Errorf("no image arrived for %v; check that the storage still answers", StallLimit)
}

// Stream is a pipeline at work: readers and workers that deliver batches until they are stopped.
type Stream struct {
	layout   Layout
	engine   engine
	order    *Order
	failures *Failures
	ring     *ring
	clocks   clocks
	// keepBytes is the largest sample buffer that is used again.
	keepBytes int
	// dropsOutgrown is set where tensors vary in size and only their count is used. One that outgrows its slot is then
	// not kept, as a batch of them could take any amount of memory.
	dropsOutgrown bool
	decodeOptions decode.Options

	ctx          context.Context
	cancel       context.CancelCauseFunc
	empty, ready chan *group
	// loads holds those that are not in use.
	loads             sync.Pool
	reading, decoding sync.WaitGroup
	// ended is closed once the workers are done and the batches are released.
	ended        chan struct{}
	restoreProcs func()

	stallCheck      *time.Ticker
	attemptsAtCheck int64
}

// Start begins to deliver batches in an order. readOptions is called once for each reader.
// The stream must be stopped before the pipeline is started again.
func (p *Pipeline) Start(ctx context.Context, o *Order, readOptions func() loader.ReadOptions) (*Stream, error) {
	l, w := p.layout, p.workload
	rooms, err := p.engine.allocate(l.Batches, l.BatchSize)
	if err != nil {
		return nil, err
	}
	s := &Stream{
		layout: l, engine: p.engine, order: o, failures: w.Failures, keepBytes: int(3*ImageBytes(w.Data.Info())) + 3*4096,
		empty: make(chan *group, l.groups), ready: make(chan *group, l.groups), ended: make(chan struct{}),
		restoreProcs: limitProcs(p.Engine(), l.Workers), stallCheck: time.NewTicker(StallLimit),
		dropsOutgrown: !l.InOrder && w.Decode.Recipe.Width == 0, decodeOptions: w.Decode,
	}
	if l.ReadOnly {
		// Reading alone meets only some kinds of failure, and would distort their share.
		s.failures = NewFailures()
	}
	s.loads.New = func() any { return newLoad((1 + l.extraGroups) * l.groupSize) }
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	s.ring = newRing(s.ctx, rooms, l.BatchSize, l.InOrder)
	p.latest = s
	if err := s.spawn(w.Data, readOptions); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

// limitProcs keeps an engine that spreads each image over all CPUs to one CPU per worker. It returns the undo.
func limitProcs(e EngineInfo, workers int) func() {
	if !e.spreads || workers >= runtime.GOMAXPROCS(0) {
		return func() {}
	}
	before := runtime.GOMAXPROCS(workers)
	return func() { runtime.GOMAXPROCS(before) }
}

func (s *Stream) spawn(data *loader.Dataset, readOptions func() loader.ReadOptions) error {
	for range s.layout.groups {
		s.empty <- newGroup(s.layout.groupSize)
	}
	for range s.layout.Workers {
		w, err := s.engine.newWorker()
		if err != nil {
			return err
		}
		s.decoding.Go(func() {
			defer w.close()
			s.work(w)
		})
	}
	for range s.layout.Readers {
		reader, err := data.NewReaderContext(s.ctx, readOptions())
		if err != nil {
			return err
		}
		s.reading.Go(func() {
			defer reader.Close()
			s.read(reader)
		})
	}
	return nil
}

// Next waits for a full batch, which the caller must release. It returns nil if cancel is closed first.
func (s *Stream) Next(cancel <-chan struct{}) (*Batch, error) {
	for {
		select {
		case <-cancel:
			return nil, nil
		case b := <-s.ring.full:
			return b, nil
		case <-s.ctx.Done():
			return nil, context.Cause(s.ctx)
		case <-s.stallCheck.C:
			s.checkStall()
		}
	}
}

// checkStall fails the stream, so that Stop does not wait for what is stuck.
func (s *Stream) checkStall() {
	attempts := s.clocks.attempts.Load()
	switch {
	case attempts > s.attemptsAtCheck:
		s.attemptsAtCheck = attempts
	case s.engine.info().OnGPU:
		s.cancel(fmt.Errorf("%w, and the GPU too (nvidia-smi)", errStalled()))
	default:
		s.cancel(errStalled())
	}
}

// Release hands a batch back to be filled again.
func (s *Stream) Release(b *Batch) { s.ring.release(b) }

// Stop ends the stream.
func (s *Stream) Stop() {
	failed := s.ctx.Err() != nil
	s.cancel(nil)
	s.stallCheck.Stop()
	s.restoreProcs()
	if failed {
		go s.end() // a huge image may take seconds more, and Ctrl-C should not
		return
	}
	s.end()
	// Reads still in flight would slow the next measurement.
	_ = WaitForReaders(context.Background(), &s.reading, readerGrace)
}

func (s *Stream) end() {
	s.decoding.Wait()
	s.engine.release()
	close(s.ended)
}

// WaitForReaders gives up after a time, since a read cannot be interrupted.
func WaitForReaders(ctx context.Context, readers *sync.WaitGroup, limit time.Duration) error {
	done := make(chan struct{})
	go func() {
		readers.Wait()
		close(done)
	}()
	select {
	case <-done:
		return ctx.Err()
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(limit):
		return errStalled()
	}
}

// receive takes a group from a queue, or returns nil once the stream has stopped.
func (s *Stream) receive(queue chan *group) *group {
	select {
	case g := <-queue:
		return g
	case <-s.ctx.Done():
		return nil
	}
}

func (s *Stream) fail(sample *loader.Sample, reason error) {
	if errors.Is(reason, gpuengine.ErrGPU) {
		s.cancel(reason)
	} else if err := s.failures.add(sample.Name(), reason); err != nil {
		s.cancel(err)
	}
}
