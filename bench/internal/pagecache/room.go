package pagecache

import (
	"github.com/iobound/iobound/bench/internal/ranks"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/loader"
)

// cacheShare is the share of the available memory that training leaves to the page cache.
const cacheShare = 0.9

// nodeMemory adds up the shares of a node's ranks. Ranks in pods of their own each bring their pod's.
func nodeMemory(group *ranks.Group, share int64) (bytes int64, err error) {
	if group == nil {
		return share, nil
	}
	shares, err := ranks.Gather(group, "the memory", share)
	for rank, one := range shares {
		if group.Allocations[rank].Node == group.Allocation().Node {
			bytes += one
		}
	}
	return bytes, err
}

// roomFor gives how many bytes of a data set can stay cached on a node with some memory available.
// limit is nil unless the file system has one of its own.
func roomFor(data loader.Info, own *host.Cache, memory int64) (room float64, limit *result.CacheLimit) {
	room = cacheShare * float64(memory)
	if own == nil {
		return room, nil
	}
	if own.Apart || float64(own.Bytes) < room {
		room = float64(own.Bytes)
	}
	limit = &result.CacheLimit{Name: own.Name, Setting: own.Setting, Assumed: own.Assumed}
	if inFiles := float64(own.Files) * bytesPerFile(data); inFiles > 0 && inFiles < room {
		room = inFiles
		limit.Files = int(own.Files)
		limit.Setting = own.FilesSetting
	}
	limit.Bytes = int64(room)
	return room, limit
}

func bytesPerFile(data loader.Info) float64 {
	files := data.Images
	if data.Packed || data.Shards > 0 {
		files = data.Shards // RecordIO is taken as one
	}
	return float64(data.Bytes) / float64(max(1, files))
}
