package pagecache

import (
	"cmp"
	"context"
	"time"

	"github.com/iobound/iobound/bench/internal/ranks"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/host"
)

const (
	// cacheShare is the share of the available memory that training leaves to the page cache.
	cacheShare = 0.9
	// Warming takes little of the cache from other jobs.
	maxWarmBytes    = 1 << 30
	warmMemoryShare = 8
)

// Request says which state a run wants.
type Request struct {
	// Setting is "warm", "cold", or "both" for the state that training will live in.
	Setting string
	// Order is the name of the run's.
	Order string
	Seed  uint64
	// Time is how long to spend on warming, and MemoryBytes what the node has available.
	Time        time.Duration
	MemoryBytes int64
	Group       *ranks.Group
}

// Prepare chooses the state that the verdict is for, and reads a sample of the data. It returns what it found out.
func (c *Cache) Prepare(ctx context.Context, q Request) (*result.Storage, error) {
	info := c.data.Info()
	path := info.Paths[0]
	if extents := c.data.Extents(0, 1); extents != nil {
		path = cmp.Or(extents[0].Path, path)
	}
	c.FileSystem = host.FileSystemOf(path)
	held, turnover, err := nodeShares(q.Group, info, q.Order, cacheShare*float64(q.MemoryBytes))
	if err != nil {
		return nil, err
	}
	tooLarge, err := q.Group.Any("the cache's state", !c.FileSystem.InMemory() && (info.Bytes == 0 || held < 1))
	if err != nil {
		return nil, err
	}
	s := &result.Storage{FileSystem: c.FileSystem.Type, Fits: !tooLarge}
	switch {
	case q.Setting != "both":
		c.State = State(q.Setting)
	case s.Fits:
		c.State, c.Other = Warm, Cold
	default:
		c.State, c.Other = Cold, Warm
		s.HitShare = hitShare(held, turnover, q.Order)
	}
	s.State = string(c.State)
	if q.Setting == "cold" {
		sample := c.newSampling(q.Seed, q.Time, keptBytes)
		err := c.read(ctx, sample, Cold)
		c.Samples = sample.copies()
		return s, err
	}
	return s, c.warm(ctx, q, s)
}

// warm reads random parts of the data set, which warm trials then keep to.
func (c *Cache) warm(ctx context.Context, q Request, storage *result.Storage) error {
	info, start := c.data.Info(), time.Now()
	s := c.newSampling(q.Seed, q.Time, min(maxWarmBytes, q.Group.Allocation().Memory()/warmMemoryShare))
	if err := c.read(ctx, s, Warm); err != nil {
		return err
	}
	c.Samples = s.copies()
	spans, limit := s.warmSpans(c.readers)
	storage.WarmShare = float64(len(spans)) / float64(s.order.Len())
	if limit > 0 {
		storage.WarmShare = min(storage.WarmShare, float64(limit*len(spans))/float64(max(info.Images, s.images+1)))
	}
	if storage.WarmShare < 1 && s.images > 0 && !info.InMemory {
		c.warmOrder = s.order.Only(spans, limit, q.Seed)
		storage.AsFound = new(result.Measured([]result.Trial{{Images: s.images, Seconds: time.Since(start).Seconds()}}))
	}
	return nil
}
