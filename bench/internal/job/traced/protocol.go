package traced

import (
	"cmp"

	"github.com/iobound/iobound/bench/result"
)

// arguments are those of a command of python/iobound/trace/driver.py.
type arguments = map[string]any

// hello is what a training process says of itself, once it has found its loader.
type hello struct {
	Rank      int
	WorldSize int `json:"world_size"`
	// LocalSize is the number of ranks on its node, if a launcher says.
	LocalSize int `json:"local_size"`
	Node      string
	GPUs      []struct{ Name, UUID string }
	Software  string
	Trains    bool
	// Paths name the data of an iobound.Loader.
	Paths []string
	result.DataLoader
	sample
}

// sample describes a batch.
type sample struct {
	BatchImages int `json:"batch_images"`
	BatchBytes  int `json:"batch_bytes"`
	// Shape is the channels, height and width of its images, if it has any.
	Shape []int
	Dtype string
}

// reply is a training process's answer to a command.
type reply struct {
	Hello *hello
	// Error is a failure of the command or, with Ended, of the job. After its end, a job can still time its loader.
	Error string
	Ended bool
	// Step is the job's count of training steps.
	Step         int
	EpochBatches int `json:"epoch_batches"`
	OtherLoaders int `json:"other_loaders"`
	// CommandSeconds is how long the command took.
	CommandSeconds float64 `json:"command_seconds"`

	// These are of a timed window.
	Images, Batches, Steps int
	Seconds                float64
	WaitSeconds            float64 `json:"wait_seconds"`
	HandoverSeconds        float64 `json:"handover_seconds"`
	CPUSeconds             float64 `json:"cpu_seconds"`
	Timeline               []result.JobStep
	// MadeBatches is how many the workers made meanwhile, or zero if that is not known.
	MadeBatches float64 `json:"made_batches"`

	// These are of a copy of the loader that was opened.
	Inapplicable      bool
	Obstacle          string
	FirstBatchSeconds float64 `json:"first_batch_seconds"`
	Code              string
	Sample            sample
}

// replies has one for each rank.
type replies []reply

// most is the largest of a figure over the ranks.
func most[T int | float64](all replies, figure func(reply) T) (largest T) {
	for _, r := range all {
		largest = max(largest, figure(r))
	}
	return largest
}

// seconds is the slowest rank's, since the others wait for it.
func (all replies) seconds() float64 { return most(all, func(r reply) float64 { return r.Seconds }) }

func (all replies) batches() int { return most(all, func(r reply) int { return r.Batches }) }

func (all replies) images() (total int) {
	for _, r := range all {
		total += r.Images
	}
	return total
}

// pacedSeconds is how long the window's batches take at the pace at which the workers made them. It differs from
// seconds if their backlog grew or shrank. A faster pace can take away no more than the waiting.
func (all replies) pacedSeconds() float64 {
	var taken, made float64
	for _, r := range all {
		taken += float64(r.Batches)
		made += cmp.Or(r.MadeBatches, float64(r.Batches))
	}
	seconds, waited := all.seconds(), most(all, func(r reply) float64 { return r.WaitSeconds })
	// Workers that made so little were held back, or met an epoch's end, and have not shown their pace.
	const leastShare = 0.5
	if made <= leastShare*taken {
		return seconds
	}
	return max(seconds*taken/made, seconds-waited)
}
