package dataloader

import (
	"cmp"
	"fmt"

	"github.com/iobound/iobound/bench/internal/job/pytorch"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/internal/human"
)

const (
	// batchesInMemory is a worker's share: two prefetched, and one that it is putting together, twice over.
	batchesInMemory = 4
	// A default batch is halved until iobound's own pipeline would make it in this time on one CPU.
	maxBatchMillis = 1000
	// extraRounds are read beyond the trials' planned time: two to warm up, two that are prefetched, and one for each of a dozen trials that need a whole one.
	extraRounds    = 16
	defaultSeconds = 60
	maxListed      = 4 << 20
)

// plan gives each GPU a process, as distributed training does.
func (q Request) plan(r *result.Result) (*result.Loader, error) {
	l := &result.Loader{Source: "torch", Workers: cmp.Or(q.Workers, r.Pipeline.Workers), Processes: 1, BatchSize: r.Settings.BatchSize}
	if d := r.Demand; d != nil && d.GPUs > 0 {
		l.Processes = min(d.GPUs, l.Workers)
		if q.TypedBatch {
			l.BatchSize = (l.BatchSize + d.GPUs - 1) / d.GPUs
		} else if d.Source == "probe" {
			l.BatchSize = d.BatchPerGPU
		}
	}
	free := cmp.Or(q.Memory, host.AvailableMemory())
	shape := r.Settings.Shape
	imageBytes := shape[0] * shape[1] * shape[2]
	if r.Settings.Pixels == "float32" {
		imageBytes *= 4
	}
	need := func() int64 { return int64(batchesInMemory*l.Workers*l.BatchSize) * int64(imageBytes) }
	for !q.TypedBatch && l.BatchSize > 1 && (float64(l.BatchSize)*r.Pipeline.CPUMillisPerImage > maxBatchMillis || need() > free/2) {
		l.BatchSize /= 2
	}
	if need() > free {
		return nil, fmt.Errorf("%s with batches of %d need %s, and %s of memory is free; lower --loader-workers or --batch-size",
			human.Count(l.Workers, "worker"), l.BatchSize, human.Bytes(need()), human.Bytes(free))
	}
	return l, nil
}

// imagesWanted is more than the DataLoader will get through. If it does, it starts again.
func (q Request) imagesWanted(r *result.Result, l *result.Loader) int {
	inTrials := cmp.Or(float64(q.Images), r.Pipeline.ImagesPerSec*defaultSeconds)
	return int(min(inTrials+float64(extraRounds*l.Workers*l.BatchSize), maxListed))
}

// arguments shares the workers among the processes.
func arguments(r *result.Result, l *result.Loader, s *source) []pytorch.Arguments {
	all := make([]pytorch.Arguments, l.Processes)
	for i := range all {
		first := i * l.Workers / l.Processes
		end := (i + 1) * l.Workers / l.Processes
		all[i] = pytorch.Arguments{
			"manifest": s.manifest, "socket_folder": s.socketFolder, "settings": r.Settings, "batch": l.BatchSize,
			"first_worker": first, "workers": end - first, "all_workers": l.Workers, "pin_for_gpu": nil,
		}
		// Pinning needs a CUDA context, so it is done only on GPUs that the probe was free to use.
		if d := r.Demand; d != nil && len(d.Devices) > 0 {
			all[i]["pin_for_gpu"] = d.Devices[i%len(d.Devices)].CUDAID
		}
	}
	return all
}
