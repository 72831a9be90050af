package feed

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/iobound/iobound/dataset"
	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/loader"
)

// group is some neighbours in a batch, which pass from a reader to a worker together.
type group struct {
	batch *batch
	// place is that of the first item in the batch.
	place    int
	cropSeed uint64
	items    []item
	// unread counts the items that no reader has finished.
	unread atomic.Int32
	// The others are only kept for their memory.
	buffers []loader.Sample
	jobs    []decode.Job
	tensors []decode.Tensor
}

func newGroup(size int) *group {
	return &group{items: make([]item, size), buffers: make([]loader.Sample, size), jobs: make([]decode.Job, size), tensors: make([]decode.Tensor, size)}
}

// part is the items of a group from first up to end, for one reader.
type part struct {
	*group
	first, end int
}

// read fills groups with their samples.
func (p *pipeline) read(ctx context.Context) error {
	reader, err := p.data.NewReaderContext(ctx, loader.ReadOptions{})
	if err != nil {
		return err
	}
	defer reader.Close()
	keepBytes := 3*imageBytes(p.data.Info()) + 16<<10
	for {
		g, err := receive(ctx, p.unread)
		if err != nil {
			return err
		}
		for i := g.first; i < g.end && g.batch.ctx.Err() == nil; i++ {
			// Otherwise every buffer would in time grow to the size of the largest image.
			if cap(g.buffers[i].Data) > keepBytes {
				g.buffers[i] = loader.Sample{}
			}
			g.items[i].sample = &g.buffers[i]
			p.data.read(reader, &g.items[i])
		}
		if g.unread.Add(int32(g.first-g.end)) == 0 {
			p.undecoded <- g.group
		}
	}
}

// decode turns groups into tensors in their batches' slots.
func (p *pipeline) decode(ctx context.Context) error {
	decoder, err := decode.New(p.options)
	if err != nil {
		return err
	}
	defer decoder.Close()
	for {
		idleSince := time.Now()
		g, err := receive(ctx, p.undecoded)
		if err != nil {
			return err
		}
		start := time.Now()
		// Before the batch had its slot, the wait was for the Loader and not for reads.
		g.batch.idle.Add(int64(min(start.Sub(idleSince), start.Sub(g.batch.began))))
		if g.batch.ctx.Err() == nil {
			g.decode(decoder, p.layout.tensorBytes)
		}
		g.batch.busy.Add(int64(time.Since(start)))
		g.batch.release()
		clear(g.items)
		p.empty <- g
		// A worker that never yields has its processor taken away during each cgo call, which costs context switches.
		runtime.Gosched()
	}
}

func (g *group) decode(decoder *decode.Decoder, tensorBytes int) {
	jobs := g.jobs[:0]
	for i, it := range g.items {
		if it.err == nil {
			g.tensors[i].Data = g.batch.memory[(g.place+i)*tensorBytes:][:tensorBytes:tensorBytes]
			jobs = append(jobs, decode.Job{Source: dataset.Source(it.sample), Seed: g.cropSeed + uint64(it.index), Tensor: &g.tensors[i], Context: g.batch.ctx})
		}
	}
	// The engines for CPUs are done when they return.
	decoder.Submit(jobs, func() {})
	for i := range g.items {
		if g.items[i].err == nil {
			g.items[i].err = jobs[0].Err
			g.batch.resizing.Add(int64(jobs[0].ResizeTime))
			jobs = jobs[1:]
		}
		g.batch.record(g.place+i, &g.items[i])
	}
	clear(g.jobs)
}
