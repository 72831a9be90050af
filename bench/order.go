package bench

import (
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

// span is a run of units for one reader. Its samples' seeds count up from seed.
type span struct {
	first, end int
	seed       uint64
}

// order hands out a data set's spans, epoch after epoch. One order lasts a whole run, so
// that no trial reads what an earlier one left in the page cache unless the data runs out.
type order struct {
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

func newOrder(name string, data loader.Info, units int, seed uint64) *order {
	if data.Streams {
		o := orderOfSpans(units, 1, name != "sequential", seed)
		o.unitImages = max(1, data.Images/units)
		return o
	}
	spanUnits := 1
	if name == "chunk" || name == "sequential" && data.Packed {
		spanUnits = max(1, min(int(chunkBytes/sampleBytes(data)), units/minChunks))
	}
	return orderOfSpans(units, spanUnits, name != "sequential", seed)
}

func (o *order) spanImages() int { return o.spanUnits * max(1, o.unitImages) }

func orderOfSpans(units, spanUnits int, shuffle bool, seed uint64) *order {
	o := &order{units: units, spanUnits: spanUnits, spans: (units + spanUnits - 1) / spanUnits, rng: rand.New(rand.NewPCG(seed, 0))}
	if shuffle {
		o.shuffled = make([]uint32, o.spans)
		for i := range o.shuffled {
			o.shuffled[i] = uint32(i)
		}
	}
	return o
}

// only is the order over some of its spans, shuffled.
func (o *order) only(spans []span, seed uint64) *order {
	part := &order{units: o.units, spanUnits: o.spanUnits, spans: len(spans), unitImages: o.unitImages, rng: rand.New(rand.NewPCG(seed, 1))}
	for _, s := range spans {
		part.shuffled = append(part.shuffled, uint32(s.first/o.spanUnits))
	}
	return part
}

// anew is the same spans from the start of an epoch.
func (o *order) anew() *order {
	return &order{
		units: o.units, spanUnits: o.spanUnits, spans: o.spans, unitImages: o.unitImages, limit: o.limit,
		shuffled: slices.Clone(o.shuffled), rng: rand.New(rand.NewPCG(0, 0)),
	}
}

// sampleBytes is the average size of a stored image.
func sampleBytes(data loader.Info) int64 { return max(1, data.Bytes/int64(data.Images)) }

// take fills spans with the next ones.
func (o *order) take(spans []span) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for i := range spans {
		chosen := o.next
		if o.shuffled != nil {
			// One step of Fisher-Yates a span, so that no epoch starts with a pause.
			other := o.next + o.rng.IntN(o.spans-o.next)
			o.shuffled[o.next], o.shuffled[other] = o.shuffled[other], o.shuffled[o.next]
			chosen = int(o.shuffled[o.next])
		}
		o.next = (o.next + 1) % o.spans
		spans[i] = span{first: chosen * o.spanUnits, end: min((chosen+1)*o.spanUnits, o.units), seed: o.rng.Uint64()}
	}
}

// skipTo moves a sequential order forward to a share of the data set, so that a short run
// does not see only its beginning.
func (o *order) skipTo(share float64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.shuffled == nil && share < 1 && !o.looped() {
		o.next = max(o.next, int(share*float64(o.spans)))
	}
}

// jump moves a sequential order to a random place. It is for a set cache state, in which going back does no harm.
func (o *order) jump() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.shuffled == nil {
		o.next = o.rng.IntN(o.spans)
	}
}

// looped reports whether the whole data set has been read, and so is likely in the page cache.
func (o *order) looped() bool { return o.read.Load() >= int64(o.units) }
