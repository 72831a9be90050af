package rates

import (
	"math"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/student"
)

// PairedReach is half the width of a gain's interval, as a logarithm. It needs two or more pairs of trials that took turns.
func PairedReach(before, after []result.Trial, level float64) float64 {
	return student.PairedHalfWidth(logRates(before), logRates(after), level)
}

func logRates(trials []result.Trial) (logs []float64) {
	for _, rate := range OfTrials(trials) {
		logs = append(logs, math.Log(rate))
	}
	return logs
}
