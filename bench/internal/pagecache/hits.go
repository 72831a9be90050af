package pagecache

import (
	"math"

	"github.com/iobound/iobound/bench/internal/ranks"
	"github.com/iobound/iobound/loader"
)

// nodeShares gives the share that a node's cache can hold of what later epochs need there, and the share of that which it reads in one.
// Some loaders keep a rank to its shard, and others deal the data out anew for each shuffle.
func nodeShares(group *ranks.Group, data loader.Info, order string, room float64) (held, turnover float64, err error) {
	if group == nil {
		return room / float64(data.Bytes), 1, nil
	}
	type shard struct{ Bytes, Room float64 }
	all, err := ranks.Gather(group, "the page cache", shard{float64(data.Bytes), room})
	whole, onNode := 0.0, map[int]float64{}
	for rank, s := range all {
		whole += s.Bytes
		onNode[group.Allocations[rank].Node] += s.Bytes
	}
	// The node that can hold the least sets the pace.
	held = math.Inf(1)
	for rank, s := range all {
		read, need := onNode[group.Allocations[rank].Node], whole
		if data.FixedShards || order == "sequential" {
			need = read
		}
		if s.Room/need < held {
			held, turnover = s.Room/need, max(read/need, 1.0/ranks.MaxSize)
		}
	}
	return held, turnover, err
}

// hitShare is for a cache that holds a share of the data and drops what was used longest ago, on a node that is
// dealt a share of the data, its turnover, each epoch. An image is found if what is read between its two turns
// fits. In a fixed order it never does. With a turnover of 1, the sum comes to f + (1-f) ln(1-f).
func hitShare(held, turnover float64, order string) (hits float64) {
	if order == "sequential" || !(held > 0 && held < 1) {
		return 0
	}
	const places = 1000
	// unread is the share of the data that the whole epochs between the turns left out, this image included.
	for unread := 1.0; unread > 1-held; unread *= 1 - turnover {
		for place := range places {
			left := unread * (1 - turnover*(float64(place)+0.5)/places)
			// The second turn must come before the rest of the cache has been used up.
			hits += unread * min(max(1-(1-held)/left, 0), turnover) / places
		}
	}
	return hits
}
