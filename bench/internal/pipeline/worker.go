package pipeline

import (
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/iobound/iobound/dataset"
	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/loader"
)

// group is the samples that pass from a reader to a worker together. It owns their buffers.
type group struct {
	samples []loader.Sample
	seeds   []uint64
	slots   []slot
	jobs    []decode.Job
	others  []othersOutcome
	// pending counts the parts of the group that an engine has not finished.
	pending atomic.Int32
}

func newGroup(size int) *group {
	return &group{
		samples: make([]loader.Sample, size), seeds: make([]uint64, 0, size), slots: make([]slot, 0, size),
		jobs: make([]decode.Job, size), others: make([]othersOutcome, size),
	}
}

// work decodes groups straight into batch slots.
func (s *Stream) work(w worker) {
	others := &othersDecoder{options: s.decodeOptions, dropsOutgrown: s.dropsOutgrown}
	defer others.close()
	for {
		w.awaitTurn()
		idleSince := time.Now()
		g := s.receive(s.ready)
		if g == nil {
			return
		}
		if s.layout.lacksGroups() {
			s.clocks.shortOfMemory.add(time.Since(idleSince))
		} else {
			s.clocks.starved.add(time.Since(idleSince))
		}
		g.slots = g.slots[:0]
		g.pending.Store(1)
		// A group can straddle two batches, and then goes in parts.
		for len(g.slots) < len(g.seeds) {
			first, asked := len(g.slots), time.Now()
			g.slots = s.ring.claim(g.slots, len(g.seeds)-first)
			if len(g.slots) == first {
				return
			}
			s.clocks.blocked.add(time.Since(asked))
			s.submit(w, others, g, first)
		}
		s.recycle(g)
		// A worker that never yields has its processor taken away during each cgo call, and
		// the runtime then polls every 20 µs: 17,000 context switches a second on two cores.
		// Yielding also lets the reader just woken run on this thread.
		runtime.Gosched()
	}
}

// submit hands the engine the group's samples from first on that have a slot.
func (s *Stream) submit(w worker, others *othersDecoder, g *group, first int) {
	slots := g.slots[first:]
	samples, jobs := g.samples[first:len(g.slots)], g.jobs[first:len(g.slots)]
	for i, at := range slots {
		if at.batch.names != nil {
			at.batch.names[at.index] = samples[i].Name()
		}
		jobs[i] = decode.Job{Source: dataset.Source(&samples[i]), Seed: g.seeds[first+i], Tensor: &at.batch.tensors[at.index], Context: s.ctx}
		if s.dropsOutgrown {
			jobs[i].Use = func(*decode.Tensor) {}
		}
	}
	start := time.Now()
	outcomes := g.others[first:len(g.slots)]
	for i := 0; i < len(samples) && !s.layout.ReadOnly; i++ {
		outcomes[i] = others.decode(s.ctx, samples[i].Others, jobs[i].Seed)
	}
	g.pending.Add(1)
	s.decoding.Add(1)
	w.submit(jobs, slots, func() {
		defer s.decoding.Done()
		for i, outcome := range outcomes {
			outcome.addTo(&jobs[i])
		}
		s.count(samples, jobs)
		s.ring.finish(slots, jobs)
		s.recycle(g)
	})
	// Waiting for room on a GPU counts: the decoding stage is then at work.
	s.clocks.busy.add(time.Since(start))
}

// count records the outcome of finished jobs.
func (s *Stream) count(samples []loader.Sample, jobs []decode.Job) {
	var inGoDecoders, resizing, shortOfMemory time.Duration
	decoded := 0
	for i, job := range jobs {
		inGoDecoders += job.GoTime
		resizing += job.ResizeTime
		shortOfMemory += job.MemoryWait
		switch {
		case job.Err == nil:
			decoded++
		case !errors.Is(job.Err, s.ctx.Err()): // a wait for memory that was cut short is no bad record
			s.fail(&samples[i], job.Err)
		}
	}
	s.failures.succeed(decoded)
	s.clocks.attempts.Add(int64(len(jobs)))
	s.clocks.inGoDecoders.add(inGoDecoders)
	s.clocks.resizing.add(resizing)
	s.clocks.shortOfMemory.add(shortOfMemory)
	s.clocks.busy.add(-shortOfMemory)
}

// recycle returns a group to the readers once its worker and its engine are both done with it.
func (s *Stream) recycle(g *group) {
	if g.pending.Add(-1) == 0 {
		s.empty <- g
	}
}
