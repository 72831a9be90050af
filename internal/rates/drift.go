package rates

import (
	"math"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/student"
)

const (
	// level is that of every interval in a result.
	level = 0.95
	// slowDrift is how far a shared machine's speed moves from one run to the next, even where a run's own trials agree.
	slowDrift = 0.1
)

// WithDrift widens an interval so that it holds the rate of the next run. That run has a
// scatter of its own, and meets a machine that has drifted meanwhile.
func WithDrift(rate result.Rate) result.Rate {
	if rate.Interval[1] == 0 || rate.DriftShare > 0 {
		return rate
	}
	return withParts(rate, reach(rate))
}

// AtLevel restates a rate's interval at another level of confidence.
func AtLevel(rate result.Rate, other float64) result.Rate {
	count := len(rate.Trials)
	if rate.Interval[1] == 0 || count < 2 {
		return rate
	}
	return withScatter(rate, scatter(rate)*student.Critical(count, other)/student.Critical(count, level))
}

// WithoutScatter restates a rate's interval as endless trials would leave it.
func WithoutScatter(rate result.Rate) result.Rate {
	if len(rate.Trials) == 0 {
		return rate
	}
	return withScatter(rate, 0)
}

// reach is half of an interval's width, as a logarithm.
func reach(rate result.Rate) float64 { return math.Log(rate.Interval[1] / rate.ImagesPerSec) }

// scatter is the part of reach that comes from the trials.
func scatter(rate result.Rate) float64 {
	return math.Sqrt(max(0, math.Pow(reach(rate), 2)-math.Pow(math.Log1p(rate.DriftShare), 2)))
}

func withScatter(rate result.Rate, scatter float64) result.Rate {
	if rate.DriftShare > 0 {
		return withParts(rate, scatter)
	}
	return withReach(rate, scatter)
}

func withParts(rate result.Rate, scatter float64) result.Rate {
	drift := math.Hypot(scatter, math.Log1p(slowDrift))
	rate.DriftShare = math.Expm1(drift)
	return withReach(rate, math.Hypot(scatter, drift))
}

func withReach(rate result.Rate, reach float64) result.Rate {
	rate.Interval = [2]float64{rate.ImagesPerSec / math.Exp(reach), rate.ImagesPerSec * math.Exp(reach)}
	return rate
}
