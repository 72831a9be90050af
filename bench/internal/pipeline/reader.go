package pipeline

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
	order   *Order
	spans   []Span
	used    int
	current Span
	// taken counts the current span's samples.
	taken int
	// finished counts the units read since the order was last told.
	finished int
}

func newFeed(reader *loader.Reader, o *Order, groupSize int) *feed {
	spans := make([]Span, max(1, groupSize/o.SpanImages()))
	return &feed{reader: reader, order: o, spans: spans, used: len(spans)}
}

// next returns io.EOF between spans.
func (f *feed) next(s *loader.Sample) (seed uint64, err error) {
	if f.order.limit == 0 || f.taken < f.order.limit {
		if err := f.reader.Next(s); !errors.Is(err, io.EOF) {
			f.taken++
			return f.current.seed + uint64(f.taken), err
		}
	}
	if f.used == len(f.spans) {
		f.order.take(f.spans)
		f.used = 0
	}
	f.finished += f.current.End - f.current.First
	f.current = f.spans[f.used]
	f.used++
	f.taken = 0
	f.reader.Select(f.current.First, f.current.End)
	return 0, io.EOF
}

// read fills empty groups and queues them for the workers.
func (s *Stream) read(reader *loader.Reader) {
	f := newFeed(reader, s.order, s.layout.groupSize)
	idleSince := time.Now()
	for g := s.receive(s.empty); g != nil; g = s.receive(s.empty) {
		start := time.Now()
		s.clocks.readersBlocked.add(start.Sub(idleSince))
		if !s.fill(g, f, start) {
			return
		}
		s.order.MarkRead(f.finished)
		f.finished = 0
		idleSince = time.Now()
		s.clocks.readersBusy.add(idleSince.Sub(start))
		s.ready <- g
	}
}

// fill reads at least one sample into a group, and reports false if the stream stopped first.
func (s *Stream) fill(g *group, f *feed, start time.Time) bool {
	g.seeds = g.seeds[:0]
	for len(g.seeds) == 0 || len(g.seeds) < s.layout.groupSize && time.Since(start) < groupWait {
		sample := &g.samples[len(g.seeds)]
		// Otherwise every buffer would in time grow to the size of the largest image.
		if heldBytes(sample) > s.keepBytes {
			*sample = loader.Sample{}
		}
		seed, err := f.next(sample)
		switch {
		case s.ctx.Err() != nil:
			return false // a read that was cut short is no bad record
		case err == nil:
			g.seeds = append(g.seeds, seed)
		case !errors.Is(err, io.EOF):
			s.fail(sample, err)
		}
	}
	return true
}

func heldBytes(s *loader.Sample) int {
	held := cap(s.Data)
	for _, other := range s.Others {
		held += cap(other.Data)
	}
	return held
}
