package result

import (
	"fmt"
	"slices"
)

// assumedOfCache names what was guessed about the cache that serves later epochs.
func (r *Result) assumedOfCache() []string {
	s := r.Storage
	switch {
	case s == nil || r.Dataset.Generated:
	case s.InObjectStorage():
		return []string{"cache: the loader keeps no copy of what it downloads"}
	case s.Cache != nil && s.Cache.Assumed:
		return []string{fmt.Sprintf("cache: %s, as its %s on this node is not known", s.Cache, s.Cache.Setting)}
	case s.Cache == nil && s.State == "warm" && slices.Contains([]string{"gpfs", "beegfs", "lustre", "zfs"}, s.FileSystem):
		// An older release saved this result, and went by the memory alone.
		return []string{"cache: " + s.FileSystem + " keeps as much cached as memory allows"}
	}
	return nil
}

// readShare is the share of their time that a loader's workers wait for reads, going by the
// storage's rate with as many readers. Each worker reads and decodes in turn.
func (r *Result) readShare(loaderRate float64) float64 {
	if d := r.Storage.Detail(); d != nil && d.AtLoader.ImagesPerSec > 0 {
		return min(1, loaderRate/d.AtLoader.ImagesPerSec)
	}
	return 0
}

// hitShare is the share of a cold measurement's reads that later epochs would be spared.
func (r *Result) hitShare() float64 {
	if s := r.Storage; s != nil && s.State == "cold" {
		return min(s.HitShare, 0.99)
	}
	return 0
}

// epochs predicts the first epoch and the later ones. One of them is the verdict's own.
func (r *Result) epochs(v *Verdict, s supply) (first, later *Epoch) {
	st := r.Storage
	epoch := func(rate float64) *Epoch { return &Epoch{rate, float64(v.EpochImages) / rate} }
	if st.InObjectStorage() {
		return epoch(v.PredictedImagesPerSec), epoch(v.PredictedImagesPerSec)
	}
	if st == nil || st.Cold == nil || st.Warm == nil || r.Pipeline.Cold == nil || r.Pipeline.Warm == nil || st.ColdDetail == nil || st.WarmDetail == nil {
		return nil, nil
	}
	cold := min(v.PredictedImagesPerSec, st.Cold.ImagesPerSec, r.paceOf("cold", func(r *Result) *Rate { return r.Pipeline.Cold }).ImagesPerSec)
	switch {
	case s.from == "loader" && st.State == "cold":
		cold = min(cold, r.Loader.ImagesPerSec*(1-s.lostToTrainer))
	case s.from == "loader":
		cold = min(cold, s.ImagesPerSec/(1-r.readShare(s.ImagesPerSec)+s.ImagesPerSec/st.ColdDetail.AtLoader.ImagesPerSec))
	}
	return epoch(cold), epoch(v.PredictedImagesPerSec)
}

// mayHaveBeenCold reports whether the user's loader or job, which iobound cannot warm the cache
// for, ran at just the rate of a first epoch while the verdict is for later ones.
func (r *Result) mayHaveBeenCold(s supply) bool {
	st := r.Storage
	if s.from == "" || s.from == "loader" && r.Loader.Source == "torch" || st == nil || st.State != "warm" || st.WarmShare >= 1 ||
		st.Cold == nil || st.Warm == nil || st.ColdDetail == nil || !st.Cold.wellBelow(*st.Warm) {
		return false
	}
	return s.near(*st.Cold) || s.near(st.ColdDetail.AtLoader.Rate)
}
