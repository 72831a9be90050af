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
}

func newGroup(size int) *group {
	return &group{samples: make([]loader.Sample, size), seeds: make([]uint64, 0, size)}
}

// load is the groups that a worker takes at once, with a job for each of their samples.
type load struct {
	groups  []*group
	samples []*loader.Sample
	slots   []slot
	jobs    []decode.Job
	others  []othersOutcome
	// pending counts the parts of the load that an engine has not finished.
	pending atomic.Int32
}

func newLoad(size int) *load {
	return &load{jobs: make([]decode.Job, size), others: make([]othersOutcome, size)}
}

func (l *load) add(g *group) {
	l.groups = append(l.groups, g)
	for i, seed := range g.seeds {
		l.jobs[len(l.samples)] = decode.Job{Source: dataset.Source(&g.samples[i]), Seed: seed}
		l.samples = append(l.samples, &g.samples[i])
	}
}

// gather adds to a group those that are ready, and waits for none.
func (s *Stream) gather(first *group) *load {
	l := s.loads.Get().(*load)
	l.groups, l.samples, l.slots = l.groups[:0], l.samples[:0], l.slots[:0]
	l.pending.Store(1)
	l.add(first)
	for range s.layout.extraGroups {
		select {
		case g := <-s.ready:
			l.add(g)
		default:
			return l
		}
	}
	return l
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
		l := s.gather(g)
		// A load goes in parts if too few slots are empty.
		for len(l.slots) < len(l.samples) {
			first, asked := len(l.slots), time.Now()
			l.slots = s.ring.claim(l.slots, len(l.samples)-first)
			if len(l.slots) == first {
				return
			}
			s.clocks.blocked.add(time.Since(asked))
			s.submit(w, others, l, first)
		}
		s.recycle(l)
		// A worker that never yields has its processor taken away during each cgo call, and
		// the runtime then polls every 20 µs: 17,000 context switches a second on two cores.
		// Yielding also lets the reader just woken run on this thread.
		runtime.Gosched()
	}
}

// submit hands the engine the load's samples from first on that have a slot.
func (s *Stream) submit(w worker, others *othersDecoder, l *load, first int) {
	slots := l.slots[first:]
	samples, jobs := l.samples[first:len(l.slots)], l.jobs[first:len(l.slots)]
	for i, at := range slots {
		if at.batch.names != nil {
			at.batch.names[at.index] = samples[i].Name()
		}
		jobs[i].Tensor, jobs[i].Context = &at.batch.tensors[at.index], s.ctx
		if s.dropsOutgrown {
			jobs[i].Use = func(*decode.Tensor) {}
		}
	}
	start := time.Now()
	outcomes := l.others[first:len(l.slots)]
	for i := 0; i < len(samples) && !s.layout.ReadOnly; i++ {
		outcomes[i] = others.decode(s.ctx, samples[i].Others, jobs[i].Seed)
	}
	l.pending.Add(1)
	s.decoding.Add(1)
	w.submit(jobs, slots, func() {
		defer s.decoding.Done()
		for i, outcome := range outcomes {
			outcome.addTo(&jobs[i])
		}
		s.count(samples, jobs)
		s.ring.finish(slots, jobs)
		s.recycle(l)
	})
	// Waiting for room on a GPU counts: the decoding stage is then at work.
	s.clocks.busy.add(time.Since(start))
}

// count records the outcome of finished jobs.
func (s *Stream) count(samples []*loader.Sample, jobs []decode.Job) {
	var inGoDecoders, resizing, shortOfMemory time.Duration
	decoded, leftToTurbo := 0, int64(0)
	for i, job := range jobs {
		inGoDecoders += job.GoTime
		resizing += job.ResizeTime
		shortOfMemory += job.MemoryWait
		if job.FellBack {
			leftToTurbo++
		}
		switch {
		case job.Err == nil:
			decoded++
		case !errors.Is(job.Err, s.ctx.Err()): // a wait for memory that was cut short is no bad record
			s.fail(samples[i], job.Err)
		}
	}
	s.failures.succeed(decoded)
	s.clocks.attempts.Add(int64(len(jobs)))
	s.clocks.leftToTurbo.Add(leftToTurbo)
	s.clocks.inGoDecoders.add(inGoDecoders)
	s.clocks.resizing.add(resizing)
	s.clocks.shortOfMemory.add(shortOfMemory)
	s.clocks.busy.add(-shortOfMemory)
}

// recycle returns a load's groups to the readers once its worker and its engine are both done with it.
func (s *Stream) recycle(l *load) {
	if l.pending.Add(-1) > 0 {
		return
	}
	for _, g := range l.groups {
		s.empty <- g
	}
	s.loads.Put(l)
}
