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
