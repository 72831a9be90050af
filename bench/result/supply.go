package result

import "math"

// noticeableWait is the share of a job's time from which it counts as waiting for data.
const noticeableWait = 0.1

// supply is what loading delivers, before the copy to the GPUs.
type supply struct {
	Rate
	// from is "loader", "job", or empty for the machine.
	from string
	// lostToTrainer is the share of a loader's rate that it loses beside training.
	lostToTrainer float64
}

// supply takes the best evidence there is: the user's loader, then their job while it waits
// for data, then a stock DataLoader, then the machine.
func (r *Result) supply(m machine) supply {
	l, job := r.Loader, r.Achieved
	stock := l != nil && l.Source == "torch"
	switch {
	case (l == nil || stock) && job.waits():
		return supply{Rate: job.Rate, from: "job"}
	case l == nil, stock && job != nil && l.wellBelow(job.Rate):
		// A stand-in that the job outruns says nothing about the job's loader.
		return supply{Rate: m.Rate}
	}
	lost := r.lostToTrainer(l.CPUsUsed)
	return supply{Rate: r.loaderPace().times((1 - lost) * r.loaderWithHits(l.ImagesPerSec)), from: "loader", lostToTrainer: lost}
}

// throughCopy is what is left of supply after the copy to the GPUs. A job's own rate includes its copies.
func (r *Result) throughCopy(s supply) supply {
	copying := r.copyRate()
	switch {
	case copying == nil || s.from == "job" || s.ImagesPerSec <= copying.ImagesPerSec:
		return s
	case r.onGPU():
		s.Rate = *copying // the loader's batches need the copy that the machine's do not
		return s
	}
	return supply{Rate: *copying}
}

// copyRate is that of the copy to the GPUs, or nil if it was not measured or the batches need none.
func (r *Result) copyRate() *Rate {
	if r.Transfer == nil || r.trainsBehindGPUEngine() {
		return nil
	}
	return new(r.paceOf("transfer", func(r *Result) *Rate {
		if r.Transfer == nil {
			return nil
		}
		return &r.Transfer.Rate
	}))
}

func (a *Achieved) waits() bool {
	return a != nil && a.DataWaitShare != nil && *a.DataWaitShare > noticeableWait
}

// lostToTrainer is for a loader that was timed alone. Where it and the training processes
// together want more CPUs than there are, each gets its share of them.
func (r *Result) lostToTrainer(loader float64) float64 {
	trainer := r.Demand.CPUsUsed
	if loader <= 0 || trainer <= 0 {
		return 0
	}
	return max(0, 1-max(r.usableCPUs(), loader)/(loader+trainer))
}

// loaderWithHits is how much faster than cold a loader gets in later epochs.
func (r *Result) loaderWithHits(rate float64) float64 {
	return 1 / (1 - r.readShare(rate)*r.hitShare())
}

// fedRate is the rate of training that never waits for a loader, with the copy some times as fast as measured.
// Loading holds training back only if it is slower than this.
func (r *Result) fedRate(copyGain float64) Rate {
	copying := r.copyRate()
	switch {
	case r.trainsBehindGPUEngine():
		return r.sharedRate()
	case copying == nil:
		return r.Demand.Rate
	case r.Demand.Source != "probe":
		return r.Demand.with(copying.times(copyGain), math.Min) // a job's own rate includes its copies
	}
	// A usual loop copies on the stream that it computes on, so the two take turns.
	return r.Demand.with(copying.times(copyGain), func(a, b float64) float64 { return 1 / (1/a + 1/b) })
}
