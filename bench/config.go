// Package bench measures how fast a machine can read, decode and batch a data set.
//
// Readers and decode workers are separate pools with a bounded queue between them: slow
// storage gets many reads at once, while decoding keeps to the CPUs.
package bench

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/dataset"
	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/internal/gpudecode"
	"github.com/iobound/iobound/loader"
)

const (
	defaultBatchSize = 128
	defaultTrials    = 6
	defaultDuration  = 2 * time.Second
	maxGoroutines    = 4096
	maxBatchSize     = 1 << 20
)

// Config says what to measure. Its zero value measures the pipeline alone, with the defaults.
type Config struct {
	// Decode is the work on each image. Without a recipe, the data set's convention is used, or else train.
	// Its Engine may also be "nvjpeg" or "hybrid", which decode on GPUs and leave the batches there.
	Decode decode.Options
	// BatchSize defaults to 128, halved until a batch is under 256 MB.
	BatchSize int
	// Workers are the numbers of decode workers to measure. The default is one a CPU.
	Workers []int
	// Readers is the number of reads in flight. The default suits the data set.
	Readers int
	// Order is "shuffle", "sequential" or "chunk". The default is the data set's.
	Order string
	// Duration is the length of a trial (2 s), and Trials how many a deciding rate gets (6).
	Duration time.Duration
	Trials   int
	// Seed decides the order and the crops.
	Seed uint64
	// Cache is "warm", "cold" or "both", which judges by the state that training will live in.
	// The default is both or, without Demand, to leave the page cache as it is found.
	Cache string
	// LoaderWorkers is the concurrency at which storage is measured for a loader. The default is the most of Workers.
	LoaderWorkers int
	// Scratch is a folder for trial files. If it is on the data's file system, packing is tried there.
	Scratch string
	// AlwaysExperiment tries the fixes even if the machine and Loader keep up, for a caller that knows of a slower loader.
	AlwaysExperiment bool
	// NoThumbnails keeps the data's pixels out of the result.
	NoThumbnails bool

	// GPUs are CUDA's ids of those to decode on. For a GPU engine the default is the first. With
	// another engine, decoding on them is tried as a fix.
	GPUs []int
	// Python is one whose packages may hold libnvjpeg. The default is python3.
	Python string
	// Share repeats the probe that gave a demand, while the same GPUs decode a sample of the data.
	Share func(ctx context.Context, demand *result.Demand, options decode.Options, sample []decode.Source) (*result.Sharing, error)

	// Demand gives the GPUs' rate for images of a size, and any warnings about it. With it a
	// run also measures storage, sweeps the workers and tries fixes, and ends in a verdict.
	Demand func(ctx context.Context, height, width int) (*result.Demand, []string, error)
	// Loader times another program on the run's settings, after the pipeline. spans are the
	// endless ranges of units that it should read, in order. It may return nil for no rate.
	Loader func(ctx context.Context, sofar *result.Result, spans iter.Seq2[int, int]) (*result.Loader, error)
	// Extend is called once all is measured. With add it can give "pipeline", "storage" or
	// "first_batch" more trials, which show in sofar.
	Extend func(ctx context.Context, sofar *result.Result, add func(part string, trials int) error) error
	// OpenTime is how long opening the data set took, and Reopen opens it again. They are for the time to the first batch.
	OpenTime time.Duration
	Reopen   func(ctx context.Context) (*loader.Dataset, error)
	// Generated marks the data set as a stand-in for the user's.
	Generated bool
	// Dump gets the first batch as a NumPy .npy file.
	Dump io.Writer
	// Progress is called after every timed batch. It should return quickly.
	Progress func(Progress)

	// gpuEngine takes a GPU engine's name from Decode, which is then for the CPUs' part.
	gpuEngine string
}

// Progress reports one timed batch.
type Progress struct {
	// Stage names what is being measured, and Done is the share of it that is over.
	Stage string
	Done  float64
	// Images were delivered in the time Elapsed since the batch before.
	Images  int
	Elapsed time.Duration
}

// complete fills in the defaults that need no reading, and checks the rest.
func (c Config) complete(data loader.Info, cpus int) (Config, error) {
	var err error
	if c.Decode.Recipe == (decode.Recipe{}) {
		if c.Decode.Recipe, err = dataset.Recipe("", data); err != nil {
			return c, err
		}
	}
	if gpudecode.IsEngine(c.Decode.Engine) {
		c.gpuEngine, c.Decode.Engine = c.Decode.Engine, ""
	}
	if c.Decode, err = c.Decode.Complete(); err != nil {
		return c, err
	}
	if c.Workers = slices.Compact(slices.Sorted(slices.Values(c.Workers))); len(c.Workers) == 0 {
		c.Workers = []int{cpus}
	}
	c.Order, c.Duration, c.Trials = cmp.Or(c.Order, data.Order), cmp.Or(c.Duration, defaultDuration), cmp.Or(c.Trials, defaultTrials)
	if c.LoaderWorkers = cmp.Or(c.LoaderWorkers, slices.Max(c.Workers)); c.Demand != nil {
		c.Cache = cmp.Or(c.Cache, "both")
	}
	switch {
	case !slices.Contains([]string{"", "warm", "cold", "both"}, c.Cache):
		return c, fmt.Errorf("unknown cache state %q: use warm, cold or both", c.Cache)
	case c.Order != "shuffle" && c.Order != "sequential" && c.Order != "chunk":
		return c, fmt.Errorf("unknown order %q: use shuffle, sequential or chunk", c.Order)
	case c.Workers[0] < 1 || slices.Max(c.Workers) > maxGoroutines:
		return c, fmt.Errorf("the number of workers must be 1 to %d, not %v", maxGoroutines, c.Workers)
	case c.LoaderWorkers < 1 || c.LoaderWorkers > maxGoroutines:
		return c, fmt.Errorf("a loader's workers must be 1 to %d, not %d", maxGoroutines, c.LoaderWorkers)
	case c.Readers < 0 || c.Readers > maxGoroutines:
		return c, fmt.Errorf("the number of readers must be 1 to %d, not %d", maxGoroutines, c.Readers)
	case c.BatchSize < 0 || c.BatchSize > maxBatchSize:
		return c, fmt.Errorf("the batch size must be 1 to %d, not %d", maxBatchSize, c.BatchSize)
	case c.Duration < 0 || c.Trials < 0:
		return c, fmt.Errorf("the trials must be above 0 in number and length, not %d of %v", c.Trials, c.Duration)
	}
	return c, nil
}

func (c Config) settings(shape [3]int) result.Settings {
	recipe := c.Decode.Recipe
	s := result.Settings{
		Recipe: recipe.Name, Shape: shape, ShapeVaries: recipe.Width == 0,
		Flip: recipe.Flip, RandomCrop: recipe.RandomCrop || recipe.Name == "train",
		Area: recipe.Area, Aspect: recipe.Aspect, Side: recipe.Side,
		Pixels: c.Decode.Pixels, BatchSize: c.BatchSize, Order: c.Order, Seed: c.Seed, TrialSeconds: c.Duration.Seconds(),
	}
	if recipe.LongSide > 0 {
		s.Scale = [2]int{recipe.ShortSide, recipe.LongSide}
	}
	if c.Decode.Pixels == "float32" {
		s.Mean, s.Std = recipe.Mean[:recipe.Channels], recipe.Std[:recipe.Channels]
	}
	return s
}
