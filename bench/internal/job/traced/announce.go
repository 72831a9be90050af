package traced

import (
	"slices"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/rates"
)

const (
	// Long rounds make long trials. After lateSeconds, a plain verdict is told while they go on.
	lateSeconds = 25
	// It is plain that a job waits if every replay was plainLoss times as fast as any trial of the job or of its loader.
	plainLoss = 1.5
)

// announce tells the verdict, unless that has been done.
func (s *Session) announce() {
	if !s.announced {
		s.announced = true
		s.Announce()
	}
}

// announceIfPlain comes after each pair of trials. It changes none that follow.
func (s *Session) announceIfPlain() {
	if !s.announced && s.spent() > lateSeconds && plainlyWaits(s.out) {
		s.announce()
		s.Progress.Wait(measuring)
	}
}

func plainlyWaits(r *result.Result) bool {
	if r.Loader == nil || len(r.Demand.Trials) < 2 {
		return false
	}
	slowestReplay := slices.Min(rates.OfTrials(r.Demand.Trials))
	fastestFed := slices.Max(rates.OfTrials(slices.Concat(r.Achieved.Trials, r.Loader.Trials)))
	return slowestReplay >= plainLoss*fastestFed && result.Judge(r).Bound == "loader"
}
