package main

import (
	"math/rand/v2"
	"slices"

	"github.com/spf13/pflag"

	"github.com/iobound/iobound/bench"
	"github.com/iobound/iobound/internal/gpu"
	"github.com/iobound/iobound/internal/overwrite"
	"github.com/iobound/iobound/internal/ratelog"
)

// runFlags is what the command line of run says. Most of it goes straight into settings.
type runFlags struct {
	set      *pflag.FlagSet
	settings bench.Settings
	mxnet    mxnetFlags
	guard    guardFlags
	ranks    rankFlags

	formats       formats
	dispBatches   int
	out, dump     string
	json, verbose bool
}

func newRunFlags(flags *pflag.FlagSet) *runFlags {
	f := &runFlags{set: flags, dispBatches: 20}
	flags.SortFlags = false
	addDataFlags(flags, &f.settings.Data, &f.settings.MaxPixels)
	addPipelineFlags(flags, &f.settings)
	addDemandFlags(flags, &f.settings)
	addJobFlags(flags, &f.settings)
	f.guard.addForRun(flags)
	f.ranks.add(flags)
	f.addOutputFlags(flags)
	flags.Bool("help-all", false, "show every flag")
	f.mxnet.add(flags)
	return f
}

func addPipelineFlags(flags *pflag.FlagSet, s *bench.Settings) {
	flags.Var(choice(&s.Recipe.Name, "train", "val", "crop", "detect", "none"), "recipe", "the work per image: train, val, crop, detect or none (default: train, or the format's own)")
	flags.Var(numbers(&s.Recipe.Shape, "C,H,W", "channels,height,width, such as 3,224,224", func(shape []int) bool { return len(shape) == 3 }),
		"image-shape", "the shape of a tensor (default 3,224,224)")
	flags.Var(choice(&s.Pixels, "float32", "uint8"), "pixels", "float32 (normalised, NCHW; default) or uint8 (NHWC)")
	flags.Var(count(&s.BatchSize), "batch-size", "images per batch, over all GPUs (default 128; for the probe, 256 per GPU)")
	workers := numbers(&s.Workers, "N[,N...]", "numbers above 0, such as 8 or 1,2,4", func(w []int) bool { return slices.Min(w) > 0 })
	flags.Var(workers, "workers", "threads that decode; a list tries each (default: one per CPU)")
	flags.Var(workers, "data-nthreads", "MXNet's name for --workers")
	flags.Var(count(&s.Readers), "readers", "reads at once (default: 8 to 64, to suit the data)")
	flags.Var(choice(&s.Engine, "turbo", "fast", "go", "nvjpeg", "hybrid"), "engine", "the decoder: turbo (libjpeg-turbo; default), fast (iobound's own), go, nvjpeg (GPU) or hybrid (GPU and CPUs)")
	flags.Var(choice(&s.Order, "shuffle", "sequential", "chunk"), "order", "shuffle, sequential, or chunk, which shuffles runs of 8 MB (default: as training reads the format)")
	flags.Var(choice(&s.Cache, "warm", "cold", "both"), "cache", "warm, cold or both (default), which judges by warm reads if the data fits in memory")
	flags.Var(filled(&s.Scratch, "DIR"), "scratch", "a folder on the data's file system, in which to try packing")
	flags.Var(duration(&s.Duration), "duration", "the length of one trial (default 1.5s with a job; else 750ms, or 2s with --test-io, a guard or ranks)")
	flags.Var(count(&s.Trials), "trials", "trials per rate (default: until the verdict is clear)")
	flags.Uint64Var(&s.Seed, "seed", 0, "the seed `N` for order and crops (default: a new one each run; 0 with --dump)")
}

func addDemandFlags(flags *pflag.FlagSet, s *bench.Settings) {
	g := &s.GPU
	flags.StringVar(&g.Network, "network", "", "the torchvision or timm `NAME` to probe the GPU with (default resnet50)")
	flags.Var(count(&g.Layers), "num-layers", "the depth, for MXNet's --network resnet")
	flags.StringVar(&s.Python, "python", "", "the `PYTHON` with your PyTorch, for the probe (default python3)")
	flags.Var(checked(&g.IDs, "IDS", gpu.ParseChoice), "gpus", "the GPUs that training uses: 0,1 or MATLAB's '[1 2]' (default: all that are visible)")
	flags.Var(choice(&g.Precision, "float32", "float16", "bfloat16"), "dtype", "the probe's precision: float32, float16 or bfloat16 (default: mixed; float32 with --data-train)")
	flags.BoolVar(&g.Compile, "compile", false, "probe with torch.compile")
	flags.BoolVar(&g.AllowBusy, "allow-busy", false, "probe or decode on a GPU even if another process is using it")
	flags.Var(rate(&g.Rate), "gpu-rate", "the img/s of all GPUs on synthetic data, in place of the probe")
}

// addJobFlags adds those that point at the user's own training job and loader.
func addJobFlags(flags *pflag.FlagSet, s *bench.Settings) {
	flags.BoolVar(&s.Job.Observe, "observe", false, "only watch the COMMAND: it runs to its end, with its own output and exit status")
	flags.Var(filled(&s.GPU.Log, "FILE"), "gpu-log", "read the rate of your training job from its log")
	flags.Var(filled(&s.GPU.Command, "'CMD'"), "gpu-cmd", "run your training job for some seconds, and read its rate")
	flags.BoolVar(&s.GPU.Synthetic, "synthetic", false, "that job loads no data, so its rate is the GPUs' own")
	flags.Var(choice(&s.Loader.Stock, "torch", "none"), "loader", "torch times a stock DataLoader (default when the GPU is probed); none does not")
	flags.Var(count(&s.Loader.Workers), "loader-workers", "the loader's workers, over all GPUs (default: --workers)")
	flags.Var(filled(&s.Loader.Log, "FILE"), "loader-log", "read the rate of your loader alone from a log")
	flags.Var(filled(&s.Loader.Command, "'CMD'"), "loader-cmd", "run a program that prints that rate; {workers} in it becomes --loader-workers")
	flags.Var(checked(&s.RatePattern, "'RE'", ratelog.CompilePattern), "rate-regex", "for log lines that are not understood: a group around the img/s")
	flags.Var(duration(&s.CommandTimeout), "cmd-timeout", "how long a command may run, or a job may take to start (default 5m)")
}

func (f *runFlags) addOutputFlags(flags *pflag.FlagSet) {
	addSwitch(flags, &f.settings.TestIO, "test-io", "measure only the job's loader or, without a job, only iobound's pipeline")
	flags.Var(count(&f.dispBatches), "disp-batches", "batches between the progress lines of --test-io (default 20)")
	flags.StringVar(&f.out, "out", "", "the `DIR` for result.json, report.png and report.html (default "+defaultOut+"; none with --test-io)")
	flags.BoolVar(&f.settings.NoThumbnails, "no-thumbnails", false, "keep your images out of the result and the report")
	addVerbose(flags, &f.verbose)
	flags.BoolVar(&f.json, "json", false, "print the result as JSON")
	f.formats.add(flags)
	flags.StringVar(&f.dump, "dump", "", "save the first batch to `FILE.npy`")
}

// complete fills in the settings that follow from several flags, or from the environment.
func (f *runFlags) complete(args, commandLine []string) (err error) {
	s := &f.settings
	if s.Paths, err = f.paths(args); err != nil {
		return err
	}
	// Ranks meet in --out, so this cannot wait for the plan of the outputs.
	if err := overwrite.RefuseURLs(f.out, f.dump, s.Scratch); err != nil {
		return err
	}
	// With the same seed, a second run would read just what the first left in the page cache.
	if !f.set.Changed("seed") && f.dump == "" {
		s.Seed = uint64(rand.Uint32())
	}
	s.Command = append([]string{"iobound"}, commandLine...)
	s.Version = version
	s.GPU.Synthetic = s.GPU.Synthetic || f.mxnet.benchmark && f.readsTraining()
	s.ForMXNet = f.mxnet.namesData()
	s.Warnings = f.applyMXNetRecipe()
	f.applyMXNetNetwork()
	return f.placeAmongRanks()
}

func (f *runFlags) readsTraining() bool {
	return f.settings.GPU.Log != "" || f.settings.GPU.Command != ""
}

// printsForPrograms reports whether standard output is for a program to read.
func (f *runFlags) printsForPrograms() bool { return f.json || f.formats.printed() != "" }

// typed returns those of the named flags that are on the command line, with their dashes.
func (f *runFlags) typed(names ...string) (typed []string) {
	for _, name := range names {
		if f.set.Changed(name) {
			typed = append(typed, "--"+name)
		}
	}
	return typed
}
