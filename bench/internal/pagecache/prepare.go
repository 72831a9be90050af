package pagecache

import (
	"cmp"
	"context"
	"time"

	"github.com/iobound/iobound/bench/internal/ranks"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/loader"
)

const (
	// Warming takes little of the cache from other jobs.
	maxWarmBytes    = 1 << 30
	warmMemoryShare = 8
)

// FileSystemOf finds what the data is stored on. Tests replace it.
var FileSystemOf = host.FileSystemOf

// Request says which state a run wants.
type Request struct {
	// Setting is "warm", "cold", or "both" for the state that training will live in.
	Setting string
	// Order is the name of the run's.
	Order string
	Seed  uint64
	// Time is how long to spend on warming, and MemoryBytes the rank's share of what its node has available.
	Time        time.Duration
	MemoryBytes int64
	Group       *ranks.Group
}

// Prepare chooses the state that the verdict is for, and reads a sample of the data. It returns what it found out.
func (c *Cache) Prepare(ctx context.Context, q Request) (*result.Storage, error) {
	info := c.data.Info()
	if c.data.InObjectStorage() {
		return c.prepareObjects(ctx, q)
	}
	path := info.Paths[0]
	if extents := c.data.Extents(0, 1); extents != nil {
		path = cmp.Or(extents[0].Path, path)
	}
	c.FileSystem = FileSystemOf(path)
	memory, err := nodeMemory(q.Group, q.MemoryBytes)
	if err != nil {
		return nil, err
	}
	room, limit := roomFor(info, c.FileSystem.Cache, memory)
	held, turnover, err := nodeShares(q.Group, info, q.Order, room)
	if err != nil {
		return nil, err
	}
	tooLarge, err := q.Group.Any("the cache's state", !c.FileSystem.InMemory() && (info.Bytes == 0 || held < 1))
	if err != nil {
		return nil, err
	}
	s := &result.Storage{FileSystem: c.FileSystem.Type, Cache: limit, Fits: !tooLarge}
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
		return s, c.sampleCold(ctx, q, nil)
	}
	return s, c.warm(ctx, q, s)
}

func (c *Cache) sampleCold(ctx context.Context, q Request, observe func(loader.Access)) error {
	sample := c.newSampling(q.Seed, q.Time, keptBytes)
	sample.observe = observe
	err := c.read(ctx, sample, Cold)
	c.Samples = sample.copies()
	return err
}

// warmBytes is how much a rank may warm. It leaves half of a file system's own cache to the reads that are in flight, and to other files.
func warmBytes(own ranks.Allocation, limit *result.CacheLimit) int64 {
	bytes := min(maxWarmBytes, own.Memory()/warmMemoryShare)
	if limit != nil && limit.Bytes > 0 {
		return min(bytes, limit.Bytes/2/int64(own.Neighbours))
	}
	return bytes
}

// warm reads random parts of the data set, which warm trials then keep to.
func (c *Cache) warm(ctx context.Context, q Request, storage *result.Storage) error {
	info, start := c.data.Info(), time.Now()
	s := c.newSampling(q.Seed, q.Time, warmBytes(q.Group.Allocation(), storage.Cache))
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
