// Package rates does arithmetic on the rates of a result.
package rates

import (
	"slices"

	"github.com/iobound/iobound/bench/result"
)

// kneeShare is the share of the best rate from which more workers or readers gain little.
const kneeShare = 0.9

// Scaled multiplies a rate and its interval. The trials stay as they were measured.
func Scaled(rate result.Rate, factor float64) result.Rate {
	rate.ImagesPerSec, rate.Interval = rate.ImagesPerSec*factor, [2]float64{rate.Interval[0] * factor, rate.Interval[1] * factor}
	return rate
}

// Sum is the rate of some processes whose trials ran side by side. Its interval comes from the
// summed trials, since what one loses to the others they gain.
func Sum(each []result.Rate) result.Rate {
	total, count := 0.0, len(each[0].Trials)
	for _, rate := range each {
		total, count = total+rate.ImagesPerSec, min(count, len(rate.Trials))
	}
	if count == 0 {
		return result.Rate{ImagesPerSec: total, Basis: each[0].Basis}
	}
	trials := make([]result.Trial, count)
	for i := range trials {
		perSec := 0.0
		for _, rate := range each {
			trials[i].Images += rate.Trials[i].Images
			perSec += float64(rate.Trials[i].Images) / rate.Trials[i].Seconds
		}
		trials[i].Seconds = float64(trials[i].Images) / perSec
	}
	// A process's trials differ in length, so these would add up to a little more than its rate.
	excess := result.Measured(trials).ImagesPerSec / total
	for i := range trials {
		trials[i].Seconds *= excess
	}
	if each[0].DriftShare > 0 {
		return WithDrift(result.Measured(trials))
	}
	return result.Measured(trials)
}

// Knee is the first of some points that comes near the best.
func Knee[P any](points []P, rate func(P) float64) P {
	best := 0.0
	for _, p := range points {
		best = max(best, rate(p))
	}
	return points[slices.IndexFunc(points, func(p P) bool { return rate(p) >= kneeShare*best })]
}

// OfTrials gives each trial's images per second.
func OfTrials(trials []result.Trial) (each []float64) {
	for _, one := range trials {
		each = append(each, float64(one.Images)/one.Seconds)
	}
	return each
}
