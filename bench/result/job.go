package result

import "fmt"

// Loader is what a framework's loader delivers with no training step behind it.
type Loader struct {
	Rate
	// Source is "torch" for a stock DataLoader that stands in for the user's, or "command", "log" or "job" for their own.
	Source string `json:"source"`
	Log

	// Workers are over all Processes, of which there is one a GPU.
	Workers   int    `json:"workers,omitempty"`
	Processes int    `json:"processes,omitempty"`
	BatchSize int    `json:"batch_size,omitempty"`
	Pinned    bool   `json:"pinned,omitempty"`
	Software  string `json:"software,omitempty"`
	// ImagesRead includes the warm-up.
	ImagesRead int `json:"images_read,omitempty"`
	// CPUsUsed is how many CPUs its processes kept busy, where that is known.
	CPUsUsed float64 `json:"cpus_used,omitempty"`
	// Steps say where the time of a traced job's loader goes, the costliest first.
	Steps []Step `json:"steps,omitempty"`
	// Tried are the changes that were timed in it.
	Tried []Tried `json:"tried,omitempty"`
	// MoreWorkers is the same loader with a worker for each CPU, if it had fewer and was too slow.
	MoreWorkers *Loader `json:"more_workers,omitempty"`

	Calibration []Calibration `json:"calibration,omitempty"`
	// StartSeconds is the time from each launch of a command to its first rate. With several, each launch is one trial.
	StartSeconds []float64 `json:"start_seconds,omitempty"`
	// LaunchSeconds is how long each launch was followed from then on, at least.
	LaunchSeconds float64 `json:"launch_seconds,omitempty"`
	// Baseline took turns with this one: an older command or, in MoreWorkers, the loader with its own workers.
	Baseline *Loader `json:"baseline,omitempty"`
}

// Name never calls a stand-in the user's own.
func (l *Loader) Name() string {
	switch {
	case l.Source != "torch":
		return "your loader"
	case l.Workers == 1:
		return "a stock DataLoader with 1 worker"
	}
	return fmt.Sprintf("a stock DataLoader with %d workers", l.Workers)
}

// Log says where a rate was read.
type Log struct {
	// Origin is the file, or the command that was run.
	Origin string `json:"origin,omitempty"`
	// Shape names the program whose kind of lines it had.
	Shape string `json:"log_shape,omitempty"`
	// Line is one of those that were used, and ReadAs what was read from it.
	Line   string `json:"log_line,omitempty"`
	ReadAs string `json:"log_read_as,omitempty"`
	// LinesLeftOut are the other lines with a rate: those of start-up, of validation and other work, and repeats.
	LinesUsed    int `json:"log_lines_used,omitempty"`
	LinesLeftOut int `json:"log_lines_left_out,omitempty"`
	// FirstEpochImagesPerSec is set if that epoch was slow, and is left out of the rate.
	FirstEpochImagesPerSec float64 `json:"first_epoch_images_per_sec,omitempty"`
	// Unfinished is "silent" for a command that stopped printing rates, and "time_limit" for one that was stopped before it had given enough.
	Unfinished string `json:"unfinished,omitempty"`
}

// unfinishedLog is that of a command whose rate may hide a stall, or nil.
func (r *Result) unfinishedLog() *Log {
	switch {
	case r.Loader != nil && r.Loader.Unfinished != "":
		return &r.Loader.Log
	case r.Achieved != nil && r.Achieved.Unfinished != "":
		return &r.Achieved.Log
	case r.Demand != nil && r.Demand.Unfinished != "":
		return &r.Demand.Log
	}
	return nil
}

// Achieved is the rate at which the user's own job trained, waits included.
type Achieved struct {
	Rate
	Log
	// DataWaitShare is the share of its time that the job's own timer puts down to data, if it has one.
	DataWaitShare *float64 `json:"data_wait_share,omitempty"`
}

// Transfer is the copy of batches from pinned memory to all the GPUs at once.
type Transfer struct {
	Rate
	PinnedBytesPerSec   float64 `json:"pinned_bytes_per_sec"`
	PageableBytesPerSec float64 `json:"pageable_bytes_per_sec"`
	ImageBytes          int     `json:"image_bytes"`
	GPUs                int     `json:"gpus"`
}

// Watch is what the GPUs did while a job ran.
type Watch struct {
	Seconds float64  `json:"seconds"`
	GPUs    []GPUUse `json:"gpus"`
	// CPUOnly is set if the job computed on this machine and touched none of its GPUs.
	CPUOnly bool `json:"cpu_only,omitempty"`
}

// GPUUse is one GPU's part of a Watch. A reading that the driver does not give is nil.
type GPUUse struct {
	CUDAID *int   `json:"cuda_id,omitempty"`
	UUID   string `json:"uuid"`
	// Asked is set if the job was meant to use it.
	Asked bool `json:"asked"`
	// State is "working", "idle" (it holds memory and does not compute), "no_memory" or "unknown".
	State string `json:"state"`
	// BusyShare is the share of the time that a kernel ran.
	BusyShare       *float64 `json:"busy_share,omitempty"`
	PeakMemoryBytes *int64   `json:"peak_memory_bytes,omitempty"`
}
