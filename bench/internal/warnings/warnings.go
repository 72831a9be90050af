// Package warnings says what makes a run's rates less than they seem: the symptom, and what to do.
package warnings

import (
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/iobound/iobound/bench/internal/gpuengine"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/internal/libjpeg"
	"github.com/iobound/iobound/loader"
)

const (
	notableGoDecoderShare = 0.2
	notableInflating      = 0.2
	notableFallback       = 0.1
	distortingFailures    = 0.05
	// Below this share of its CPUs, a pipeline that is not waiting for reads is being held back.
	crowdedCPUShare = 0.75
	notableStarving = 0.1
	// minCPUReading is how long the CPU clock must be watched for its share to mean anything.
	minCPUReading     = time.Second
	notableThrottling = 0.1
	notableCrowding   = 0.15
)

// NoSharing is the warning for a failure to train beside a GPU's decoder.
const NoSharing = "What decoding on the GPU costs training could not be measured: %v."

// Add puts a warning in a result, unless it is there already.
func Add(out *result.Result, format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(out.Warnings, text) {
		out.Warnings = append(out.Warnings, text)
	}
}

// AddAll is Add for warnings that are in words already.
func AddAll(out *result.Result, texts []string) {
	for _, text := range texts {
		Add(out, "%s", text)
	}
}

// Run is a finished run: its result, and what that does not hold.
type Run struct {
	*result.Result
	Data loader.Info
	// Looped is set if a cache that was left as found held all of the data.
	Looped bool
	// PlannedTrials are the pipeline's, and PacedBatches is how many the paced consumer's pipeline held.
	PlannedTrials, PacedBatches int
	// LoaderWorkers are those of one rank, of those that have the same /dev/shm.
	LoaderWorkers, RanksOnSharedMemory int
	TensorBytes                        int
	// SharedMemory is what /dev/shm has free, if that is known.
	SharedMemory *int64
}

// Check adds the warnings that a run deserves.
func (r Run) Check() {
	r.checkFailures()
	r.checkDecoders()
	r.checkData()
	r.checkRetries()
	if p := r.Pipeline; p.SlowedByMemory(r.Host.CPUs) {
		r.understates("The images are too large for every worker to hold one, so the workers waited for memory %s of the time and the rate is too low. "+
			"Free some memory, raise any --max-inflated-size, or store smaller images.", human.Percent(p.MemoryWaitShare))
	} else if r.Settings.TrialSeconds*float64(len(r.Pipeline.Trials)) >= minCPUReading.Seconds() {
		r.checkCPUs()
	}
	if taken := len(r.Pipeline.Trials); taken < r.PlannedTrials {
		r.warnIf(r.Verdict == nil || r.Verdict.Bound == "unclear", "Batches were so slow that only %d of %d trials were run. Lower --batch-size to get them all.", taken, r.PlannedTrials)
	}
	if r.Verdict != nil {
		r.checkCache()
		r.checkStalls()
		r.checkSharedMemory()
		r.checkPinning()
	}
}

func (r Run) warn(format string, args ...any) { Add(r.Result, format, args...) }

// note adds a minor warning.
func (r Run) note(format string, args ...any) {
	r.warn(format, args...)
	r.MinorWarnings = append(r.MinorWarnings, fmt.Sprintf(format, args...))
}

// warnIf adds a warning, which is minor unless it matters in this run.
func (r Run) warnIf(matters bool, format string, args ...any) {
	if matters {
		r.warn(format, args...)
	} else {
		r.note(format, args...)
	}
}

// understates warns that the machine is faster than was measured. That is minor if it is fast enough even so.
func (r Run) understates(format string, args ...any) {
	r.warnIf(r.Verdict == nil || r.Verdict.Bound != "gpu", format, args...)
}

func (r Run) checkFailures() {
	p := &r.Pipeline
	if p.Failed > 0 {
		r.warn("Left out of the rate: %s that failed (%s of reads), such as %s.",
			human.Count(p.Failed, "record"), human.Percent(p.FailedShare), p.Failures[0].Name)
	}
	if p.FailedShare >= distortingFailures {
		r.warn("So many records fail that the rate is distorted: they take time and give nothing, and the rest may not be typical. iobound inspect --verify lists them.")
	}
}

func (r Run) checkDecoders() {
	p := &r.Pipeline
	if p.Engine == "go" {
		fix := "Leave --engine out."
		if libjpeg.Version() == "" {
			fix = "For engine turbo, " + libjpeg.HowToGet + "."
		}
		r.understates("Engine go is several times slower than a framework's decoder, so this machine is faster than measured. %s", fix)
	} else if p.GoDecoderShare > notableGoDecoderShare {
		r.understates("Images that are not JPEG took %s of the decoding time. They go through Go's decoders, so this machine may be faster than measured.",
			human.Percent(p.GoDecoderShare))
	}
	if d := p.Decoded; d != nil && float64(d.Fallback) > notableFallback*float64(d.GPU+d.CPU+d.Fallback) {
		r.understates("nvJPEG could not take %s of the images, so the CPUs decoded them. The GPU takes baseline JPEGs in grey or YCbCr; save the images as those.",
			human.Percent(float64(d.Fallback)/float64(d.GPU+d.CPU+d.Fallback)))
	}
	r.checkGPUBatches(p.Engine, p.Decoded)
	for _, e := range r.Experiments {
		r.checkGPUBatches(e.Engine, e.Decoded)
	}
}

func (r Run) checkGPUBatches(engine string, d *result.Decoded) {
	if d == nil || float64(d.HuffmanOnCPU) <= notableFallback*float64(d.GPU) {
		return
	}
	r.understates("This GPU has no hardware JPEG decoder, and engine %s gave it %s of its images in batches so small that nvJPEG did most of the work on a CPU. "+
		"The images are too large, or arrive too slowly, for larger batches, so the rate is not the GPU's own.",
		engine, human.Percent(min(1, float64(d.HuffmanOnCPU)/float64(max(1, d.GPU)))))
}

func (r Run) checkData() {
	switch {
	case r.Dataset.Generated:
		r.warn("Generated images say nothing about your storage. Give your own data: iobound run DATA.")
	case r.Looped && !r.Data.InMemory:
		r.warn("The run looped over the data set, so it measured the page cache and not the disk. That matches training only if your data fits in memory, and its file system keeps it there.")
	}
	switch {
	case r.Data.Shards > 0:
		r.checkShards()
	case r.Data.Streams && r.Settings.Order == "shuffle":
		r.note("This data can only be read in long runs, such as row groups, so those were shuffled and not their images.")
	case r.Data.Packed && r.Data.Order == "chunk" && r.Settings.Order == "shuffle":
		r.understates("Without an index each shuffled record must be searched for, which reads more than training would. Add the .idx file.")
	}
}

func (r Run) checkShards() {
	if r.Settings.Order == "shuffle" && r.Data.Streams {
		r.note("A compressed shard can only be read from its start, so the shards were shuffled and not their images.")
	} else if r.Settings.Order == "shuffle" {
		r.understates("Each shuffled image must be searched for in its shard, which reads more than training would. Leave --order out.")
	}
	if r.Data.Shards < r.LoaderWorkers {
		r.warn("A DataLoader gives each worker whole shards. With %s, some of its %d workers would be idle, and it would be slower than measured. Write more shards.",
			human.Count(r.Data.Shards, "shard"), r.LoaderWorkers)
	}
	if share := r.Pipeline.CPUMillis.Read / r.Pipeline.CPUMillisPerImage; r.Data.Streams && share > notableInflating {
		r.understates("Reading and decompressing the shards takes %s of the CPU time. Images are compressed already, so try shards without compression.", human.Percent(share))
	}
}

func (r Run) checkCPUs() {
	p := &r.Pipeline
	used, wanted := p.CPUShare(r.Host.CPUs), float64(min(p.Workers, r.Host.CPUs))
	// Others may use the CPUs that the workers do not want.
	crowding := (p.OtherCPUs - (float64(runtime.NumCPU()) - wanted)) / wanted
	if rankShare := r.Host.CPUShare; rankShare > 0 {
		used *= wanted / min(wanted, rankShare)
		crowding = 0 // the other processes are mostly ranks
	}
	switch {
	case p.ThrottledShare > notableThrottling:
		r.warn("The container's quota of %.3g CPUs ran out in %s of its periods, which pauses every thread. "+
			"Training will be paused too: raise the quota, or use fewer workers.", r.Host.CPUQuota, human.Percent(p.ThrottledShare))
	case p.StarvedShare >= notableStarving, p.Engine == gpuengine.NVJPEG:
	case crowding > notableCrowding:
		r.understates("Other processes kept %.1f CPUs busy, and the workers got only %s of theirs, so the rate is too low. "+
			"Run again on a quiet machine.", p.OtherCPUs, human.Percent(used))
	case used < crowdedCPUShare && p.Decoded == nil:
		r.understates("The workers got only %s of their CPUs, so other processes or a quota lowered the rate. Run again on a quiet machine.", human.Percent(used))
	}
}
