package result

// Verdict says what limits training. Package reports puts it into words.
type Verdict struct {
	// Bound is "gpu", "loader", "storage", "decode", "transfer" or "unclear".
	Bound string `json:"bound"`
	// Unclear says why, if so: "overlap", "noisy", "cpus_unused", "uneven_reads", "lower_bound", "go_engine",
	// "go_decoders", "memory", "unlike_cache", "data_timer", "job_slower", "job_faster", "unfinished" or "cpu_only".
	Unclear string `json:"unclear,omitempty"`
	// Cause says why a traced job waits: "transform", "decode", "storage", "collate", "workers", "worker_start",
	// "threads", "affinity" or "transfer".
	Cause string `json:"cause,omitempty"`
	// TrainerBound is set if data is not a traced job's limit, and its GPUs are still mostly idle.
	TrainerBound bool `json:"trainer_bound,omitempty"`
	// WaitsHidden is set if a traced job's workers often wait, and still keep the CPUs full.
	WaitsHidden bool `json:"waits_hidden,omitempty"`
	// SlowestStage is the machine's, "storage", "decode" or "transfer", whether or not it is slow enough to matter.
	SlowestStage string `json:"slowest_stage"`
	// SupplyImagesPerSec is what the machine can deliver with Workers, which use all its CPUs, unless SupplyFrom is set.
	SupplyImagesPerSec float64 `json:"supply_images_per_sec"`
	Workers            int     `json:"workers"`
	// SupplyFrom is "loader" if supply is the loader's rate, or "job" if it is that of a job
	// that waits for data. MachineImagesPerSec is then what the machine can deliver.
	SupplyFrom          string  `json:"supply_from,omitempty"`
	MachineImagesPerSec float64 `json:"machine_images_per_sec,omitempty"`
	// LostToTrainerShare is the share of the loader's rate that goes with the CPU time that training takes.
	LostToTrainerShare float64 `json:"lost_to_trainer_share,omitempty"`
	// RunningAt is the stage, or "loader", whose rate the job's own matches.
	RunningAt string `json:"running_at,omitempty"`

	PredictedImagesPerSec float64 `json:"predicted_images_per_sec"`
	GPUWaitShare          float64 `json:"gpu_wait_share"`
	// EpochSeconds is the time for EpochImages: the data set's or, for a generated one, ImageNet's.
	EpochSeconds float64 `json:"epoch_seconds"`
	EpochImages  int     `json:"epoch_images"`
	// CoresNeeded is how many CPUs like these would meet demand.
	CoresNeeded float64 `json:"cores_needed,omitempty"`
	// Assumed lists what was guessed and is not known to be the user's own.
	Assumed []string `json:"assumed"`

	// FirstEpoch reads cold. They are there if storage was measured both cold and warm.
	FirstEpoch  *Epoch `json:"first_epoch,omitempty"`
	LaterEpochs *Epoch `json:"later_epochs,omitempty"`
	// GPUsFed is how many GPUs like these the storage and the CPUs could feed. A demand that does
	// not say how many GPUs it is for counts as one.
	GPUsFed float64 `json:"gpus_fed,omitempty"`
	// Fixes are ranked by gain. There are none if nothing needs doing, or if the verdict is unclear.
	Fixes []Fix `json:"fixes,omitempty"`
	// NoGain names the changes that were tried in the loader, and showed none.
	NoGain []string `json:"no_gain,omitempty"`
}

const imageNetImages = 1_281_167

// Judge compares supply with demand. It returns nil for a result without demand, or an interrupted one.
func Judge(r *Result) *Verdict {
	if r.Demand == nil || r.Interrupted {
		return nil
	}
	if r.Trace != nil {
		v := r.judgeTrace()
		v.Assumed = append(v.Assumed, r.assumedOfCache()...)
		return v
	}
	m := r.machine()
	s := r.supply(m)
	allStages, delivered := r.withCopy(m), r.throughCopy(s)
	v := &Verdict{
		SlowestStage: allStages.slowest, Workers: m.full.Workers, SupplyImagesPerSec: delivered.ImagesPerSec, SupplyFrom: delivered.from,
		LostToTrainerShare: delivered.lostToTrainer, Assumed: r.assumed(delivered),
	}
	if delivered.from != "" {
		v.MachineImagesPerSec = allStages.ImagesPerSec
	}
	v.Bound, v.Unclear = r.bound(s, m)
	if r.Achieved != nil {
		v.RunningAt = r.runningAt(delivered, allStages)
		if why := r.contradiction(v, delivered, allStages); why != "" {
			v.Bound, v.Unclear = "unclear", why
		}
	}
	if v.Bound == "gpu" && r.unfinishedLog() != nil {
		v.Bound, v.Unclear = "unclear", "unfinished"
	}
	if r.Watch != nil && r.Watch.CPUOnly {
		v.Bound, v.Unclear = "unclear", "cpu_only"
	}
	r.predict(v, delivered, m)
	v.Fixes = r.fixes(v, s, m)
	return v
}

// predict fills in what training would do.
func (r *Result) predict(v *Verdict, s supply, m machine) {
	v.EpochImages = r.Dataset.Images
	if r.Dataset.Generated {
		v.EpochImages = imageNetImages
	}
	v.PredictedImagesPerSec = min(s.ImagesPerSec, r.fedRate(1).ImagesPerSec)
	v.GPUWaitShare = 1 - v.PredictedImagesPerSec/r.Demand.ImagesPerSec
	v.EpochSeconds = float64(v.EpochImages) / v.PredictedImagesPerSec
	v.FirstEpoch, v.LaterEpochs = r.epochs(v, s)
	// A GPU engine's rate does not follow the CPUs, and each added GPU would bring a decoder.
	if r.onGPU() {
		return
	}
	v.CoresNeeded = r.Demand.ImagesPerSec * m.full.CPUMillisPerImage / 1000
	if !r.Demand.LowerBound {
		v.GPUsFed = m.ImagesPerSec / r.Demand.ImagesPerSec * float64(max(1, r.Demand.GPUs))
	}
}

func (r *Result) assumed(s supply) []string {
	assumed, d := []string{}, r.Demand
	if d.NetworkDefaulted {
		assumed = append(assumed, "network: "+d.Network)
	}
	if d.Source == "reference" {
		assumed = append(assumed, "gpu: reference "+d.GPU)
	}
	switch {
	case d.GPUs > 1 && len(d.Devices) == d.GPUs:
		assumed = append(assumed, "scaling: the GPUs lose no time exchanging gradients")
	case d.GPUs > 1:
		assumed = append(assumed, "scaling: every GPU is as fast as one alone")
	}
	if s.from == "loader" && r.Loader.Source == "torch" {
		assumed = append(assumed, "loader: "+r.Loader.Name())
	}
	if r.trainsBehindGPUEngine() && r.Sharing == nil {
		assumed = append(assumed, "sharing: decoding on the GPU takes no time from training")
	}
	if r.Dataset.Generated {
		assumed = append(assumed, "data: generated images like ImageNet's")
	}
	if r.Dataset.ImagesPerSample > 1 {
		assumed = append(assumed, "samples: training decodes "+r.Dataset.imagesPerSampleText()+" images for each")
	}
	return append(assumed, r.assumedOfCache()...)
}
