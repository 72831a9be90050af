package stop

import (
	"context"
	"math"
	"slices"

	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/rates"
)

// WorthTrying is the least gain in a stage that a verdict lists as a fix.
const WorthTrying = 1.15

// gainLooks are the pairs of trials at each look.
var gainLooks = []int{4, 7, 11}

// Compare gives a part and some changes to it turns, until each change has shown its gain or has too little to matter.
// A change's trials pair up with the first as many of the part's own.
func Compare(ctx context.Context, loop trial.Loop, before *trial.Part, changes ...*trial.Part) error {
	return loop.Run(ctx, append([]*trial.Part{before}, changes...), untilGain(before, changes))
}

// Before is the rate of the trials that took turns with a change's.
func Before(before, change *trial.Part) result.Rate {
	return result.Measured(slices.Clone(before.Trials[:min(len(before.Trials), len(change.Trials))]))
}

func untilGain(before *trial.Part, changes []*trial.Part) trial.StopRule {
	return func() map[*trial.Part]int {
		taken := len(before.Trials)
		next := slices.IndexFunc(gainLooks, func(pairs int) bool { return pairs > taken })
		if next < 0 || before.TooSlow {
			return nil
		}
		more := map[*trial.Part]int{}
		for _, change := range changes {
			// One that has sat out a look was decided, and its later trials would have no partners.
			if len(change.Trials) == taken && !change.TooSlow && (taken == 0 || gainInDoubt(before, change)) {
				more[change] = gainLooks[next] - taken
				more[before] = more[change]
			}
		}
		return more
	}
}

// gainInDoubt reports whether a change looks like a fix, and yet may gain nothing.
func gainInDoubt(before, change *trial.Part) bool {
	gain := change.Rate().ImagesPerSec / before.Rate().ImagesPerSec
	return gain >= WorthTrying && math.Log(gain) <= rates.PairedReach(before.Trials, change.Trials, earlyLevel)
}
