package reports

import (
	"fmt"
	"math"
	"slices"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

const (
	traceCommand     = "iobound run -- python train.py"
	notableCopyShare = 0.1
	// enoughShare is the share of demand from which a fix needs no alternative.
	enoughShare = 0.9
)

// fixIsEnough reports whether the first fix leaves nothing else to advise.
func fixIsEnough(r *result.Result) bool {
	v := r.Verdict
	return v.Fixes != nil && v.Fixes[0].PredictedImagesPerSec >= enoughShare*r.Demand.ImagesPerSec && v.Bound != "gpu"
}

// reasonToTrace says what measuring the user's job would add. It is empty if that is nothing, or if other advice comes first.
func reasonToTrace(r *result.Result) string {
	v := r.Verdict
	knowsLoader := r.Achieved != nil || r.Loader != nil && r.Loader.Source != "torch"
	switch {
	case v.Unclear == "cpu_only", knowsLoader && v.Bound == "gpu":
		return ""
	case !knowsLoader:
		return "To measure your own job and loader:"
	case v.Bound == "unclear":
		return "To measure your job from inside:"
	}
	return "To find the cause inside your loader, and try fixes there:"
}

// advice is for where no fix is enough. Its figures are measured, or derived from what was.
func advice(r *result.Result) string {
	v := r.Verdict
	switch {
	case onlyMatchesAStage(r) && v.Bound == "unclear":
		return "Data probably holds the job back. To learn by how much, add --network, or give the log of a run without data and --synthetic."
	case v.Bound == "unclear":
		return unclearAdvice(r)
	case v.Bound == "gpu":
		return gpuAdvice(r)
	case v.Bound != "loader" && hasFix(v, "straggler"):
		return "Look at the slow ranks first: at other work on their nodes, their mounts and their shards. Then run again."
	case v.Bound == "decode" && r.Pipeline.Engine == "nvjpeg":
		return "The GPU's decoder alone is too slow. Check what the CPUs add with --engine hybrid, or use smaller images."
	case v.Bound == "decode" && onGPU(r):
		return "The GPU's decoder and the CPUs together are too slow, so you need more CPUs or smaller images. A faster disk alone will not help."
	case v.Bound == "loader":
		return loaderAdvice(r)
	case v.Bound == "storage":
		return storageAdvice(r)
	case v.Bound == "transfer" && r.Settings.Pixels == "float32" && len(v.Fixes) == 0:
		return "Copy uint8 batches, a quarter of the size, and normalise them on the GPU. Check that with --pixels uint8."
	case v.Bound == "transfer":
		return "Copy smaller images, or check that the card has all of its PCIe lanes (nvidia-smi -q)."
	}
	return fmt.Sprintf("Training needs about %s like these, or smaller images. A faster disk alone will not help.", human.Count(coresNeeded(r), "CPU"))
}

func gpuAdvice(r *result.Result) string {
	check := fmt.Sprintf("Your loader must deliver over %s img/s.", human.Number(r.Demand.ImagesPerSec))
	switch {
	case r.Verdict.GPUWaitShare > notableCopyShare && behindGPUEngine(r):
		return "Loading keeps up, but decoding takes much of the GPU's time. Check with --engine turbo whether the CPUs alone can feed it."
	case trustsIdleDecoder(r):
		return "During training, a GPU's decoder can fall to a third of its rate. To measure that, let iobound probe your --network: " +
			"on idle GPUs, with at most one rank each, and without --gpu-rate."
	case behindGPUEngine(r):
		return "Nothing needs changing if your loader decodes on the GPU too. " + check
	case r.Verdict.GPUWaitShare > notableCopyShare:
		return "Loading keeps up, but the copy takes much of each step. Copy the next batch on a second CUDA stream, or copy uint8."
	case standsIn(r):
		return "Nothing needs changing, unless you do more to each image than this recipe. " + check
	case r.Verdict.SupplyFrom != "" || r.Achieved != nil:
		return "Nothing needs changing: faster loading would not speed training up."
	}
	check = "A stock DataLoader is often three times slower than this machine's limit. " + check
	switch {
	case tooFewWorkers(r):
		return check
	case r.Dataset.Generated:
		return "The CPUs need no change. " + check
	}
	return "The storage and the CPUs need no change. " + check
}

func loaderAdvice(r *result.Result) string {
	v := r.Verdict
	reach := min(r.Demand.ImagesPerSec, machineRate(v))
	if text := waitingLoaderAdvice(r, reach); text != "" {
		return text
	}
	if !standsIn(r) && onGPU(r) {
		return fmt.Sprintf("Give your loader more workers or a faster decoder: engine %s shows that the hardware can give %s img/s.", r.Pipeline.Engine, human.Number(reach))
	} else if !standsIn(r) {
		return fmt.Sprintf("Give your loader more workers or a faster decoder: up to %s img/s, the hardware is not the limit. "+
			"iobound's pipeline needs about %s for that.", human.Number(reach), human.Count(int(math.Ceil(min(v.CoresNeeded*reach/r.Demand.ImagesPerSec, 1e9))), "CPU"))
	}
	// Each added worker gives at most what the present ones do.
	workers := math.Ceil(min(reach/v.SupplyImagesPerSec*float64(r.Loader.Workers), 1e9))
	if r.Loader.Workers < r.Host.CPUs && int(workers) <= r.Host.CPUs {
		return fmt.Sprintf("Raise num_workers: %s img/s takes at least %.0f in total. Check that with --loader-workers.", human.Number(reach), workers)
	}
	return fmt.Sprintf("For %s img/s this loader would take at least %s workers, and there are %s, so it needs a faster decoder or smaller images.",
		human.Number(reach), human.Number(workers), human.Count(r.Host.CPUs, "CPU"))
}

func coresNeeded(r *result.Result) int { return int(math.Ceil(min(r.Verdict.CoresNeeded, 1e9))) }

func storageAdvice(r *result.Result) string {
	text := fmt.Sprintf("Training needs %s/s from the storage, which gives %s/s with %s.",
		bytesPerSecond(r, r.Demand.ImagesPerSec), bytesPerSecond(r, machineRate(r.Verdict)), human.Count(r.Pipeline.Readers*max(1, len(r.Ranks)), "reader"))
	if r.Storage.State == "" && r.Storage.Warm == nil {
		text += fmt.Sprintf(" If the data set's %s fit in free memory, only the first epoch is this slow.", human.Bytes(r.Dataset.Bytes))
	}
	if coresNeeded(r) > r.Host.CPUs {
		text += fmt.Sprintf(" The CPUs are the next limit: training needs about %s.", human.Number(coresNeeded(r)))
	}
	return text
}

func bytesPerSecond(r *result.Result, imagesPerSec float64) string {
	return human.Bytes(int64(min(imagesPerSec*float64(r.Dataset.Bytes)/float64(max(r.Dataset.Images, 1)), 1e18)))
}

func hasFix(v *result.Verdict, name string) bool {
	return slices.ContainsFunc(v.Fixes, func(f result.Fix) bool { return f.Name == name })
}
