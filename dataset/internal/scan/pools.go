package scan

import (
	"context"

	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/internal/memory"
)

const (
	// minReaders keeps slow storage busy on a machine with few CPUs.
	minReaders = 16
	// jobsAhead is how far each reader may run ahead of the one job that is being waited for.
	jobsAhead = 4
	// ampleBytes in flight keep any storage busy.
	ampleBytes = 256 << 20
)

// pools are the sizes of a scan.
type pools struct {
	// readers take the jobs. They share the workers, since more than one per CPU would only hold more images.
	readers, workers int
	// ahead is how many jobs may be begun and not yet collected, beside the one that is being waited for.
	ahead int
}

// newPools is for a number of readers, or zero for the default, and for jobs of about so many bytes.
func newPools(readers int, bytes int64) pools {
	cpus := host.CPUs()
	if readers <= 0 {
		readers = max(minReaders, cpus)
	}
	// A job's bytes are held twice: as they were read, and in its outcome.
	held := 2 * max(bytes, 1)
	ahead := int(min(int64(jobsAhead*readers), max(ampleBytes/held, int64(2*cpus)), memory.ReadAhead()/held))
	readers = min(readers, ahead+1)
	return pools{readers: readers, workers: min(readers, cpus), ahead: ahead}
}

// workerPool holds the workers that are idle.
type workerPool[T any] chan Worker[T]

func (s Scanner[T]) newWorkerPool(count int) (workerPool[T], error) {
	pool := make(workerPool[T], count)
	for range count {
		worker, err := s.NewWorker()
		if err != nil {
			pool.close()
			return nil, err
		}
		pool <- worker
	}
	return pool, nil
}

func (p workerPool[T]) process(ctx context.Context, item Item) (outcome T, err error) {
	worker, err := receive(ctx, p)
	if worker == nil {
		return outcome, err
	}
	defer func() { p <- worker }()
	if err != nil {
		return outcome, err
	}
	return worker.Process(item), nil
}

// close follows once no worker is in use.
func (p workerPool[T]) close() {
	for len(p) > 0 {
		(<-p).Close()
	}
}
