package pagecache

import (
	"context"
	"sync/atomic"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/loader"
)

// prepareObjects is Prepare for images in object storage. No cache keeps them, so there is only the cold state.
func (c *Cache) prepareObjects(ctx context.Context, q Request) (*result.Storage, error) {
	c.State = Cold
	c.FileSystem.Type = result.ObjectFileSystem
	var waiting, receiving atomic.Int64
	err := c.sampleCold(ctx, q, func(access loader.Access) {
		waiting.Add(int64(access.Open))
		receiving.Add(int64(access.Read))
	})
	c.FirstByteShare = float64(waiting.Load()) / float64(max(1, waiting.Load()+receiving.Load()))
	info := c.data.Info()
	return &result.Storage{State: string(Cold), FileSystem: result.ObjectFileSystem, RequestPerImage: !info.Packed && !info.Streams}, err
}
