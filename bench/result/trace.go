package result

import "slices"

// Trace is what was seen inside the user's own job. Its rates are Achieved, Demand and Loader.
// A Pipeline beside it is the machine's ceiling on the job's data, and may be absent.
type Trace struct {
	Command []string `json:"command"`
	// Observed is set if the job was only watched. ExitStatus and Epochs are then its own.
	Observed   bool       `json:"observed,omitempty"`
	ExitStatus int        `json:"exit_status,omitempty"`
	Epochs     []JobEpoch `json:"epochs,omitempty"`
	// NoTraining is set if no backward pass and no optimizer step was seen.
	NoTraining bool `json:"no_training,omitempty"`

	DataLoader DataLoader `json:"data_loader"`
	Ranks      []JobRank  `json:"ranks"`
	// CPUs is how many the ranks could use together, and WorkerCPUs how many of them their workers were allowed on.
	CPUs       float64 `json:"cpus"`
	WorkerCPUs float64 `json:"worker_cpus,omitempty"`
	// HelperShare is the CPU time of the workers' thread pools, over the workers' own time.
	HelperShare float64 `json:"helper_share,omitempty"`
	// ReceiveShare is how much of one CPU the training process needs to receive and pin the loader's batches, at the loader's own rate.
	ReceiveShare float64 `json:"receive_share,omitempty"`
	// GPUBusyShare is the share of the time that a kernel ran, where that was watched.
	GPUBusyShare *float64 `json:"gpu_busy_share,omitempty"`
	// PipelineObstacle says why iobound.Loader cannot replace the job's loader, where that was looked into.
	PipelineObstacle string `json:"loader_obstacle,omitempty"`
	// Timeline has some of the job's steps in a row. For a job that was watched, each entry sums up a stretch of the whole run.
	Timeline []JobStep `json:"timeline,omitempty"`
}

// DataLoader has the settings of one rank's.
type DataLoader struct {
	// Dataset is the name of its class. Samples and EpochBatches are zero where they are not known.
	Dataset           string `json:"dataset"`
	Samples           int    `json:"samples,omitempty"`
	Iterable          bool   `json:"iterable,omitempty"`
	EpochBatches      int    `json:"epoch_batches,omitempty"`
	BatchSize         int    `json:"batch_size"`
	Workers           int    `json:"workers"`
	PrefetchFactor    int    `json:"prefetch_factor,omitempty"`
	PersistentWorkers bool   `json:"persistent_workers"`
	PinMemory         bool   `json:"pin_memory"`
	StartMethod       string `json:"start_method,omitempty"`
}

// IsPipeline reports whether it is an iobound.Loader, whose workers are threads.
func (l DataLoader) IsPipeline() bool { return l.Dataset == "iobound.Loader" }

// JobRank is one training process.
type JobRank struct {
	Rank int    `json:"rank"`
	Node string `json:"node"`
	// LoaderImagesPerSec is its loader's rate alone, and WaitShare the share of its time inside next().
	LoaderImagesPerSec float64 `json:"loader_images_per_sec,omitempty"`
	WaitShare          float64 `json:"wait_share"`
	// HandoverShare is the share of its time in which it waited inside next() for batches that the workers had already finished.
	HandoverShare float64 `json:"handover_share,omitempty"`
}

// JobStep is the job's work on a batch, and its wait for the next.
type JobStep struct {
	WorkSeconds float64 `json:"work_seconds"`
	WaitSeconds float64 `json:"wait_seconds"`
}

// JobEpoch is one epoch of training, without its validation.
type JobEpoch struct {
	Images       int     `json:"images"`
	Seconds      float64 `json:"seconds"`
	ImagesPerSec float64 `json:"images_per_sec"`
	WaitShare    float64 `json:"wait_share"`
}

// Step is one part of a loader's work on an image.
type Step struct {
	Name string `json:"name"`
	// Kind is "read", "decode", "transform", "collate" or "other".
	Kind string `json:"kind"`
	// MillisPerImage is a worker's time, of which it is asleep for WaitMillis. Time in the queue for a CPU is left out.
	MillisPerImage float64 `json:"ms_per_image"`
	WaitMillis     float64 `json:"wait_ms_per_image"`
	Share          float64 `json:"share"`
	// File and Line are there for the user's own code.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// The names of the steps in which a worker pickles a batch, and in which it waits for other processes.
const (
	sendStep    = "send to the training process"
	lockStep    = "waiting for a lock"
	managerStep = "calls to a Manager"
)

// Tried is a change that was timed in a loader, in turns with the unchanged one.
type Tried struct {
	// Name is "workers", "prefetch_factor", "persistent_workers", "pin_memory", "threads", "affinity", "resize", "draft", "decode", "uint8" or "loader".
	Name    string `json:"name"`
	Setting string `json:"setting"`
	Code    string `json:"code"`
	// Before and After are the job's rates or, if Alone is set, the loader's with no training step.
	Before Rate `json:"before"`
	After  Rate `json:"after"`
	Alone  bool `json:"alone,omitempty"`
}

// damagedTrace names what reports and the verdict need of a traced job, and a file lacks.
func (r *Result) damagedTrace() string {
	t := r.Trace
	if t == nil {
		return ""
	}
	known := func(rank int) bool { return rank >= 0 && rank < len(t.Ranks) }
	switch c := r.Cluster; {
	case len(t.Ranks) == 0 || r.Ranks != nil:
		return "trace"
	case r.Loader == nil || !positive(r.Loader.ImagesPerSec):
		return "loader"
	case slices.ContainsFunc(r.Loader.Tried, func(t Tried) bool { return !positive(t.Before.ImagesPerSec) || !positive(t.After.ImagesPerSec) }):
		return "loader.tried"
	case (r.Demand == nil) != (r.Achieved == nil) || r.Achieved != nil && (!positive(r.Achieved.ImagesPerSec) || r.Achieved.DataWaitShare == nil):
		return "achieved"
	case r.Demand != nil && !positive(r.Demand.ImagesPerSec):
		return "demand"
	case c != nil && (!known(c.SlowestRank) || slices.ContainsFunc(c.Stragglers, func(s Straggler) bool { return !known(s.Rank) })):
		return "cluster"
	}
	return ""
}
