package pipeline

import (
	"iter"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/iobound/iobound/loader"
)

const (
	chunkBytes = 8 << 20
	// minChunks keeps a small data set from becoming one chunk that nothing shuffles.
	minChunks = 16
)

// Span is a run of units for one reader.
type Span struct {
	First, End int
	// seed is where its samples' seeds count up from.
	seed uint64
}

// Order hands out a data set's spans, epoch after epoch. One order lasts a whole run, so
// that no trial reads what an earlier one left in the page cache unless the data runs out.
type Order struct {
	units, spanUnits, spans int
	// unitImages is about how many a unit holds where that is a stream, and limit, if set, how many of them are read.
	unitImages, limit int
	// read counts the units that readers have finished.
	read atomic.Int64

	mu       sync.Mutex
	rng      *rand.Rand
	shuffled []uint32 // nil in sequential order
	next     int
}

// NewOrder takes the name "shuffle", "chunk" or "sequential".
func NewOrder(name string, data loader.Info, units int, seed uint64) *Order {
	if data.Streams {
		o := orderOfSpans(units, 1, name != "sequential", seed)
		o.unitImages = max(1, data.Images/units)
		return o
	}
	spanUnits := 1
	if name == "chunk" || name == "sequential" && data.Packed {
		spanUnits = max(1, min(int(chunkBytes/ImageBytes(data)), units/minChunks))
	}
	return orderOfSpans(units, spanUnits, name != "sequential", seed)
}

// ImageBytes is the average size of a stored image.
func ImageBytes(data loader.Info) int64 { return max(1, data.Bytes/int64(data.Images)) }

func orderOfSpans(units, spanUnits int, shuffle bool, seed uint64) *Order {
	o := &Order{units: units, spanUnits: spanUnits, spans: (units + spanUnits - 1) / spanUnits, rng: rand.New(rand.NewPCG(seed, 0))}
	if shuffle {
		o.shuffled = make([]uint32, o.spans)
		for i := range o.shuffled {
			o.shuffled[i] = uint32(i)
		}
	}
	return o
}

// Scattered is a new shuffle of the whole data set, in spans of at most some units.
func (o *Order) Scattered(mostUnits int, seed uint64) *Order {
	scattered := orderOfSpans(o.units, max(1, min(o.spanUnits, mostUnits)), true, seed)
	scattered.unitImages = o.unitImages
	return scattered
}

// Only is a shuffle of some of the order's spans. Of each, the first limit images are read, or all if that is zero.
func (o *Order) Only(spans []Span, limit int, seed uint64) *Order {
	part := &Order{units: o.units, spanUnits: o.spanUnits, spans: len(spans), unitImages: o.unitImages, limit: limit, rng: rand.New(rand.NewPCG(seed, 1))}
	for _, s := range spans {
		part.shuffled = append(part.shuffled, uint32(s.First/o.spanUnits))
	}
	return part
}

// Restarted is the same spans from the start of an epoch.
func (o *Order) Restarted() *Order {
	o.mu.Lock()
	defer o.mu.Unlock()
	return &Order{
		units: o.units, spanUnits: o.spanUnits, spans: o.spans, unitImages: o.unitImages, limit: o.limit,
		shuffled: slices.Clone(o.shuffled), rng: rand.New(rand.NewPCG(0, 0)),
	}
}

// Len is the number of spans in an epoch.
func (o *Order) Len() int { return o.spans }

// Limit is how many images of a span are read, or zero for all.
func (o *Order) Limit() int { return o.limit }

// SpanImages is about how many images a whole span holds.
func (o *Order) SpanImages() int { return o.spanUnits * max(1, o.unitImages) }

// Images is about how many are read in an epoch.
func (o *Order) Images() int {
	if o.limit > 0 {
		return o.spans * o.limit
	}
	return o.spans * o.SpanImages()
}

// Next takes one span.
func (o *Order) Next() Span {
	var next [1]Span
	o.take(next[:])
	return next[0]
}

// Ranges takes spans without end, as their first unit and the one after their last.
func (o *Order) Ranges() iter.Seq2[int, int] {
	return func(yield func(first, end int) bool) {
		for {
			if s := o.Next(); !yield(s.First, s.End) {
				return
			}
		}
	}
}

// take fills spans with the next ones.
func (o *Order) take(spans []Span) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for i := range spans {
		chosen := o.next
		if o.shuffled != nil {
			// One step of Fisher-Yates per span, so that no epoch starts with a pause.
			other := o.next + o.rng.IntN(o.spans-o.next)
			o.shuffled[o.next], o.shuffled[other] = o.shuffled[other], o.shuffled[o.next]
			chosen = int(o.shuffled[o.next])
		}
		o.next = (o.next + 1) % o.spans
		spans[i] = Span{First: chosen * o.spanUnits, End: min((chosen+1)*o.spanUnits, o.units), seed: o.rng.Uint64()}
	}
}

// SkipTo moves a sequential order forward to a share of the data set, so that a short run
// does not see only its beginning.
func (o *Order) SkipTo(share float64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.shuffled == nil && share < 1 && !o.Looped() {
		o.next = max(o.next, int(share*float64(o.spans)))
	}
}

// Jump moves a sequential order to a random place. It is for a set cache state, in which going back does no harm.
func (o *Order) Jump() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.shuffled == nil {
		o.next = o.rng.IntN(o.spans)
	}
}

// MarkRead counts units as read.
func (o *Order) MarkRead(units int) { o.read.Add(int64(units)) }

// Looped reports whether the whole data set has been read, and so is likely in the page cache.
func (o *Order) Looped() bool { return o.read.Load() >= int64(o.units) }
