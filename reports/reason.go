package reports

import (
	"fmt"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

// reason follows the answer with its cause, in a sentence or two. It may be empty.
func reason(r *result.Result) string {
	switch {
	case r.Trace != nil:
		return jobReason(r)
	case r.Interrupted && len(r.Pipeline.Trials) == 0:
		return "It ended before loading was measured."
	case r.Interrupted:
		return fmt.Sprintf("In %s, this machine loaded %s img/s with %s.", human.Count(len(r.Pipeline.Trials), "trial"),
			human.Number(r.Pipeline.ImagesPerSec), human.Count(r.Pipeline.Workers, "worker"))
	case r.Verdict == nil:
		return rateReason(r)
	case onlyMatchesAStage(r):
		return sentences("It runs at "+speedOf(r)+".", slowestRank(r))
	case r.Verdict.Bound == "unclear":
		return sentences(doubtReason(r), slowestRank(r))
	case r.Verdict.Bound == "gpu":
		return fedReason(r)
	}
	return sentences(cause(r), slowestRank(r))
}

// rateReason has the other rates of a run that measured loading alone.
func rateReason(r *result.Result) string {
	var total, loader string
	if r.Cluster != nil {
		total = fmt.Sprintf("If none waits for another, they load %s img/s.", human.Number(fullSpeed(r.Pipeline).ImagesPerSec))
	}
	if r.Loader != nil {
		loader = fmt.Sprintf("%s delivers %s img/s.", capitalised(r.Loader.Name()), human.Number(r.Loader.ImagesPerSec))
	}
	return sentences(total, loader)
}

// fedReason names what still costs time where loading keeps up.
func fedReason(r *result.Result) string {
	switch v := r.Verdict; {
	case r.Achieved == nil && v.SupplyFrom == "" && tooFewWorkers(r):
		return fmt.Sprintf("With %d workers, loading is fast enough.", v.Workers)
	case v.GPUWaitShare <= notableCopyShare && v.SupplyImagesPerSec >= r.Demand.ImagesPerSec:
		return ""
	case behindGPUEngine(r):
		return fmt.Sprintf("But decoding takes %s of the GPU's time.", human.Percent(v.GPUWaitShare))
	default:
		return fmt.Sprintf("But copying batches to the GPU takes %s of the time.", human.Percent(v.GPUWaitShare))
	}
}

// cause is for a verdict that blames a stage.
func cause(r *result.Result) string {
	switch v := r.Verdict; {
	case v.Bound == "loader" && standsIn(r):
		return "Cause: the DataLoader is too slow. " + limitAfterLoader(r)
	case v.Bound == "loader":
		return "Cause: your loader is too slow. " + limitAfterLoader(r)
	case v.Bound == "transfer":
		return fmt.Sprintf("Cause: copying batches to the GPU is too slow. Each step waits for its copy, which leaves %s img/s.", human.Number(v.PredictedImagesPerSec))
	case v.Bound == "storage" && r.Storage.InObjectStorage():
		return "Cause: reading from object storage is too slow."
	case v.Bound == "storage":
		return "Cause: reading from the storage is too slow."
	case heldBack(r):
		return fmt.Sprintf("Cause: decoding on the GPU (engine %s) is too slow while it also trains.", r.Pipeline.Engine)
	case onGPU(r):
		return fmt.Sprintf("Cause: decoding on the GPU (engine %s) is too slow.", r.Pipeline.Engine)
	}
	return sentences(fmt.Sprintf("Cause: decoding is too slow on %s.", human.Count(r.Host.CPUs, "CPU")), storageKeepsUp(r))
}

// storageKeepsUp says so where reading alone surely meets demand, and is empty otherwise.
func storageKeepsUp(r *result.Result) string {
	if reading := r.Storage.Rate(); reading != nil && !r.Dataset.Generated && reading.Interval[0] > r.Demand.ImagesPerSec {
		return "The storage is fast enough."
	}
	return ""
}

// limitAfterLoader says what a faster loader would meet.
func limitAfterLoader(r *result.Result) string {
	v := r.Verdict
	enough, machine := machineRate(v) > r.Demand.ImagesPerSec, human.Number(machineRate(v))
	switch {
	case enough && r.Demand.LowerBound:
		return fmt.Sprintf("%s could load %s img/s.", capitalised(here(r)), machine)
	case enough && onGPU(r):
		return fmt.Sprintf("Decoding on the GPU (engine %s) would be fast enough.", r.Pipeline.Engine)
	case v.SlowestStage == "decode" && onGPU(r):
		return fmt.Sprintf("Decoding on the GPU (engine %s) would give %s img/s.", r.Pipeline.Engine, machine)
	case enough && r.Dataset.Generated:
		return "The CPUs are fast enough."
	case enough:
		return "The storage and the CPUs are fast enough."
	case v.SlowestStage == "decode" && r.Pipeline.Engine == "go":
		return "The next limit is not known, since engine go is slower than other decoders."
	}
	return fmt.Sprintf("The next limit is %s, at %s img/s.", stageName(v.SlowestStage), machine)
}

// slowestRank is empty if no straggler holds training back.
func slowestRank(r *result.Result) string {
	if name := straggler(r); name != "" {
		return capitalised(name) + " holds the others up."
	}
	return ""
}

// doubtReason says why a verdict is unclear.
func doubtReason(r *result.Result) string {
	v := r.Verdict
	supply, demand := human.Number(v.SupplyImagesPerSec), human.Number(r.Demand.ImagesPerSec)
	switch v.Unclear {
	case "overlap":
		if total, between := betweenPaceAndTotal(r); between {
			return fmt.Sprintf("Training needs %s img/s. The ranks load %s in total, but only %s at the speed of the slowest.", demand, human.Number(total), supply)
		}
		if tooNoisy(r) {
			return noiseReason(r)
		}
		if r.Transfer != nil && r.Demand.Source == "probe" && !behindGPUEngine(r) {
			demand += ", less the time for the copy to the GPU"
		}
		return fmt.Sprintf("The two rates are too close: loading gives %s img/s, and training needs %s.", supply, demand)
	case "noisy":
		return noiseReason(r)
	case "cpus_unused":
		full := judgedPoint(r)
		return sentences(fmt.Sprintf("Loading was too slow, but it got only %s of %s, and all of them would be enough.",
			twoDigits(full.ImagesPerSec*full.CPUMillisPerImage/1000), human.Count(r.Host.CPUs, "CPU")), othersSentence(r))
	case "memory":
		return "Loading was too slow, but there was too little memory to decode these images on every CPU."
	case "uneven_reads":
		return "Loading was too slow and its workers waited for reads, yet reading alone is fast enough."
	case "lower_bound":
		return fmt.Sprintf("Training needs at least %s img/s. How much more it could use was not measured.", demand)
	case "unlike_cache":
		if v.SupplyImagesPerSec < machineRate(v) {
			return "The loader ran at the speed of uncached reads. The data fits in memory, so later epochs may be faster."
		}
		return fmt.Sprintf("The loader gave %s img/s and the storage only %s, so the loader read from a cache or from other data.", supply, human.Number(machineRate(v)))
	case "unfinished":
		return "Your command stopped printing or reached its time limit, so its rate may hide a stall."
	case "cpu_only":
		return "It never used a GPU, so its rate says nothing about one."
	case "data_timer":
		return fmt.Sprintf("Your job's own timer says that it waits for data %s of the time, which does not fit the measured rates.", human.Percent(*r.Achieved.DataWaitShare))
	case "job_slower":
		return "Your job is slower than both the training step and the loading that were measured."
	case "job_faster":
		return "Your job is faster than the measured rates allow."
	}
	return "Loading was too slow, but iobound used Go's decoders, which are slower than the usual ones."
}

func noiseReason(r *result.Result) string {
	spread := trialSpread(r)
	if spread == "" {
		return "One trial is too few to tell what the limit is."
	}
	return sentences("The measurement was too noisy: "+spread+".", othersSentence(r))
}

func othersSentence(r *result.Result) string {
	if used := usedByOthers(r); used != "" {
		return "Other processes used " + used + "."
	}
	return ""
}
