package result

import "cmp"

const (
	// A job waits if free data would speed it up by waitingGain. The interval must then lie above
	// leastWaitingGain or, for a job that does not wait, below mostFedGain.
	waitingGain      = 1 / (1 - noticeableWait)
	leastWaitingGain = 1.03
	mostFedGain      = 1.2
	// A job that spends less of its time inside next() gets its batches at once.
	negligibleWait = 0.03
	// GPUs that run a kernel for less of the time than idleGPU are mostly idle. Above fullGPU they cannot be waiting much.
	idleGPU, fullGPU = 0.5, 0.9
)

// judgeTrace compares the job with itself on free data. The machine's ceiling decides nothing but whether a slow stage is the hardware's.
func (r *Result) judgeTrace() *Verdict {
	t, loss := r.Trace, r.lossToData()
	v := &Verdict{
		SupplyImagesPerSec: r.Loader.ImagesPerSec, SupplyFrom: "loader", Workers: r.Loader.Workers, Assumed: r.assumedOfTrace(),
		PredictedImagesPerSec: r.Achieved.ImagesPerSec, GPUWaitShare: max(0, 1-1/loss.value),
		EpochImages: cmp.Or(t.DataLoader.EpochBatches*t.DataLoader.BatchSize*len(t.Ranks), t.DataLoader.Samples),
	}
	v.EpochSeconds = float64(v.EpochImages) / v.PredictedImagesPerSec
	v.Bound, v.Unclear = r.tracedBound(loss)
	if pinned := r.triedGain("pin_memory"); v.Bound == "gpu" && pinned >= waitingGain {
		// A replay copies its batches as slowly as the job does.
		v.Bound, v.Cause, v.GPUWaitShare = "transfer", "transfer", 1-1/pinned
	}
	if v.Bound == "loader" {
		v.Cause = r.cause(loss)
		v.WaitsHidden = r.hidesWaits()
	}
	v.TrainerBound = v.Bound == "gpu" && t.GPUBusyShare != nil && *t.GPUBusyShare < idleGPU
	r.holdAgainstCeiling(v)
	v.Fixes, v.NoGain = r.tracedFixes(v, loss)
	return v
}

// lossToData is how many times as fast the job runs on free data.
func (r *Result) lossToData() gain { return pairedGain(r.Demand.Rate, r.Achieved.Rate) }

// tracedBound lets the rates choose the side, and their intervals only withdraw it.
func (r *Result) tracedBound(loss gain) (bound, why string) {
	waits, busy := loss.value >= waitingGain, r.Trace.GPUBusyShare
	timedAlone := !r.Trace.Observed
	switch {
	case r.Trace.Observed && waits && busy != nil && *busy > fullGPU:
		return "unclear", "data_timer" // the GPUs work through their queue while the job is inside next()
	case waits && (loss.low > leastWaitingGain || timedAlone && r.Loader.below(r.Demand.Rate)):
		return "loader", ""
	case !waits && (loss.high < mostFedGain || timedAlone && *r.Achieved.DataWaitShare < negligibleWait && r.Demand.below(r.Loader.Rate)):
		return "gpu", ""
	case loss.high/loss.low > mostFedGain*mostFedGain:
		return "unclear", "noisy"
	}
	return "unclear", "overlap"
}

// holdAgainstCeiling blames the hardware where iobound's own pipeline does no better than the job's loader.
func (r *Result) holdAgainstCeiling(v *Verdict) {
	if r.Pipeline.ImagesPerSec <= 0 {
		return
	}
	m := r.machine()
	v.SlowestStage, v.MachineImagesPerSec = m.slowest, m.ImagesPerSec
	if v.Cause == m.slowest && r.Loader.near(m.Rate) && m.below(r.Demand.Rate) && (v.Cause == "storage" || r.Pipeline.Engine != "go") {
		v.Bound = m.slowest
	}
}

func (r *Result) assumedOfTrace() []string {
	assumed := []string{}
	if r.Trace.Observed {
		assumed = append(assumed, "demand: the job's rate without its time inside next()")
	}
	if r.Trace.NoTraining {
		assumed = append(assumed, "training: a loop in which no backward pass was seen")
	}
	return assumed
}
