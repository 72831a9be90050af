// Package pipeline reads, decodes and batches a data set. It knows no trial, result or rank.
//
//	order -> readers -> queue of groups -> workers -> ring of batches
//
// Readers and decode workers are separate pools with a bounded queue between them: slow
// storage gets many reads at once, while decoding keeps to the CPUs.
package pipeline

import (
	"context"

	"github.com/iobound/iobound/bench/internal/gpuengine"
	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/loader"
)

// Workload is a data set and the work on each of its images. Copy it to try a change.
type Workload struct {
	Data *loader.Dataset
	// Decode is complete, and names the engine for the CPUs.
	Decode decode.Options
	GPU    GPU
	// CPUs is how many the process may use.
	CPUs      int
	BatchSize int
	// Readers is the number of reads in flight, or zero for one that suits the data.
	Readers int
	// SlotBytes is the room for one tensor. Preview finds it.
	SlotBytes int
	// ReadAhead bounds the bytes of the stored images in flight, unless it is zero.
	ReadAhead int64
	Failures  *Failures
}

// cpuEngine names the engine that decodes on the CPUs. Engine hybrid is there for speed, so it takes the fastest.
func (w Workload) cpuEngine() string {
	if w.GPU.Engine == gpuengine.Hybrid {
		return decode.FastestEngine()
	}
	return w.Decode.Engine
}

// GPU says where to decode, if Engine is set.
type GPU struct {
	Engine string
	// IDs are CUDA's. The default is the first.
	IDs []int
	// Python is one whose packages may hold libnvjpeg.
	Python string
}

// Pipeline holds an engine, so that it can be started and stopped many times at little cost. It must be closed.
type Pipeline struct {
	workload Workload
	layout   Layout
	engine   engine
	latest   *Stream
}

// Open prepares a pipeline, or says why its engine cannot run.
func Open(ctx context.Context, w Workload, l Layout) (*Pipeline, error) {
	e, err := openEngine(ctx, w, l)
	if err != nil {
		return nil, err
	}
	if !l.InOrder {
		l = l.withRoomFor(e.info().InFlight)
	}
	return &Pipeline{workload: w, layout: l, engine: e}, nil
}

// Layout includes the room that the engine needs.
func (p *Pipeline) Layout() Layout { return p.layout }

// Engine describes the pipeline's engine.
func (p *Pipeline) Engine() EngineInfo { return p.engine.info() }

// BatchBytes is the memory that all batches take.
func (p *Pipeline) BatchBytes() int {
	return p.layout.Batches * p.layout.BatchSize * p.workload.SlotBytes
}

// Close frees the engine. After a failure it does so in the background, once the workers have ended.
func (p *Pipeline) Close() {
	if p.latest == nil {
		p.engine.close()
		return
	}
	select {
	case <-p.latest.ended:
		p.engine.close()
	default:
		go func() {
			<-p.latest.ended
			p.engine.close()
		}()
	}
}
