package result

import "math"

const (
	confidence = 0.95
	// loneTrialSpread is how far runs on a shared machine differ. It stands in for the
	// interval that a single trial cannot have.
	loneTrialSpread = 0.25
	// alike is the ratio down to which two programs count as equally fast.
	alike = 0.85
)

// Rate is a number of images a second, and what it rests on.
type Rate struct {
	ImagesPerSec float64 `json:"images_per_sec"`
	// Basis is "measured", "stated", "derived" or "reference".
	Basis string `json:"basis"`
	// Interval is the 95% confidence interval, where there are two trials or more.
	Interval [2]float64 `json:"interval,omitzero"`
	// DriftShare is what Interval allows, beyond the scatter of Trials, for the machine being
	// faster or slower in another run. The two add up in squares.
	DriftShare float64 `json:"drift_share,omitempty"`
	Trials     []Trial `json:"trials,omitempty"`
}

// Trial is a whole number of batches and the wall time they took.
type Trial struct {
	Images  int     `json:"images"`
	Seconds float64 `json:"seconds"`
}

// Calibration is the state of the machine during a trial. A list of them goes with a rate's trials,
// one for one. Very short trials, and those of a log, have none.
type Calibration struct {
	// Speed is the rounds of a fixed workload that a second of CPU time got through.
	Speed float64 `json:"speed"`
	// CPUsUsed is how many the trial kept busy, and CPUsFree how many other work left to it.
	CPUsUsed float64 `json:"cpus_used"`
	CPUsFree float64 `json:"cpus_free"`
}

// Measured is the rate of one or more trials: all their images over all their time. A median
// would hide stalls, which training does pay for.
func Measured(trials []Trial) Rate {
	var images, seconds float64
	for _, trial := range trials {
		images += float64(trial.Images)
		seconds += trial.Seconds
	}
	r := Rate{ImagesPerSec: images / seconds, Basis: "measured", Trials: trials}
	if len(trials) > 1 {
		// Noise is a share of a rate, so the interval is too. An additive one could reach zero,
		// and then no demand would be low enough for a verdict.
		factor := math.Exp(halfWidth(logRates(trials), confidence))
		r.Interval = [2]float64{r.ImagesPerSec / factor, r.ImagesPerSec * factor}
	}
	return r
}

func logRates(trials []Trial) []float64 {
	logs := make([]float64, len(trials))
	for i, trial := range trials {
		logs[i] = math.Log(float64(trial.Images) / trial.Seconds)
	}
	return logs
}

// times scales a rate, and the range that a verdict must hold over.
func (r Rate) times(factor float64) Rate {
	r.ImagesPerSec, r.Interval = r.ImagesPerSec*factor, [2]float64{r.Interval[0] * factor, r.Interval[1] * factor}
	return r
}

// below reports whether all of a rate's range is under all of another's.
func (r Rate) below(other Rate) bool {
	_, high := r.bounds()
	low, _ := other.bounds()
	return high < low
}

// wellBelow is for rates of different programs, which differ a little even where one limit holds both.
// It ignores the intervals, so that noise cannot change what a verdict is about.
func (r Rate) wellBelow(other Rate) bool { return r.ImagesPerSec < alike*other.ImagesPerSec }

// with combines two rates, and the ends of their ranges, by a function that rises with both.
func (r Rate) with(other Rate, combine func(a, b float64) float64) Rate {
	low, high := r.bounds()
	otherLow, otherHigh := other.bounds()
	return Rate{
		ImagesPerSec: combine(r.ImagesPerSec, other.ImagesPerSec),
		Interval:     [2]float64{combine(low, otherLow), combine(high, otherHigh)},
	}
}

// near reports whether two programs' rates could have one cause.
func (r Rate) near(other Rate) bool {
	return min(r.ImagesPerSec, other.ImagesPerSec) >= alike*max(r.ImagesPerSec, other.ImagesPerSec)
}

// bounds is the range that a verdict must hold over.
func (r Rate) bounds() (low, high float64) {
	switch {
	case r.Interval[1] > 0:
		return r.Interval[0], r.Interval[1]
	case len(r.Trials) == 1:
		return r.ImagesPerSec * (1 - loneTrialSpread), r.ImagesPerSec * (1 + loneTrialSpread)
	}
	return r.ImagesPerSec, r.ImagesPerSec
}

// reach is how far the interval reaches up, as a logarithm, without its allowance for drift.
func (r Rate) reach() float64 {
	if !positive(r.Interval[1]) {
		return 0
	}
	whole, drift := math.Log(r.Interval[1]/r.ImagesPerSec), math.Log1p(r.DriftShare)
	if whole <= drift || math.IsNaN(drift) {
		return 0
	}
	return math.Sqrt(whole*whole - drift*drift)
}
