package result

import "slices"

// Workers that lose this share of their time to reads are held up by storage, whatever its own trials showed.
const (
	mostlyStarved = 0.4
	// nearlyAlways is the same for a GPU engine.
	nearlyAlways = 0.9
)

// machine is what the storage and the decoders can deliver, whatever loader runs on them.
type machine struct {
	Rate
	// slowest is "storage" or "decode".
	slowest string
	// full is the pipeline on all CPUs.
	full Point
	// reading is the storage alone in later epochs, or nil if the data is in memory.
	reading *Rate
	// decoding is what the CPUs could deliver if the pipeline had all of their time, or zero if that is not known.
	decoding float64
}

func (r *Result) machine() machine {
	if len(r.Ranks) > 0 {
		return r.slowestMachine()
	}
	full := r.onAllCPUs()
	m := machine{Rate: full.Rate, slowest: r.slowerOfStorageAndDecode(full), full: full, reading: r.readingWithHits()}
	if !r.onGPU() && full.CPUMillisPerImage > 0 {
		m.decoding = max(full.ImagesPerSec, r.usableCPUs()*1000/full.CPUMillisPerImage)
	}
	// The pipeline's rate includes reading, so storage can only lower it by being erratic.
	if storage := r.Storage.Rate(); storage != nil && storage.ImagesPerSec < m.ImagesPerSec {
		m.Rate = *storage
	}
	if m.slowest == "storage" {
		r.addCacheHits(&m)
	}
	if rate, heldBack := r.besideTraining(full.Rate, full.Decoded); heldBack && rate.ImagesPerSec < m.ImagesPerSec {
		m.Rate, m.slowest = rate, "decode"
	}
	return m
}

// readingWithHits is the rate of storage once the page cache serves its share of the reads.
func (r *Result) readingWithHits() *Rate {
	storage, hits := r.Storage.Rate(), r.hitShare()
	if storage == nil || hits <= 0 {
		return storage
	}
	rate := storage.times(1 / (1 - hits))
	if warm := r.Storage.Warm; warm != nil && warm.ImagesPerSec > storage.ImagesPerSec && warm.ImagesPerSec < rate.ImagesPerSec {
		return warm
	}
	return &rate
}

// addCacheHits raises a rate that was measured cold to that of later epochs.
func (r *Result) addCacheHits(m *machine) {
	hits, warm := r.hitShare(), r.Pipeline.Warm
	if hits <= 0 || warm == nil || warm.ImagesPerSec <= m.ImagesPerSec {
		return
	}
	m.Rate = m.times(1 / (1 - hits))
	if m.ImagesPerSec <= warm.ImagesPerSec {
		return
	}
	m.Rate = *warm
	// On a mount that the cache does not help, it is still reading that holds the warm rate down.
	if r.Storage.Warm != nil && warm.wellBelow(*r.Storage.Warm) {
		m.slowest = "decode"
	}
}

// withCopy is the machine with the copy to the GPUs as a third stage, which makes slowest "transfer" if it is.
func (r *Result) withCopy(m machine) machine {
	if copying := r.copyRate(); copying != nil && !r.onGPU() && copying.ImagesPerSec < m.ImagesPerSec {
		m.Rate, m.slowest = *copying, "transfer"
	}
	return m
}

// onAllCPUs is the point that shows what the machine can do: the one asked for if that uses
// every CPU, or else the one with a worker a CPU.
func (r *Result) onAllCPUs() Point {
	if len(r.Ranks) > 0 && len(r.Pipeline.Sweep) > 0 {
		return r.Pipeline.Sweep[len(r.Pipeline.Sweep)-1] // the ranks' workers may be more than their CPUs
	}
	i := slices.IndexFunc(r.Pipeline.Sweep, func(p Point) bool { return p.Workers == r.Host.CPUs })
	if r.Pipeline.Workers >= r.Host.CPUs || i < 0 {
		return r.Pipeline.Point
	}
	return r.Pipeline.Sweep[i]
}

// CPUShare is the share that the pipeline used of the CPUs that its workers could have.
func (p Point) CPUShare(cpus int) float64 {
	return p.ImagesPerSec * p.CPUMillisPerImage / 1000 / float64(min(p.Workers, cpus))
}

// SlowedByMemory reports whether the bound on memory kept CPUs idle that had a worker.
func (p Point) SlowedByMemory(cpus int) bool {
	const nearlyAll = 0.9
	return float64(p.Workers)*(1-p.MemoryWaitShare) < nearlyAll*float64(min(p.Workers, cpus))
}

// slowerOfStorageAndDecode holds storage against what the CPUs could decode if reads never kept them waiting.
func (r *Result) slowerOfStorageAndDecode(full Point) string {
	if storage := r.Storage.Rate(); storage != nil && r.onGPU() {
		// Its workers spend little CPU time, and wait for reads whenever the GPU has just taken a chunk.
		if full.ImagesPerSec >= alike*storage.ImagesPerSec || full.StarvedShare > nearlyAlways {
			return "storage"
		}
		return "decode"
	}
	// Either clock alone can mislead: other processes take CPU time, and spare workers wait anyway.
	used := full.CPUShare(r.Host.CPUs)
	if share := r.Host.CPUShare; share > 0 {
		used *= max(1, float64(min(full.Workers, r.Host.CPUs))/share)
	}
	lostToReads := min(full.StarvedShare, max(0, 1-used))
	if storage := r.Storage.Rate(); storage != nil && (storage.ImagesPerSec*(1-lostToReads) < full.ImagesPerSec || lostToReads > mostlyStarved) {
		return "storage"
	}
	return "decode"
}
