// Package student gives Student's confidence intervals. Its callers pass logarithms of rates,
// since noise is a share of a rate, and an interval must never reach zero.
package student

import (
	"math"
	"sync"

	"github.com/aclements/go-moremath/stats"
)

// criticals remembers values by count and level. Each takes a search, and a guard asks for the same ones many times.
var criticals sync.Map

// Critical is Student's t for a two-sided interval around the mean of two or more values.
func Critical(count int, level float64) float64 {
	key := [2]float64{float64(count), level}
	known, found := criticals.Load(key)
	if !found {
		known = stats.InvCDF(stats.TDist{V: float64(count - 1)})(1 - (1-level)/2)
		criticals.Store(key, known)
	}
	return known.(float64)
}

// HalfWidth is that of the interval around the mean of two or more values.
func HalfWidth(values []float64, level float64) float64 {
	return Critical(len(values), level) * stats.StdDev(values) / math.Sqrt(float64(len(values)))
}

// PairedHalfWidth is that of the interval around the mean difference of two or more pairs.
// Whatever both halves of a pair met, such as a slow moment of the machine, cancels out.
func PairedHalfWidth(first, second []float64, level float64) float64 {
	differences := make([]float64, len(first))
	for i := range differences {
		differences[i] = second[i] - first[i]
	}
	return HalfWidth(differences, level)
}

// SteepestSlope is the upper end of the interval around the slope of y over x. It is infinite if they cannot show one.
func SteepestSlope(x, y []float64, level float64) float64 {
	if len(x) < 3 || !(stats.Variance(x) > 0) {
		return math.Inf(1)
	}
	centre := stats.Mean(x)
	spread := stats.Variance(x) * float64(len(x)-1)
	var slope float64
	for i := range x {
		slope += (x[i] - centre) * y[i] / spread
	}
	residuals := make([]float64, len(x))
	for i := range x {
		residuals[i] = y[i] - slope*x[i]
	}
	// The slope takes one more degree of freedom than a mean does.
	variance := stats.Variance(residuals) * float64(len(x)-1) / float64(len(x)-2)
	return slope + Critical(len(x)-1, level)*math.Sqrt(variance/spread)
}
