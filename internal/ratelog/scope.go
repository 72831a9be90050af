package ratelog

import (
	"cmp"
	"fmt"
	"math"

	"github.com/iobound/iobound/internal/human"
)

// A batch size is a multiple of the lines' own if it is within these factors of one. A GPU's rate may be that of a single step.
const exactMultiple, roughMultiple = 1.04, 1.25

// Scope is what a log's lines may leave unsaid. Zero is unknown.
type Scope struct {
	// BatchSize is over all GPUs.
	BatchSize int
	// GPUs is how many the job uses, and VisibleGPUs a guess at that.
	GPUs, VisibleGPUs int
}

// measured is a series whose costs are the seconds for some images of the whole job.
type measured struct {
	streams [][]point
	images  float64
	// perBatch is set if those are a batch, and said is where their number comes from.
	perBatch bool
	said     string
}

// divides reports whether a batch is a whole number of times so many images.
func divides(images float64, batchSize int) bool {
	return multiple(images, batchSize, exactMultiple) > 0
}

// multiple is how many times so many images make a batch, or zero if no whole number does.
func multiple(images float64, batchSize int, factor float64) int {
	times := math.Round(float64(batchSize) / images)
	if images <= 0 || !within(factor, times*images, float64(batchSize)) {
		return 0
	}
	return int(times)
}

// measure gives a series its unit and its scope.
func (r *Reading) measure(s *series, scope Scope, loggedGPUs int) (m measured, err error) {
	if s.perBatch && scope.BatchSize == 0 && !s.showsBatch() && s.doubt&mayCountImages == 0 {
		return m, missingError{fmt.Errorf("its lines (%s), such as %q, count batches and do not say how many images one has; give --batch-size, the total over all GPUs", s.program, s.latest().line)}
	}
	for _, points := range s.byLength() {
		settled, err := s.settle(points, scope.BatchSize)
		if err != nil {
			return m, err
		}
		m.streams = append(m.streams, settled)
		if s.scope != oneNode {
			break
		}
	}
	own := medianOf(m.streams[0], func(p point) float64 { return p.images })
	if s.perBatch && (own == 0 || s.fits(m.streams[0], own, scope)) {
		m.perBatch = true
		m.images = float64(scope.BatchSize)
		m.said = human.Count(scope.BatchSize, "image") + " per batch, from --batch-size"
		return m, nil
	}
	if s.perBatch {
		m.streams[0] = perImage(m.streams[0], own)
		if scope.BatchSize > 0 && s.program != torchvision {
			r.warn("its lines show %s images per step, which does not go with --batch-size %d. Their own rate was used.", human.Number(own), scope.BatchSize)
		}
	}
	gpus, said, err := r.gpus(s, scope, loggedGPUs, own)
	m.images = float64(gpus)
	m.said = said
	return m, err
}

// fits reports whether the batch size is that of the steps whose rate the lines show, on one GPU or on all.
func (s *series) fits(points []point, own float64, scope Scope) bool {
	if s.scope == oneGPU {
		gpus := multiple(own, scope.BatchSize, roughMultiple)
		return gpus > 0 && gpus == cmp.Or(scope.GPUs, gpus)
	}
	withoutWait := medianOf(points, func(p point) float64 { return p.images - p.imagesInWait })
	return divides(own, scope.BatchSize) || divides(withoutWait, scope.BatchSize)
}

// perImage goes by the lines' own rate. A mean over many steps needs one batch size for all of them.
func perImage(points []point, own float64) []point {
	return each(points, func(p point) point {
		if p.total.value > 0 || p.images == 0 {
			return p.times(1 / own)
		}
		return p.times(1 / p.images)
	})
}

// gpus is how many times the lines' rate the whole job has, and why.
func (r *Reading) gpus(s *series, scope Scope, logged int, ownBatch float64) (count int, said string, err error) {
	line := s.latest().line
	switch {
	case s.scope == unsaid && len(s.streams) > 1 && s.rateRegex != "":
		whole := option{"the rate of the whole job", s.rateRegex, "rate"}
		return 0, "", lineError(line, fmt.Sprintf("is from one of %d ranks, and ", len(s.streams))+twoWays(option{"that rank's own rate", s.rateRegex, "gpu_rate"}, whole))
	case s.scope == unsaid:
		return 1, "taken to be for all GPUs together", nil
	case s.scope != oneGPU:
		return 1, "for all GPUs together", nil
	}
	count = scope.GPUs
	if count == 0 && scope.BatchSize > 0 && ownBatch >= 0.5 {
		count = max(1, int(math.Round(float64(scope.BatchSize)/ownBatch)))
	}
	if count == 0 && len(s.streams) > 1 {
		count = max(logged, len(s.streams))
	}
	count = cmp.Or(count, logged)
	if count == 0 && scope.VisibleGPUs != 1 && s.program != torchvision {
		return 0, "", missingError{lineError(line, "gives one GPU's rate, and does not say how many the job has; give --gpus, such as --gpus 0,1,2,3")}
	}
	if count == 0 {
		count = max(1, scope.VisibleGPUs)
		r.warn("its img/s is that of one GPU, and the job was assumed to use %d. If it does not, give --gpus or --batch-size.", count)
	}
	return count, "for each of " + human.Count(count, "GPU"), nil
}
