package ratelog

import (
	"fmt"
	"slices"

	"github.com/iobound/iobound/internal/human"
)

const (
	// A reading is borne out by the lines' time stamps if it is within this factor of them, over so many seconds.
	stampFactor, stampSeconds = 1.35, 5
	// Without a unit, a step time from this figure on may as well be in milliseconds.
	longestPlainStep = 30
	// A data time that exceeds the step time in this share of the lines is no part of it.
	apartShare = 0.1
)

// settle gives the points with costs that are a step's or an image's seconds, waits included, or says why it cannot.
func (s *series) settle(points []point, batchSize int) ([]point, error) {
	last := points[len(points)-1]
	switch {
	case s.doubt&noRateUnit != 0:
		rate := human.Number(1 / last.cost.value)
		return nil, lineError(last.line, twoWays(option{rate + " images a second", s.rateRegex, "rate"}, option{rate + " batches a second", s.rateRegex, "batches"}))
	case s.doubt&mayCountImages != 0:
		time := human.Seconds(last.cost.value)
		return nil, lineError(last.line, twoWays(option{time + " per batch", s.timeRegex, "time"}, option{time + " per image", s.timeRegex, "image_time"}))
	case s.source == fromBar && s.role == either && s.perBatch && looksLikeImages(points, batchSize):
		const regex = `(?P<%s>[\d.]+)it/s`
		rate := human.Number(1 / last.cost.value)
		return nil, lineError(last.line, twoWays(option{rate + " batches a second", regex, "batches"}, option{rate + " images a second", regex, "rate"}))
	case s.imageTime:
		points = each(points, func(p point) point {
			p.cost = p.cost.times(float64(batchSize))
			return p
		})
	}
	points, err := s.settleTime(points)
	if err != nil {
		return nil, err
	}
	if s.waitApart || s.source == fromFields && s.timed && leavesWaitOut(points, batchSize) {
		points = each(points, func(p point) point {
			p.images += p.imagesInWait
			return p.withWait()
		})
	}
	return points, nil
}

// looksLikeImages reports whether a long bar moves by whole batches, or faster than a model can step.
func looksLikeImages(points []point, batchSize int) bool {
	const quickest, enoughCounts, smallestBatch = 5e-3, 4, 8
	last := points[len(points)-1]
	divisor := batchSize
	for _, p := range points {
		if p.step != p.length {
			divisor = commonDivisor(divisor, p.step)
		}
	}
	movesByBatches := len(points) >= enoughCounts && divisor >= smallestBatch && last.cost.value < quickStep
	return batchSize > 1 && max(last.length, last.step) >= longEpoch && (movesByBatches || last.cost.value < quickest)
}

// settleTime finds out whether a time is one step's, that of the steps since the line before, or a clock's; and its unit.
func (s *series) settleTime(points []point) ([]point, error) {
	if s.doubt == 0 || points[0].images > 0 && s.doubt&noTimeUnit == 0 {
		return points, nil
	}
	last := points[len(points)-1]
	time := medianOf(points, func(p point) float64 { return p.cost.value })
	gap := stepsApart(points)
	stamped := stampedStep(points)
	mayBeSpan := s.doubt&(bareTime|likelyStep) != 0 && last.total.value == 0 && gap > 1
	switch {
	case s.doubt&bareTime != 0 && isClock(points):
		return asClock(points), nil
	case within(stampFactor, stamped, time):
		return points, nil
	case mayBeSpan && within(stampFactor, stamped, time/gap):
		return scaled(points, 1/gap), nil
	case s.doubt&noTimeUnit != 0 && within(stampFactor, stamped, time/1000):
		return scaled(points, 1e-3), nil
	case s.doubt&bareTime != 0 && gap != 1:
		printed := human.Seconds(last.cost.value)
		return nil, lineError(last.line, twoWays(option{printed + " for one step", s.timeRegex, "time"}, option{printed + " for all steps since the line before", s.timeRegex, "span"}))
	case s.doubt&noTimeUnit != 0 && time >= longestPlainStep:
		printed := human.Number(last.cost.value)
		return nil, lineError(last.line, twoWays(option{printed + " seconds", s.timeRegex, "time"}, option{printed + " milliseconds", s.timeRegex, "time_ms"}))
	}
	return points, nil
}

// stepsApart is the usual count of steps from one line to the next, or zero if they do not say.
func stepsApart(points []point) float64 {
	var gaps []float64
	for i, p := range points[1:] {
		if p.continues(points[i]) {
			gaps = append(gaps, float64(p.step-points[i].step))
		}
	}
	return median(gaps)
}

// stampedStep is the seconds per step by the lines' time stamps, or zero if they show too little.
func stampedStep(points []point) float64 {
	var seconds, steps float64
	for i, p := range points[1:] {
		if before := points[i]; p.continues(before) && !p.paused && before.stamp > 0 && p.stamp >= before.stamp {
			seconds += p.stamp - before.stamp
			steps += float64(p.step - before.step)
		}
	}
	if seconds < stampSeconds {
		return 0
	}
	return seconds / steps
}

// isClock reports whether the time rises with the steps, from their start or from 1970.
func isClock(points []point) bool {
	const since1970, startFactor = 1e9, 3
	rises := 0
	for i, p := range points[1:] {
		if before := points[i]; p.continues(before) {
			pace := (p.cost.value - before.cost.value) / float64(p.step-before.step)
			if pace <= 0 {
				return false
			}
			if p.cost.value > since1970 || startFactor*pace*float64(p.step) > p.cost.value {
				rises++
			}
		}
	}
	return rises >= max(loopLines-1, len(points)/2)
}

// asClock keeps the lines that follow another, each with the time per step since that one.
func asClock(points []point) (steps []point) {
	for i, p := range points[1:] {
		if before := points[i]; p.continues(before) {
			p.cost = figure{p.cost.value - before.cost.value, 0}.times(1 / float64(p.step-before.step))
			steps = append(steps, p)
		}
	}
	return steps
}

// leavesWaitOut reports whether the data time is too long to be a part of the step time, or the lines' own rate shows that it is none.
func leavesWaitOut(points []point, batchSize int) bool {
	longer := 0
	for _, p := range points {
		if p.wait > p.cost.value+2*p.cost.slack {
			longer++
		}
	}
	without := medianOf(points, func(p point) float64 { return p.images })
	with := medianOf(points, func(p point) float64 { return p.images + p.imagesInWait })
	return float64(longer) > apartShare*float64(len(points)) || !divides(without, batchSize) && divides(with, batchSize)
}

// stampWarning is empty unless the lines' time stamps show that their timer misses much of a step.
func stampWarning(points []point) string {
	var seconds float64
	for _, p := range points {
		seconds += p.cost.value / float64(len(points))
	}
	if stamped := stampedStep(points); stamped > stampFactor*seconds {
		return fmt.Sprintf("its lines say %s per step, but their time stamps show %s. If its timer misses some of the time, the rate is too high.", human.Seconds(seconds), human.Seconds(stamped))
	}
	return ""
}

func each(points []point, change func(point) point) []point {
	points = slices.Clone(points)
	for i, p := range points {
		points[i] = change(p)
	}
	return points
}

func scaled(points []point, factor float64) []point {
	return each(points, func(p point) point {
		p.images *= factor
		p.imagesInWait *= factor
		return p.times(factor)
	})
}
