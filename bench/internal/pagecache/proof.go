package pagecache

import (
	"fmt"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

// provedShare leaves room for reads that were in flight when the counters were read.
const provedShare = 0.8

// Traffic is what cold reads asked for, and what a device read for them.
type Traffic struct {
	// DeviceBytes is negative where the system does not count them.
	Bytes, DeviceBytes int64
	Evicted            bool
}

// Prove goes by the process's own device reads. mincore cannot be used: it calls every page
// cached in a file that the user neither owns nor can write. Object storage needs no proof.
func (c *Cache) Prove(t Traffic) *result.ColdProof {
	if c.FileSystem.Type == result.ObjectFileSystem {
		return nil
	}
	proof := &result.ColdProof{Method: "direct"}
	if t.Evicted {
		proof.Method = "evict"
	}
	if t.DeviceBytes >= 0 && t.Bytes > 0 {
		proof.DeviceShare = new(float64(t.DeviceBytes) / float64(t.Bytes))
	}
	switch fs := c.FileSystem; {
	case fs.InMemory():
		proof.Doubt = fs.Type + " keeps its files in memory, so they are never cold"
	case fs.Served():
		proof.Doubt = fmt.Sprintf("they passed this machine's cache, but what serves this %s mount may have a cache of its own", fs.Type)
	case fs.HiddenCache != "":
		proof.Doubt = fs.HiddenCache
	case proof.DeviceShare == nil:
		proof.Doubt = "this system does not count a process's device reads"
	case *proof.DeviceShare < provedShare:
		proof.Doubt = fmt.Sprintf("a device read only %s of their bytes, so the rest may have come from a cache", human.Percent(*proof.DeviceShare))
	default:
		proof.Proved = true
	}
	return proof
}
