package bench

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/dataset"
	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/loader"
)

// Config says what Run is to measure. Its zero value measures the pipeline alone, with the defaults.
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
}

// Run is Measure for a data set that is open already, with functions of the caller's in place of the GPUs, a loader and a guard.
// On engine go it lowers GOMAXPROCS for as long as it measures fewer workers than that.
// If the context ends, it returns the trials that it finished, if any, with the error.
func Run(ctx context.Context, data *loader.Dataset, config Config) (*result.Result, error) {
	r := newRun(config.settings(), nil)
	defer r.close()
	r.source = source{data: data, generated: config.Generated, openTime: config.OpenTime, reopen: config.Reopen}
	r.unseenLoader = config.AlwaysExperiment
	r.harness.GPU.IDs = config.GPUs
	r.harness.Decode = config.Decode
	if config.Decode.Recipe == (decode.Recipe{}) {
		recipe, err := dataset.Recipe("", data.Info())
		if err != nil {
			return nil, err
		}
		r.harness.Decode.Recipe = recipe
	}
	if config.Demand != nil {
		r.demand = &configDemand{Config: config, out: r.out}
	}
	if config.Loader != nil {
		r.loader = &configLoader{Config: config, out: r.out}
	}
	if config.Extend != nil {
		r.extend = config.extend
	}
	return r.finish(ctx, do(ctx, r.prepareWorkload, r.takeTrials, r.judge))
}

func (c Config) settings() Settings {
	s := Settings{
		BatchSize: c.BatchSize, Workers: c.Workers, Readers: c.Readers, Order: c.Order, Cache: c.Cache, Seed: c.Seed,
		Duration: cmp.Or(c.Duration, fixedDuration), Trials: cmp.Or(c.Trials, fixedTrials), TestIO: c.Demand == nil,
		Scratch: c.Scratch, NoThumbnails: c.NoThumbnails, Loader: Loader{Workers: c.LoaderWorkers}, Python: c.Python, Dump: c.Dump,
	}
	if c.Progress != nil {
		s.Progress = func(p Progress) {
			if !p.Waiting {
				c.Progress(p)
			}
		}
	}
	return s
}

// extend lets the caller add trials to a finished measurement.
func (c Config) extend(ctx context.Context, m *measurement) error {
	parts := map[string]*trial.Part{"pipeline": m.machine.Pipeline(), "storage": m.machine.Storage()}
	if c.Reopen != nil {
		parts["first_batch"] = m.machine.FirstBatch(c.Reopen)
	}
	return c.Extend(ctx, m.out, func(name string, trials int) error {
		part := parts[name]
		if trials < 1 {
			return nil
		}
		if part == nil {
			return fmt.Errorf("the run has no part %q to add trials to", name)
		}
		part.Patient, part.TooSlow = true, false
		part.Planned = len(part.Trials) + trials
		return m.inOneCacheState(func(ctx context.Context) error { return m.harness.Loop.Finish(ctx, part) })(ctx)
	})
}
