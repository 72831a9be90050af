package bench

import (
	"runtime"
	"time"

	"github.com/iobound/iobound/decode"
)

// work decodes groups straight into batch slots.
func (p *pipeline) work(decoder *decode.Decoder) {
	for idleSince := time.Now(); ; idleSince = time.Now() {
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
			p.submit(decoder, g, first)
		}
		p.recycle(g)
		// A worker that never yields has its processor taken away during each cgo call, and
		// the runtime then polls every 20 µs: 17,000 context switches a second on two cores.
		// Yielding also lets the reader just woken run on this thread.
		runtime.Gosched()
	}
}

// submit hands the engine the group's samples from first on that have a slot.
func (p *pipeline) submit(decoder *decode.Decoder, g *group, first int) {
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
		source := decode.Source{Data: s.Data, Width: s.Width, Height: s.Height, Channels: s.Channels}
		jobs[i] = decode.Job{Source: source, Seed: g.seeds[first+i], Tensor: tensor}
	}
	start := time.Now()
	g.pending.Add(1)
	p.decoding.Add(1)
	decoder.Submit(jobs, func() {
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
		p.busy.Add(int64(time.Since(start)))
		p.inGoDecoders.Add(int64(inGo))
		p.resizing.Add(int64(resizing))
		p.ring.finish(slots, jobs)
		p.recycle(g)
	})
}

// recycle returns a group to the readers once its worker and its engine are both done with it.
func (p *pipeline) recycle(g *group) {
	if g.pending.Add(-1) == 0 {
		p.empty <- g
	}
}
