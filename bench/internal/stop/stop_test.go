package stop

import (
	"math"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iobound/iobound/bench/internal/benchtest"
	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/rates"
	"github.com/iobound/iobound/internal/testkit"
)

// swinging is a rate that is some share above and below its mean in turn.
func swinging(mean, share float64) func(int) float64 {
	return func(i int) float64 { return mean * (1 + share*float64(1-i%2*2)) }
}

// inventedRun is a result whose pipeline is a part with invented trials, of which it has the planned ones.
func inventedRun(t *testing.T, demand float64, planned int, rate func(int) float64) (*result.Result, *trial.Part) {
	t.Helper()
	r := &result.Result{Host: result.Host{CPUs: 1}, Demand: &result.Demand{Rate: result.Rate{ImagesPerSec: demand}, Source: "stated"}}
	part := benchtest.Invented(planned, rate)
	part.AfterTrial = func() {
		r.Pipeline.Point = result.Point{Workers: 1, Rate: rates.WithDrift(part.Rate())}
		r.Pipeline.Sweep = []result.Point{r.Pipeline.Point}
	}
	testkit.Check(t, trial.Loop{}.Finish(t.Context(), part))
	return r, part
}

func settle(t *testing.T, demand float64, rate func(int) float64) (bound string, trials int) {
	t.Helper()
	r, part := inventedRun(t, demand, 5, rate)
	parts := []*trial.Part{part}
	testkit.Check(t, trial.Loop{}.Run(t.Context(), parts, UntilVerdict(r, parts)))
	return result.Judge(r).Bound, len(part.Trials)
}

func TestTrialsStopOnceMoreCouldNotChangeTheVerdict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for name, c := range map[string]struct {
			demand, noise float64
			bound         string
			trials        int
		}{
			"far below":             {3000, 0.1, "decode", 5},
			"far above":             {300, 0.1, "gpu", 5},
			"clear after more":      {1300, 0.1, "decode", 8},
			"too noisy to tell":     {1250, 0.3, "unclear", 12},
			"closer than the drift": {1020, 0.01, "unclear", 5},
		} {
			if bound, trials := settle(t, c.demand, swinging(1000, c.noise)); bound != c.bound || trials != c.trials {
				t.Errorf("%s: %s after %d trials, want %s after %d", name, bound, trials, c.bound, c.trials)
			}
		}
	})
}

func TestRepeatedLooksRarelyGiveTheWrongSide(t *testing.T) {
	const runs = 400
	synctest.Test(t, func(t *testing.T) {
		rng, wrong := rand.New(rand.NewPCG(1, 2)), 0
		for range runs {
			// Supply is a hair above demand, and so noisy that the allowance for drift is little help.
			if bound, _ := settle(t, 1e6, func(int) float64 { return 1e6 * math.Exp(0.5*rng.NormFloat64()-0.12) }); bound == "decode" {
				wrong++
			}
		}
		if wrong > runs/20 {
			t.Errorf("%d of %d verdicts were wrong", wrong, runs)
		}
	})
}

func TestOnlyAGainThatIsInDoubtGetsMorePairs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		drifting := swinging(1000, 0.3)
		times := func(gain func(int) float64) *trial.Part {
			return benchtest.Invented(0, func(i int) float64 { return drifting(i) * gain(i) })
		}
		before := times(swinging(1, 0))
		sure, none, doubtful, hopeless := times(swinging(2, 0.01)), times(swinging(1, 0.1)), times(swinging(1.3, 0.1)), times(swinging(1.2, 0.6))
		testkit.Check(t, Compare(t.Context(), trial.Loop{}, before, sure, none, doubtful, hopeless))
		for name, c := range map[string]struct {
			part *trial.Part
			want int
		}{"sure": {sure, 4}, "none": {none, 4}, "doubtful": {doubtful, 7}, "hopeless": {hopeless, 11}} {
			if pairs := len(c.part.Trials); pairs != c.want || len(Before(before, c.part).Trials) != pairs {
				t.Errorf("%s: %d pairs, want %d", name, pairs, c.want)
			}
		}
	})
}

func TestAGuardAddsTrialsUntilItCanTellOrItsTimeIsUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for name, c := range map[string]struct {
			guard       Guard
			outcome     string
			least, most int
		}{
			"a clear pass":    {Guard{Judges: true, Limits: result.Limits{MinRate: 500}, Budget: time.Hour}, "pass", 6, 6},
			"a close one":     {Guard{Judges: true, Limits: result.Limits{MinRate: 930}, Budget: time.Hour}, "pass", 12, 40},
			"too little time": {Guard{Judges: true, Limits: result.Limits{MinRate: 930}, Budget: 4 * time.Second}, "undecided", 10, 10},
			"a baseline":      {Guard{ForBaseline: true, Trials: 6, Limits: result.Limits{MinRate: 500, Tolerance: 0.9}, Budget: time.Hour}, "pass", 12, 12},
		} {
			g := c.guard
			g.Result, g.Pipeline = inventedRun(t, 1, 6, swinging(1000, 0.1))
			testkit.Check(t, trial.Loop{}.Run(t.Context(), g.Parts(), g.Rule()))
			if outcome, trials := result.Check(nil, g.sofar(), g.Limits).Outcome, len(g.Pipeline.Trials); outcome != c.outcome || trials < c.least || trials > c.most {
				t.Errorf("%s: %s after %d trials", name, outcome, trials)
			}
		}
	})
}
