package traced

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/rates"
)

const (
	// A fix gets fewestFixPairs of trials. One that looks like a gain gets more, until its interval reaches no further than exactGain.
	fewestFixPairs, mostFixPairs = 2, 8
	promisingGain, exactGain     = 1.05, 1.1
	// A fix whose gain is in doubt, and below smallGain, is given up after doubtSeconds of its own trials.
	smallGain, doubtSeconds = 1.2, 15
)

// compare times a changed loader in turns with the unchanged one.
func (s *Session) compare(ctx context.Context, tried *result.Tried, before, after *trial.Part) error {
	rule := func() map[*trial.Part]int {
		if more := s.morePairs(before.Trials, after.Trials, s.spent()); more > 0 {
			return map[*trial.Part]int{before: more, after: more}
		}
		return nil
	}
	if err := (trial.Loop{}).Run(ctx, []*trial.Part{after, before}, rule); err != nil {
		return err
	}
	tried.Before, tried.After = before.Rate(), after.Rate()
	return nil
}

// morePairs says how many more pairs of trials a fix gets, once the run has spent some seconds.
func (q Request) morePairs(before, after []result.Trial, spent float64) int {
	taken := len(after)
	if q.Trials > 0 || taken == 0 {
		return cmp.Or(q.Trials, fewestFixPairs) - taken
	}
	gain := result.Measured(after).ImagesPerSec / result.Measured(before).ImagesPerSec
	reach := math.Exp(rates.PairedReach(before, after, 0.95))
	unsure := taken == fewestFixPairs && leaveDoubt(pairGain(before[0], after[0]), pairGain(before[1], after[1]))
	switch {
	case taken >= mostFixPairs || gain < promisingGain && !unsure:
		return 0
	case taken == fewestFixPairs:
		return 2
	case gain <= reach && gain < smallGain && secondsOf(before, after) > doubtSeconds:
		return 0
	case gain <= reach || reach > exactGain && spent < exactSeconds:
		return 2
	}
	return 0
}

// leaveDoubt is true of two pairs that disagree, unless both were losses. They are too few to say that there is no gain.
func leaveDoubt(first, second float64) bool {
	better, worse := max(first, second), min(first, second)
	return better > 1 && better > exactGain*worse
}

func secondsOf(before, after []result.Trial) (seconds float64) {
	for _, one := range slices.Concat(before, after) {
		seconds += one.Seconds
	}
	return seconds
}

func pairGain(before, after result.Trial) float64 {
	return float64(after.Images) / after.Seconds * before.Seconds / float64(before.Images)
}
