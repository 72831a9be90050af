// Package pagecache puts the page cache in the state that a measurement is for, and keeps it there.
package pagecache

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"github.com/iobound/iobound/bench/internal/pipeline"
	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/loader"
)

// State is what the page cache does for a measurement.
type State string

// The states.
const (
	AsFound State = ""
	Warm    State = "warm"
	Cold    State = "cold"
)

// ErrNowCached means that the data ran out in the state AsFound: trials before that may have
// read the disk and trials after it the page cache, so all must be taken again.
var ErrNowCached = errors.New("the data set is now cached")

// Cache is the page cache as one data set meets it.
type Cache struct {
	// State is the one that the verdict is for. Other is the opposite one if that is measured too, or else AsFound.
	State, Other State
	FileSystem   host.FileSystem
	// Samples are copies of some images, taken at random by Prepare.
	Samples []loader.Sample
	// FirstByteShare is the share of the time for those in which object storage had not yet begun to answer.
	FirstByteShare float64

	data    *loader.Dataset
	readers int
	// warmOrder reads only what is cached. It is nil if that is everything.
	order, warmOrder *pipeline.Order
	// evicted is set once cold reads have dropped pages, as they must where there are no direct reads.
	evicted atomic.Bool
	lap     lap
}

// lap follows an order through its first pass, in the state AsFound.
type lap struct {
	planned, taken int
	// looped is whether the whole data set had been read when timing began.
	looped bool
}

// New leaves the cache as it is found.
func New(w pipeline.Workload, o *pipeline.Order) *Cache {
	return &Cache{data: w.Data, readers: w.Layout(w.CPUs, o).Readers, order: o}
}

// NewWarm is for a data set that was just written, and is small enough to stay cached.
func NewWarm(w pipeline.Workload, o *pipeline.Order) *Cache {
	c := New(w, o)
	c.State = Warm
	return c
}

// Order is what to read in a state.
func (c *Cache) Order(state State) *pipeline.Order {
	if state == Warm && c.warmOrder != nil {
		return c.warmOrder
	}
	return c.order
}

// SweepState is the one in which settings of reading are compared: cold if that is measured at all, since they show most there.
func (c *Cache) SweepState() State {
	if c.Other == Cold {
		return Cold
	}
	return c.State
}

// AllWarm reports whether warm reads cover the whole data set.
func (c *Cache) AllWarm() bool { return c.warmOrder == nil }

// ReadOptions are for one reader in a state. observe may be nil.
func (c *Cache) ReadOptions(state State, observe func(loader.Access)) loader.ReadOptions {
	if state != Cold {
		return loader.ReadOptions{Observe: observe}
	}
	return loader.ReadOptions{Cold: true, Observe: func(access loader.Access) {
		if access.Evicted {
			c.evicted.Store(true)
		}
		if observe != nil {
			observe(access)
		}
	}}
}

// Enter comes before reading in a state. It warms the cache again where cold reads have emptied it.
func (c *Cache) Enter(ctx context.Context, state State) error {
	if state == Cold || !c.evicted.Swap(false) {
		return nil
	}
	s := &sampling{order: c.Order(Warm).Restarted(), deadline: time.Now().Add(pipeline.StallLimit), maxBytes: math.MaxInt64}
	return c.read(ctx, s, Warm)
}

// Plan starts timing anew, and says over how many trials a sequential order should be spread.
func (c *Cache) Plan(trials int) { c.lap = lap{planned: trials} }

// BeforeTrial notes whether timing begins on data that has all been read.
func (c *Cache) BeforeTrial() {
	if c.lap.taken == 0 {
		c.lap.looped = c.order.Looped()
	}
}

// AfterTrial takes an order to where the next trial should read, or returns ErrNowCached.
func (c *Cache) AfterTrial(o *pipeline.Order) error {
	if c.State != AsFound {
		o.Jump()
		return nil
	}
	if c.order.Looped() != c.lap.looped {
		return ErrNowCached
	}
	c.lap.taken++
	o.SkipTo(float64(c.lap.taken) / float64(c.lap.planned))
	return nil
}

// CountLoaderReads is for images that another program read in the run's order. It may return ErrNowCached.
func (c *Cache) CountLoaderReads(images int) error {
	c.order.MarkRead(images)
	if c.State == AsFound && c.order.Looped() != c.lap.looped && !c.data.Info().InMemory {
		return ErrNowCached
	}
	return nil
}

// Looped reports whether trials in the state AsFound read only what had been read before.
func (c *Cache) Looped() bool { return c.State == AsFound && c.lap.looped }
