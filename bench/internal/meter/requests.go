package meter

import (
	"slices"
	"sync"
	"time"

	"github.com/iobound/iobound/bench/internal/pagecache"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/loader"
)

// keptLatencies is how many of its latest requests a reader remembers.
const keptLatencies = 2048

// requestLog records a meter's requests to the storage. A nil one records nothing.
type requestLog struct {
	// readers has a log for each reader, used again in each turn. used counts those of this turn.
	readers []*readerLog
	used    int
	// deviceBytes were read in the turns that have ended, and deviceBefore is the counter at the start of this one.
	deviceBytes, deviceBefore int64
	counted                   bool
}

type readerLog struct {
	mu      sync.Mutex
	count   int
	bytes   int64
	evicted bool
	latest  []loader.Access
}

func (l *requestLog) begin() {
	if l != nil {
		l.used = 0
		l.deviceBefore, l.counted = host.DeviceReadBytes()
	}
}

func (l *requestLog) end() {
	if l != nil {
		now, _ := host.DeviceReadBytes()
		l.deviceBytes += now - l.deviceBefore
	}
}

// newObserver is for one reader.
func (l *requestLog) newObserver() func(loader.Access) {
	if l == nil {
		return nil
	}
	if l.used == len(l.readers) {
		l.readers = append(l.readers, &readerLog{})
	}
	l.used++
	return l.readers[l.used-1].add
}

func (r *readerLog) add(access loader.Access) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.count < keptLatencies {
		r.latest = append(r.latest, access)
	}
	r.latest[r.count%keptLatencies] = access
	r.count++
	r.bytes += int64(access.Bytes)
	r.evicted = r.evicted || access.Evicted
}

func (l *requestLog) each(use func(*readerLog)) {
	for _, r := range l.readers {
		r.mu.Lock()
		use(r)
		r.mu.Unlock()
	}
}

// Traffic is that of a paused meter of reading.
func (m *Meter) Traffic() pagecache.Traffic {
	t := pagecache.Traffic{DeviceBytes: -1}
	if m.requests.counted {
		t.DeviceBytes = m.requests.deviceBytes
	}
	m.requests.each(func(r *readerLog) {
		t.Bytes += r.bytes
		t.Evicted = t.Evicted || r.evicted
	})
	return t
}

// Latencies are those of a meter of reading. Either is nil if no request had that step.
func (m *Meter) Latencies() (open, read *result.Latency) {
	var opens, reads []time.Duration
	m.requests.each(func(r *readerLog) {
		for _, access := range r.latest {
			opens = append(opens, access.Open)
			reads = append(reads, access.Read)
		}
	})
	return latency(opens), latency(reads)
}

func latency(times []time.Duration) *result.Latency {
	times = slices.DeleteFunc(times, func(took time.Duration) bool { return took <= 0 })
	if len(times) == 0 {
		return nil
	}
	slices.Sort(times)
	return &result.Latency{P50: 1000 * times[len(times)/2].Seconds(), P99: 1000 * times[len(times)*99/100].Seconds()}
}
