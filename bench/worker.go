package bench

import (
	"runtime"
	"time"

	"github.com/iobound/iobound/dataset"
	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/internal/gpudecode"
)

// decoder is one worker's share of an engine.
type decoder struct {
	submit           func(jobs []decode.Job, slots []slot, done func())
	awaitTurn, close func()
}

func (p *pipeline) newDecoder(options decode.Options) (decoder, error) {
	if p.gpus == nil {
		d, err := decode.New(options)
		return decoder{func(jobs []decode.Job, _ []slot, done func()) { d.Submit(jobs, done) }, func() {}, d.Close}, err
	}
	w, err := p.gpus.NewWorker()
	return decoder{func(jobs []decode.Job, slots []slot, done func()) {
		w.Submit(jobs, func(i int) *gpudecode.Place { return &slots[i].batch.places[slots[i].index] }, done)
	}, w.AwaitTurn, w.Close}, err
}

// work decodes groups straight into batch slots.
func (p *pipeline) work(d decoder) {
	for {
		d.awaitTurn()
		idleSince := time.Now()
		g := p.receive(p.ready)
		if g == nil {
			return
		}
		p.starved.Add(int64(time.Since(idleSince)))
		g.slots = g.slots[:0]
		g.pending.Store(1)
		// A group can straddle two batches, and then goes in parts.
		for len(g.slots) < len(g.seeds) {
			first, asked := len(g.slots), time.Now()
			if g.slots = p.ring.claim(g.slots, len(g.seeds)-first); len(g.slots) == first {
				return
			}
			p.blocked.Add(int64(time.Since(asked)))
			p.submit(d, g, first)
		}
		p.recycle(g)
		// A worker that never yields has its processor taken away during each cgo call, and
		// the runtime then polls every 20 µs: 17,000 context switches a second on two cores.
		// Yielding also lets the reader just woken run on this thread.
		runtime.Gosched()
	}
}

// submit hands the engine the group's samples from first on that have a slot.
func (p *pipeline) submit(d decoder, g *group, first int) {
	slots := g.slots[first:]
	samples, jobs := g.samples[first:len(g.slots)], g.jobs[first:len(g.slots)]
	if p.readOnly {
		p.attempts.Add(int64(len(jobs)))
		p.failures.succeed(len(jobs))
		p.ring.finish(slots, jobs)
		return
	}
	for i, at := range slots {
		s, tensor := &samples[i], &at.batch.tensors[at.index]
		if p.withNames {
			at.batch.names[at.index] = s.Name()
		}
		jobs[i] = decode.Job{Source: dataset.Source(s), Seed: g.seeds[first+i], Tensor: tensor}
	}
	start := time.Now()
	g.pending.Add(1)
	p.decoding.Add(1)
	d.submit(jobs, slots, func() {
		defer p.decoding.Done()
		var inGo, resizing time.Duration
		decoded := 0
		for i, job := range jobs {
			if inGo, resizing = inGo+job.GoTime, resizing+job.ResizeTime; job.Err != nil {
				p.fail(&samples[i], job.Err)
			} else {
				decoded++
			}
		}
		p.failures.succeed(decoded)
		p.attempts.Add(int64(len(jobs)))
		p.inGoDecoders.Add(int64(inGo))
		p.resizing.Add(int64(resizing))
		p.ring.finish(slots, jobs)
		p.recycle(g)
	})
	// Waiting for room on a GPU counts: the decoding stage is then at work.
	p.busy.Add(int64(time.Since(start)))
}

// recycle returns a group to the readers once its worker and its engine are both done with it.
func (p *pipeline) recycle(g *group) {
	if g.pending.Add(-1) == 0 {
		p.empty <- g
	}
}
