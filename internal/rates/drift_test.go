package rates

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/iobound/iobound/bench/result"
)

func TestAnIntervalWithDriftHoldsTheNextRun(t *testing.T) {
	const runs = 1000
	rng := rand.New(rand.NewPCG(1, 2))
	// Each run meets the machine at another speed, and its trials scatter around that.
	run := func() result.Rate {
		speed, trials := 1e6*math.Exp(0.02*rng.NormFloat64()), make([]result.Trial, 5)
		for i := range trials {
			trials[i] = result.Trial{Images: int(speed * math.Exp(0.02*rng.NormFloat64())), Seconds: 1}
		}
		return result.Measured(trials)
	}
	holds := func(rate, next result.Rate) int {
		if next.ImagesPerSec >= rate.Interval[0] && next.ImagesPerSec <= rate.Interval[1] {
			return 1
		}
		return 0
	}
	plain, widened := 0, 0
	for range runs {
		rate, next := run(), run()
		plain += holds(rate, next)
		widened += holds(WithDrift(rate), next)
	}
	if plain > runs*2/3 || widened < runs*9/10 {
		t.Errorf("of %d next runs, the plain interval held %d and the widened one %d", runs, plain, widened)
	}
}

func TestRestatingAnIntervalKeepsItsParts(t *testing.T) {
	plain := result.Measured([]result.Trial{{Images: 900, Seconds: 1}, {Images: 1000, Seconds: 1}, {Images: 1100, Seconds: 1}})
	rate := WithDrift(plain)
	for name, c := range map[string]struct{ got, want float64 }{
		"the trials' part":    {scatter(rate), reach(plain)},
		"widened twice":       {reach(WithDrift(rate)), reach(rate)},
		"at the same level":   {reach(AtLevel(rate, level)), reach(rate)},
		"at 99%":              {scatter(AtLevel(rate, 0.99)), reach(plain) * 9.925 / 4.303},
		"with endless trials": {reach(WithoutScatter(rate)), math.Log1p(slowDrift)},
		"summed over ranks":   {reach(Sum([]result.Rate{rate, rate})), reach(rate)},
	} {
		if math.Abs(c.got-c.want) > 0.001 {
			t.Errorf("%s: %v, want %v", name, c.got, c.want)
		}
	}
}
