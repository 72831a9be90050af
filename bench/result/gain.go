package result

import (
	"math"

	"github.com/iobound/iobound/internal/student"
)

// gain is a ratio of two rates, with its 95% interval.
type gain struct{ low, value, high float64 }

var noGain = exactly(1)

// exactly is a gain that follows from arithmetic.
func exactly(factor float64) gain { return gain{factor, factor, factor} }

// gainOf is for rates that were measured apart.
func gainOf(after, before Rate) gain {
	afterLow, afterHigh := after.bounds()
	beforeLow, beforeHigh := before.bounds()
	value := after.ImagesPerSec / before.ImagesPerSec
	down := math.Hypot(math.Log(after.ImagesPerSec/afterLow), math.Log(beforeHigh/before.ImagesPerSec))
	up := math.Hypot(math.Log(afterHigh/after.ImagesPerSec), math.Log(before.ImagesPerSec/beforeLow))
	return gain{value / math.Exp(down), value, value * math.Exp(up)}
}

// pairedGain is for rates whose trials took turns, so that the machine's drift cancels.
func pairedGain(after, before Rate) gain {
	if len(after.Trials) < 2 || len(after.Trials) != len(before.Trials) {
		return gainOf(after, before)
	}
	value := after.ImagesPerSec / before.ImagesPerSec
	factor := math.Exp(student.PairedHalfWidth(logRates(before.Trials), logRates(after.Trials), confidence))
	return gain{value / factor, value, value * factor}
}

// counts reports whether a stage's gain is surely there, and large enough to be worth a change.
func (g gain) counts() bool { return g.value >= minStageGain && g.low > 1 }

// through applies a rising function.
func (g gain) through(f func(float64) float64) gain { return gain{f(g.low), f(g.value), f(g.high)} }

// atMost caps a gain.
func (g gain) atMost(most float64) gain {
	return g.through(func(factor float64) float64 { return min(factor, most) })
}

// trainingGain is what training gains if supply grows by a factor, and the rate of fed training becomes ceiling.
// The interval takes the worst and the best ends of all three.
func trainingGain(supply Rate, factor gain, fed, ceiling Rate) gain {
	supplyLow, supplyHigh := supply.bounds()
	fedLow, fedHigh := fed.bounds()
	ceilingLow, ceilingHigh := ceiling.bounds()
	at := func(supply, factor, fed, ceiling float64) float64 {
		return min(supply*factor, ceiling) / min(supply, fed)
	}
	value := at(supply.ImagesPerSec, factor.value, fed.ImagesPerSec, ceiling.ImagesPerSec)
	return gain{
		low:   min(value, at(supplyHigh, factor.low, fedLow, ceilingLow), at(supplyLow, factor.low, fedHigh, ceilingHigh)),
		value: value,
		high:  max(value, at(supplyLow, factor.high, fedHigh, ceilingHigh), at(supplyHigh, factor.high, fedLow, ceilingLow)),
	}
}
