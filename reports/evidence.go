package reports

import (
	"cmp"

	"github.com/iobound/iobound/bench/result"
)

// These say what a verdict rests on.

func standsIn(r *result.Result) bool {
	return r.Verdict.SupplyFrom == "loader" && r.Loader.Source == "torch"
}

func onGPU(r *result.Result) bool { return r.Pipeline.Decoded != nil }

// behindGPUEngine reports whether the prediction is for batches that are decoded where they are used.
func behindGPUEngine(r *result.Result) bool { return onGPU(r) && r.Loader == nil && r.Achieved == nil }

// heldBack reports whether the verdict rests on a GPU engine's rate beside training, and not on its own.
func heldBack(r *result.Result) bool {
	v := r.Verdict
	return v != nil && onGPU(r) && r.Sharing != nil && v.SlowestStage == "decode" && machineRate(v) < r.Pipeline.ImagesPerSec
}

// trustsIdleDecoder reports whether a GPU engine meets demand on a rate that was measured only apart from training.
func trustsIdleDecoder(r *result.Result) bool {
	return r.Verdict.Bound == "gpu" && behindGPUEngine(r) && r.Sharing == nil && r.Pipeline.Decoded.GPU > 0
}

// onlyMatchesAStage reports whether the job runs at a stage's rate, with no demand known beyond its own.
func onlyMatchesAStage(r *result.Result) bool {
	return r.Verdict.RunningAt != "" && r.Demand.LowerBound && r.Demand.Origin != "" && r.Verdict.Unclear != "cpu_only"
}

func machineRate(v *result.Verdict) float64 {
	return cmp.Or(v.MachineImagesPerSec, v.SupplyImagesPerSec)
}

func tooFewWorkers(r *result.Result) bool {
	return r.Pipeline.Workers < r.Verdict.Workers && r.Pipeline.ImagesPerSec < r.Demand.ImagesPerSec
}

// wasSeen reports whether the share of time lost comes from the user's own job, and is no prediction.
func wasSeen(r *result.Result) bool {
	return r.Trace != nil || r.Demand.Source != "reference" && (r.Verdict.SupplyFrom == "job" || r.Achieved != nil && r.Verdict.Bound == "gpu")
}
