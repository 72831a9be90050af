package bench

import (
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/dataset"
)

const thumbnails = 12

// profile describes the sample, or is nil if none of it is an image.
func (r *runner) profile() *result.Profile {
	var profiler dataset.Profiler
	for i := range r.samples {
		profiler.Add(&r.samples[i])
	}
	p := profiler.Profile()
	if p != nil && !r.config.NoThumbnails {
		p.Thumbnails = dataset.Thumbnails(r.samples, r.config.Decode, r.config.Seed, min(thumbnails, r.config.BatchSize))
	}
	return p
}
