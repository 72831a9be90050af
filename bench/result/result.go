// Package result is the outcome of a run as one plain value that survives JSON, and the verdict
// and the regression guard as pure functions of it. A part that was not measured is nil, and absent from JSON.
package result

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
)

// Format is the version of the JSON that this release writes.
const Format = 1

// Result is everything that a run measured and concluded.
type Result struct {
	Format      int          `json:"format"`
	Started     time.Time    `json:"started"`
	Command     []string     `json:"command,omitempty"`
	Dataset     Dataset      `json:"dataset"`
	Host        Host         `json:"host"`
	Settings    Settings     `json:"settings"`
	Storage     *Storage     `json:"storage,omitempty"`
	Pipeline    Pipeline     `json:"pipeline,omitzero"`
	Loader      *Loader      `json:"loader,omitempty"`
	Transfer    *Transfer    `json:"transfer,omitempty"`
	Demand      *Demand      `json:"demand,omitempty"`
	Achieved    *Achieved    `json:"achieved,omitempty"`
	Trace       *Trace       `json:"trace,omitempty"`
	Watch       *Watch       `json:"watch,omitempty"`
	Paced       *Paced       `json:"paced,omitempty"`
	Experiments []Experiment `json:"experiments,omitempty"`
	Sharing     *Sharing     `json:"sharing,omitempty"`
	Verdict     *Verdict     `json:"verdict,omitempty"`
	Guard       *Guard       `json:"guard,omitempty"`
	// ObjectStorage is there if any of the data came from a URL.
	ObjectStorage *ObjectStorage `json:"object_storage,omitempty"`
	// Ranks and Cluster are there for a run of several processes, and the rates above are then totals. Alone is for one of Ranks.
	Cluster *Cluster `json:"cluster,omitempty"`
	Ranks   []Rank   `json:"ranks,omitempty"`
	Alone   *Alone   `json:"alone,omitempty"`
	// Looks is how often the run could have looked at its guard to decide on more trials.
	Looks int `json:"looks,omitempty"`
	// Interrupted is set if the run was stopped. It then has the trials that it finished, perhaps none of the pipeline's, and no verdict.
	Interrupted bool `json:"interrupted,omitempty"`
	// Dumped names the images of a saved batch, in order.
	Dumped   []string `json:"dumped,omitempty"`
	Warnings []string `json:"warnings"`
	// MinorWarnings are those of the warnings that change neither the verdict nor what to do about it.
	MinorWarnings []string `json:"minor_warnings,omitempty"`
}

// Dataset is the data that was read.
type Dataset struct {
	Kind   string   `json:"kind"`
	Layout string   `json:"layout"`
	Paths  []string `json:"paths,omitempty"`
	Set    string   `json:"set,omitempty"`
	Root   string   `json:"root,omitempty"`
	Images int      `json:"images"`
	// ImagesPerSample is their mean number in a sample, or zero if each has one. Images and all rates count samples.
	ImagesPerSample float64 `json:"images_per_sample,omitempty"`
	// Understood says how samples and labels were found, where that took a guess, and which flag changes it.
	Understood string `json:"understood,omitempty"`
	// Estimated is set if Images comes from a sample.
	Estimated bool `json:"estimated"`
	// Bytes comes from a sample where there are many files.
	Bytes int64 `json:"bytes,omitempty"`
	// Packed is set where many images lie in one file, and HasBoxes where boxes go with them.
	Packed   bool `json:"packed,omitempty"`
	HasBoxes bool `json:"has_boxes,omitempty"`
	// Generated is set if made-up images stood in for the user's.
	Generated bool     `json:"generated,omitempty"`
	Profile   *Profile `json:"profile,omitempty"`
}

// Host is the machine.
type Host struct {
	// CPUs is how many the process could use.
	CPUs     int    `json:"cpus"`
	CPUModel string `json:"cpu_model,omitempty"`
	Platform string `json:"platform"`
	// MachineCPUs is how many there are, and CPUQuota the CPUs' worth of time that a container allows.
	MachineCPUs int     `json:"machine_cpus,omitempty"`
	CPUQuota    float64 `json:"cpu_quota,omitempty"`
	// MemoryBytes is what was available, within a container's limit.
	MemoryBytes int64 `json:"memory_bytes,omitempty"`
	// MemoryShareBytes is what fell to a rank, of the memory that it shares with others.
	MemoryShareBytes int64 `json:"memory_share_bytes,omitempty"`
	// Compiler is the Go release that built iobound, and Version iobound's own.
	Compiler string `json:"compiler,omitempty"`
	Version  string `json:"iobound_version,omitempty"`
	// CPUShare is the CPUs' worth that fell to a rank, of those that its node's ranks share.
	CPUShare float64 `json:"cpu_share,omitempty"`
}

// Settings say what work was done on each image, and how it was timed.
type Settings struct {
	Recipe string `json:"recipe"`
	// Shape is channels, height and width. If ShapeVaries, it is the average of a sample.
	Shape       [3]int `json:"shape"`
	ShapeVaries bool   `json:"shape_varies,omitempty"`
	Flip        bool   `json:"flip"`
	RandomCrop  bool   `json:"random_crop"`
	// Area, Aspect and Side are the ranges that crops were drawn from.
	Area   [2]float64 `json:"area,omitzero"`
	Aspect [2]float64 `json:"aspect,omitzero"`
	Side   [2]int     `json:"side,omitzero"`
	// Scale is the short side and the most for the long side, where the data set gives the recipe detect its own.
	Scale [2]int    `json:"scale,omitzero"`
	Mean  []float32 `json:"mean,omitempty"`
	Std   []float32 `json:"std,omitempty"`

	Pixels       string  `json:"pixels"`
	BatchSize    int     `json:"batch_size"`
	Order        string  `json:"order"`
	Seed         uint64  `json:"seed"`
	TrialSeconds float64 `json:"trial_seconds"`
	// Cache is the state that the pipeline ran in: "warm", "cold", or empty if it was left as found.
	Cache string `json:"cache,omitempty"`
}

// Point is the pipeline's rate with one number of decode workers.
type Point struct {
	Workers int `json:"workers"`
	Rate
	// CPUMillisPerImage is the whole process's CPU time, reading included.
	CPUMillisPerImage float64 `json:"cpu_ms_per_image"`
	// StarvedShare is the share of their time that the workers waited for reads.
	StarvedShare float64 `json:"starved_share"`
	// MemoryWaitShare is the share that they waited because the images in flight would have passed the bound on memory.
	MemoryWaitShare float64 `json:"memory_wait_share,omitempty"`
	// GoDecoderShare is the share of their working time spent in Go's slower decoders.
	GoDecoderShare float64 `json:"go_decoder_share"`
	// FallbackShare is the share of the images that engine fast left to engine turbo.
	FallbackShare   float64 `json:"fallback_share,omitempty"`
	Readers         int     `json:"readers"`
	BatchesInFlight int     `json:"batches_in_flight"`
	// BatchMemoryBytes is what those batches take together.
	BatchMemoryBytes int `json:"batch_memory_bytes,omitempty"`

	Stages    []StageTime `json:"stages,omitempty"`
	CPUMillis CPUSplit    `json:"cpu_ms,omitzero"`
	// OtherCPUs is how many of the CPUs other processes kept busy, and ThrottledShare the share
	// of a quota's periods in which it ran out.
	OtherCPUs      float64 `json:"other_cpus,omitempty"`
	ThrottledShare float64 `json:"throttled_share,omitempty"`
	// Decoded is there if the engine's batches end in GPU memory.
	Decoded *Decoded `json:"decoded,omitempty"`

	Calibration []Calibration `json:"calibration,omitempty"`
}

// Pipeline is iobound's own read, decode, crop, resize and batch. Its Point is for the most
// workers that were asked for.
type Pipeline struct {
	Point
	Engine  string `json:"engine"`
	Library string `json:"library"`
	// Sweep has every number of workers that was measured, in rising order.
	Sweep []Point `json:"sweep"`
	// Failed counts each record that failed once, however often it was met.
	Failed int `json:"failed"`
	// FailedShare is the share of all attempts that failed.
	FailedShare float64 `json:"failed_share"`
	// Failures names the first hundred of them.
	Failures []Failure `json:"failures,omitempty"`
	// KneeWorkers is the fewest that reach 90% of the best of Sweep.
	KneeWorkers int `json:"knee_workers,omitempty"`
	// Cold and Warm are the rates on all CPUs in each state of the page cache, if both were measured.
	Cold *Rate `json:"cold,omitempty"`
	Warm *Rate `json:"warm,omitempty"`
	// Tried is how many records FailedShare rests on.
	Tried int `json:"tried,omitempty"`
	// FirstBatchSeconds is the time to open the data set and fill a batch, each time that was done.
	FirstBatchSeconds []float64 `json:"first_batch_seconds,omitempty"`
	// Fast is there if a run on the default engine found the CPUs or the loader to be the limit.
	Fast *FastEngine `json:"fast,omitempty"`
}

// FastEngine is the pipeline on engine fast, with all CPUs.
type FastEngine struct {
	Point
	// Before is the rate of engine turbo in the trials that took turns with these.
	Before Rate `json:"before"`
}

// Failure is a record that could not be read or decoded.
type Failure struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Demand is what all the GPUs together would consume if data were free.
type Demand struct {
	Rate
	// Source is "probe", "stated", "reference", or "log" or "command" for the user's own job. For a traced
	// job it is "replay" or, if the job was only watched, "job".
	Source string `json:"source"`
	// LowerBound is set if the GPUs could take more than this.
	LowerBound bool `json:"lower_bound"`

	Network string `json:"network,omitempty"`
	// NetworkDefaulted is set if the user named none.
	NetworkDefaulted bool   `json:"network_defaulted,omitempty"`
	GPU              string `json:"gpu,omitempty"`
	GPUs             int    `json:"gpus,omitempty"`
	BatchPerGPU      int    `json:"batch_per_gpu,omitempty"`
	Precision        string `json:"precision,omitempty"`
	// ImageSize is the height and width that the network was run on.
	ImageSize [2]int `json:"image_size,omitzero"`
	Software  string `json:"software,omitempty"`
	Compiled  bool   `json:"compiled,omitempty"`
	// Devices are the GPUs that were probed, all at once. The demand's own trials are the first one's.
	Devices []DeviceDemand `json:"devices,omitempty"`
	// CPUsUsed is how many CPUs the probe's training processes kept busy, where that is known.
	CPUsUsed float64 `json:"cpus_used,omitempty"`

	Log
	// Synthetic is set if the job ran without loading data.
	Synthetic bool `json:"synthetic,omitempty"`
}

// DeviceDemand is one GPU's own rate.
type DeviceDemand struct {
	CUDAID int    `json:"cuda_id"`
	GPU    string `json:"gpu"`
	Rate
}

// Write writes the result as JSON.
func (r *Result) Write(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

// Read reads a result that this release or an earlier one wrote.
func Read(from io.Reader) (*Result, error) {
	var r Result
	// A newer format may have changed a key's type, so its version is reported before that.
	decoder := json.NewDecoder(from)
	err := decoder.Decode(&r)
	switch {
	case r.Format > Format:
		return nil, fmt.Errorf("the result has format %d, and this iobound reads up to %d: use a newer one", r.Format, Format)
	case err != nil:
		return nil, fmt.Errorf("not a result of iobound run: %w", err)
	case r.Format < 1 || r.Trace == nil && r.Pipeline.ImagesPerSec <= 0 && (!r.Interrupted || r.Verdict != nil):
		return nil, errors.New("not a result of iobound run: it has no format or no pipeline rate")
	}
	if next, _ := decoder.Token(); next == json.Delim('{') {
		return nil, fmt.Errorf("a second result starts at byte %d; keep each in a file of its own", decoder.InputOffset())
	}
	if damaged := cmp.Or(r.damagedTrace(), r.damagedRanks()); damaged != "" {
		return nil, fmt.Errorf("its %s is missing or does not fit the rest; it was edited or damaged, so run iobound again", damaged)
	}
	if missing := r.missingPart(); missing != "" {
		return nil, fmt.Errorf("its verdict rests on %s, which is missing; it was edited or damaged, so run iobound again", missing)
	}
	return &r, nil
}

func (r *Result) missingPart() string {
	switch v := r.Verdict; {
	case v == nil:
		return ""
	case r.Demand == nil || r.Demand.ImagesPerSec <= 0:
		return "demand"
	case r.Trace != nil:
		return ""
	case v.SupplyFrom == "loader" && r.Loader == nil:
		return "loader"
	case v.Bound == "storage" && r.Storage == nil, v.Unclear == "uneven_reads" && r.Storage.Rate() == nil:
		return "storage"
	case v.Bound == "transfer" && r.Transfer == nil:
		return "transfer"
	case v.Unclear == "data_timer" && (r.Achieved == nil || r.Achieved.DataWaitShare == nil):
		return "achieved.data_wait_share"
	}
	return ""
}
