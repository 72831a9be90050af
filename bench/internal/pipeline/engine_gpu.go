package pipeline

import (
	"context"

	"github.com/iobound/iobound/bench/internal/gpuengine"
	"github.com/iobound/iobound/decode"
)

// gpuEngine is the engines nvjpeg and hybrid.
type gpuEngine struct {
	engine      *gpuengine.Engine
	description EngineInfo
	// rooms last as long as the engine, since freeing GPU memory waits for the whole card.
	rooms []room
}

func openGPUEngine(ctx context.Context, w Workload) (engine, error) {
	w.Decode.Engine = w.cpuEngine()
	config := gpuengine.Config{
		Name: w.GPU.Engine, Options: w.Decode, GPUs: w.GPU.IDs, Python: w.GPU.Python, CPUs: w.CPUs,
		FileBytes: int(ImageBytes(w.Data.Info())), TensorBytes: w.SlotBytes,
	}
	if len(config.GPUs) == 0 {
		config.GPUs = []int{0}
	}
	e, err := gpuengine.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	library := e.Library() + "; " + decode.Library(w.Decode.Engine)
	return &gpuEngine{engine: e, description: EngineInfo{Name: config.Name, Library: library, OnGPU: true, InFlight: e.InFlight()}}, nil
}

func (e *gpuEngine) info() EngineInfo { return e.description }

func (e *gpuEngine) allocate(batches, batchSize int) ([]room, error) {
	for len(e.rooms) < batches {
		places, err := e.engine.NewBatch(batchSize)
		if err != nil {
			return nil, err
		}
		e.rooms = append(e.rooms, &gpuRoom{engine: e.engine, places: places})
	}
	return e.rooms, nil
}

func (e *gpuEngine) release() {}

func (e *gpuEngine) newWorker() (worker, error) {
	w, err := e.engine.NewWorker()
	return gpuWorker{w}, err
}

func (e *gpuEngine) routes() Routes { return Routes(e.engine.Counts()) }

func (e *gpuEngine) close() {
	_ = e.engine.Close() // it fails only for a GPU that has failed the pipeline already
}

type gpuRoom struct {
	engine *gpuengine.Engine
	places []gpuengine.Place
}

func (r *gpuRoom) assign(tensors []decode.Tensor) { clear(tensors) }

func (r *gpuRoom) fetch(tensors []decode.Tensor) error {
	for i := range tensors {
		if err := r.engine.Fetch(&r.places[i], &tensors[i]); err != nil {
			return err
		}
	}
	return nil
}

type gpuWorker struct{ worker *gpuengine.Worker }

func (w gpuWorker) awaitTurn() { w.worker.AwaitTurn() }

func (w gpuWorker) submit(jobs []decode.Job, slots []slot, done func()) {
	place := func(i int) *gpuengine.Place { return &slots[i].batch.room.(*gpuRoom).places[slots[i].index] }
	w.worker.Submit(jobs, place, done)
}

func (w gpuWorker) close() { w.worker.Close() }
