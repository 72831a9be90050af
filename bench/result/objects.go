package result

import (
	"fmt"
	"slices"

	"github.com/iobound/iobound/internal/human"
)

// ObjectFileSystem is Storage.FileSystem for images in a bucket or on an HTTP server.
const ObjectFileSystem = "object storage"

// ObjectStorage is what a run asked of buckets and HTTP servers, from opening the data set to its last trial.
type ObjectStorage struct {
	// Requests includes the Retries. Throttled counts the answers that asked for fewer requests.
	Requests  int64 `json:"requests"`
	Retries   int64 `json:"retries"`
	Throttled int64 `json:"throttled"`
	// Bytes is how many arrived.
	Bytes int64 `json:"bytes"`
	// MaxRequests and MaxBytes are the caps. If CapReached, one of them interrupted the run.
	MaxRequests int64 `json:"max_requests"`
	MaxBytes    int64 `json:"max_bytes"`
	CapReached  bool  `json:"cap_reached,omitempty"`
	// FirstByteMillis is the time from a request to the start of its answer.
	FirstByteMillis Latency `json:"first_byte_ms"`
	// BytesPerSec is the rate of reading alone or, where that was not measured, the pipeline's.
	BytesPerSec float64 `json:"bytes_per_sec,omitempty"`
}

// InObjectStorage reports whether the images were read from a bucket or an HTTP server, which leaves every epoch cold.
func (s *Storage) InObjectStorage() bool { return s != nil && s.FileSystem == ObjectFileSystem }

// suggestForObjects names the changes that cannot be tried, since iobound writes nothing to a bucket.
func (a *advisor) suggestForObjects() {
	const notableReading = 0.25
	waitsForReads := a.verdict.Bound == "storage" || a.verdict.Bound == "loader" && a.readShare(a.supply.ImagesPerSec) >= notableReading
	if !a.Storage.InObjectStorage() || !waitsForReads {
		return
	}
	suggest := func(name, setting string, args ...any) {
		if !slices.ContainsFunc(a.fixes, func(f Fix) bool { return f.Name == name }) {
			a.suggest(Fix{Name: name, Setting: fmt.Sprintf(setting, args...)})
		}
	}
	if a.Storage.RequestPerImage && !a.linkIsFull() {
		suggest("pack", "Store the images in large shards, such as WebDataset's: each image now waits for a request of its own")
	}
	for _, e := range a.Experiments {
		if e.Name == "resize" && e.BytesShare > 0 && e.BytesShare < 1/minStageGain {
			suggest(e.Name, "Resize the images beforehand, to a short side of %d px, which leaves %s of the bytes to download", e.ShortSide, human.Percent(e.BytesShare))
		}
	}
	suggest("cache", "Copy the data set to a local disk when the job starts, or let your loader keep what it downloads: every epoch now downloads all %s", human.Bytes(a.Dataset.Bytes))
}

// linkIsFull reports whether bytes are the limit and not requests: more reads in flight gained nothing, and few were throttled.
func (a *advisor) linkIsFull() bool {
	const fewThrottled = 0.01
	s, o := a.Storage, a.ObjectStorage
	if a.verdict.Bound != "storage" || s.Cold == nil || o != nil && float64(o.Throttled) > fewThrottled*float64(o.Requests) {
		return false
	}
	more := slices.IndexFunc(s.Readers, func(p ReadPoint) bool { return p.Readers > a.Pipeline.Readers })
	return more >= 0 && s.Readers[more].ImagesPerSec < minStageGain*s.Cold.ImagesPerSec
}
