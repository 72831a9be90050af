package bench

import (
	"errors"
	"io"
	"time"

	"github.com/iobound/iobound/loader"
)

// groupWait is how long a sample waits for its group to fill. On slow storage groups of one
// keep the flow even.
const groupWait = 2 * time.Millisecond

// feed is one reader's endless run of samples.
type feed struct {
	reader  *loader.Reader
	order   *order
	spans   []span
	used    int
	current span
	// taken counts the current span's samples.
	taken int
	// finished counts the units read since the order was last told.
	finished int
}

func (f *feed) next(s *loader.Sample) (seed uint64, err error) {
	if f.order.limit == 0 || f.taken < f.order.limit {
		if err = f.reader.Next(s); !errors.Is(err, io.EOF) {
			f.taken++
			return f.current.seed + uint64(f.taken), err
		}
	}
	if f.used == len(f.spans) {
		f.order.take(f.spans)
		f.used = 0
	}
	f.finished += f.current.end - f.current.first
	f.current, f.used, f.taken = f.spans[f.used], f.used+1, 0
	f.reader.Select(f.current.first, f.current.end)
	return 0, io.EOF
}

// read fills empty groups and queues them for the workers.
func (p *pipeline) read(reader *loader.Reader) {
	f := feed{reader: reader, order: p.order, spans: make([]span, max(1, p.groupSize/p.order.spanImages()))}
	f.used = len(f.spans)
	idleSince := time.Now()
	for g := p.receive(p.empty); g != nil; g = p.receive(p.empty) {
		start := time.Now()
		p.readersBlocked.Add(int64(start.Sub(idleSince)))
		for g.seeds = g.seeds[:0]; len(g.seeds) == 0 || len(g.seeds) < p.groupSize && time.Since(start) < groupWait; {
			if p.ctx.Err() != nil {
				return
			}
			s := &g.samples[len(g.seeds)]
			// Otherwise every buffer would in time grow to the size of the largest image.
			if cap(s.Data) > p.keepBytes {
				*s = loader.Sample{}
			}
			switch seed, err := f.next(s); {
			case err == nil:
				g.seeds = append(g.seeds, seed)
			case !errors.Is(err, io.EOF):
				p.fail(s, err)
			}
		}
		p.order.read.Add(int64(f.finished))
		f.finished, idleSince = 0, time.Now()
		p.readersBusy.Add(int64(idleSince.Sub(start)))
		p.ready <- g
	}
}
