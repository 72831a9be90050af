package warnings

import "github.com/iobound/iobound/internal/human"

// These warnings are about what training will meet, and the verdict's one rate does not show.

const (
	notableStalls  = 0.1
	cacheGain      = 1.5
	slowFirstEpoch = 0.75
	// prefetchedBatches is a DataLoader's default for each worker.
	prefetchedBatches = 2
)

func (r Run) checkCache() {
	s, v := r.Storage, r.Verdict
	if s != nil && s.ColdProof != nil && !s.ColdProof.Proved {
		r.warnIf(s.State != "warm" && v.Bound != "storage", "The storage may be slower than measured, since its reads may have come from a cache: %s.", s.ColdProof.Doubt)
	}
	switch {
	case s == nil || s.State != "warm" || r.Dataset.Generated:
	case v.SlowestStage == "storage" && s.Cold != nil && s.Warm.ImagesPerSec < cacheGain*s.Cold.ImagesPerSec:
		r.warn("Reading the same images again was hardly faster, so this mount keeps nothing in the page cache and later epochs are as slow as the first. " +
			"Check its options, or copy the data to a local disk.")
	case !s.Fits && s.Cache != nil:
		r.warn("The verdict is for cached data, but %s, so training will read the storage. Leave --cache out, unless you know that its %s is different.", s.Cache, s.Cache.Setting)
	case !s.Fits:
		r.warn("The verdict is for the page cache, but the data set does not fit in memory, so training will read the disk. Leave --cache out.")
	case s.WarmShare == 1 || v.FirstEpoch != nil && v.FirstEpoch.ImagesPerSec < slowFirstEpoch*v.LaterEpochs.ImagesPerSec:
		r.warnIf(r.coldCouldLimit(), "The verdict is for later epochs, which find this data set cached. If it is a part of a larger one, run again with --cache cold.")
	}
}

// coldCouldLimit reports whether uncached reads could be slower than the training that is predicted.
func (r Run) coldCouldLimit() bool {
	const margin = 1.5
	s := r.Storage
	return s.Cold == nil || s.ColdProof != nil && !s.ColdProof.Proved || s.Cold.ImagesPerSec < margin*r.Verdict.PredictedImagesPerSec
}

func (r Run) checkStalls() {
	if r.Paced == nil {
		return
	}
	average := max(0, 1-r.Pipeline.Sweep[len(r.Pipeline.Sweep)-1].ImagesPerSec/r.Demand.ImagesPerSec)
	if r.Paced.WaitShare > average+notableStalls {
		r.warn("Batches arrive in bursts: a simulated training loop waited %s of the time, once for %s, where the average rate implies %s. Prefetch more than %d batches.",
			human.Percent(r.Paced.WaitShare), human.Seconds(r.Paced.LongestStallSeconds), human.Percent(average), r.PacedBatches)
	}
}

func (r Run) checkSharedMemory() {
	if r.SharedMemory == nil {
		return
	}
	batch := r.Settings.BatchSize
	if r.Loader != nil && r.Loader.BatchSize > 0 {
		batch = r.Loader.BatchSize
	} else if r.Demand.BatchPerGPU > 0 {
		batch = r.Demand.BatchPerGPU
	}
	workers := r.LoaderWorkers * max(1, r.RanksOnSharedMemory)
	if need := int64(prefetchedBatches*workers*batch) * int64(r.TensorBytes); need > *r.SharedMemory {
		r.warn("/dev/shm has %s free, and a PyTorch DataLoader with %s and batches of %d can need %s there, or it dies with a bus error. "+
			"Enlarge it (docker run --shm-size), or use fewer workers or uint8.", human.Bytes(*r.SharedMemory), human.Count(workers, "worker"), batch, human.Bytes(need))
	}
}

func (r Run) checkPinning() {
	t := r.Transfer
	if t == nil || r.Pipeline.Decoded != nil && r.Loader == nil {
		return
	}
	if pageable := t.PageableBytesPerSec / float64(t.ImageBytes); pageable < r.Demand.ImagesPerSec {
		r.warn("From pageable memory the copy to the GPU gives only %s img/s. Batches must be pinned (pin_memory=True).", human.Number(pageable))
	}
}
