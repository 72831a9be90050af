package pipeline

import (
	"context"

	"github.com/iobound/iobound/decode"
)

// EngineInfo describes an engine.
type EngineInfo struct {
	// Name and Library are empty for a pipeline that only reads.
	Name, Library string
	// OnGPU is set if the batches end in GPU memory.
	OnGPU bool
	// InFlight is how many images the engine holds beside those of its workers.
	InFlight int
	// spreads is set if one image keeps as many CPUs busy as GOMAXPROCS allows.
	spreads bool
}

// engine decodes into batches of its own, on the CPUs or on GPUs.
type engine interface {
	info() EngineInfo
	// allocate makes room for one stream's batches, and release follows once its workers have ended.
	allocate(batches, batchSize int) ([]room, error)
	release()
	newWorker() (worker, error)
	routes() Routes
	close()
}

// room is the memory of one batch.
type room interface {
	// assign points each tensor at its slot.
	assign(tensors []decode.Tensor)
	// fetch brings the tensors' values to host memory, if they are not there.
	fetch(tensors []decode.Tensor) error
}

// worker is one goroutine's share of an engine.
type worker interface {
	// awaitTurn returns when the worker may take a group.
	awaitTurn()
	// submit decodes each job into its slot. It calls done after that, perhaps later and from another goroutine.
	submit(jobs []decode.Job, slots []slot, done func())
	close()
}

func openEngine(ctx context.Context, w Workload, l Layout) (engine, error) {
	switch {
	case l.ReadOnly:
		return &cpuEngine{readOnly: true}, nil
	case w.GPU.Engine != "":
		return openGPUEngine(ctx, w)
	}
	return &cpuEngine{options: w.Decode, slotBytes: w.SlotBytes}, nil
}
