package bench

import (
	"io"
	"time"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/loader"
)

// Settings say what Measure is to do. Each is a flag of iobound run, by whose name errors call it.
// The zero value measures generated images against ResNet-50.
type Settings struct {
	// Paths are the data set, as loader.Open takes it. Without any, generated images stand in.
	Paths []string
	Data  loader.Options

	Recipe Recipe
	// Engine is "turbo", "fast", "go", or "nvjpeg" or "hybrid", which decode on GPUs and leave the batches there.
	// Pixels and MaxPixels are those of decode.Options.
	Engine, Pixels string
	MaxPixels      int
	// BatchSize is over all GPUs. The default is 128, halved until a batch is under 256 MB.
	BatchSize int
	// Workers are the numbers of decode workers to measure. The default is one per CPU.
	Workers []int
	// Readers is the number of reads in flight. The default suits the data set.
	Readers int
	// Order is "shuffle", "sequential" or "chunk". The default is the data set's.
	Order string
	// Cache is "warm", "cold" or "both", which judges by the state that training will live in.
	// The default is both or, with TestIO, to leave the page cache as it is found.
	Cache string
	// Seed decides the order and the crops. With the seed of an earlier run, TestIO reads what that left in the page cache.
	Seed uint64

	// Duration is the length of a trial, and Trials how many a rate gets that decides the verdict. By default trials
	// take 0.75 s, and go on until the verdict is settled. With TestIO, a guard or several ranks, there are 6 of 2 s.
	Duration time.Duration
	Trials   int
	// TestIO measures the pipeline alone, and any loader that is asked for, with no verdict.
	TestIO bool
	// Scratch is a folder for trial files. If it is on the data's file system, packing is tried there.
	Scratch string
	// ForMXNet is set if training is MXNet's. Fixes then pack to RecordIO.
	ForMXNet bool
	// NoThumbnails keeps the data's pixels out of the result.
	NoThumbnails bool

	// Job takes the place of GPU and Loader. Paths then default to what it reads.
	Job    Job
	GPU    GPU
	Loader Loader
	// RatePattern is a regular expression for lines of a log or a command that have no known shape, with a group around the images/sec.
	RatePattern string
	// CommandTimeout stops a command. The default is 5 minutes.
	CommandTimeout time.Duration
	// Python is the one that has the user's PyTorch. The default is python3.
	Python string

	Guard Guard
	Ranks Ranks

	// Command, Version and Warnings go into the result as they are.
	Command  []string
	Version  string
	Warnings []string
	// Dump gets the first batch as a NumPy .npy file.
	Dump io.Writer
	// CheckData, if set, sees the data set once it is open. With an error, nothing is measured on it.
	CheckData func(*loader.Dataset) error
	// Progress is called after every timed batch, and before work of unknown length. It should return quickly.
	Progress func(Progress)
}

// Recipe is a named recipe of package decode, and changes to it. What is zero stays as the recipe has it.
type Recipe struct {
	// Name defaults to the data set's convention, or else to train. A convention of whole images becomes crop if Shape is set.
	Name string
	// Shape is channels, height and width.
	Shape []int
	Flip  *bool
	// RandomCrop, Area, Aspect, Side, Mean and Std are those of decode.Recipe.
	RandomCrop   bool
	Area, Aspect *[2]float64
	Side         *[2]int
	Mean, Std    *[3]float32
}

// Job is the user's own PyTorch job, which is measured from inside and then ended.
type Job struct {
	// Command is the program and its arguments.
	Command []string
	// Observe only watches the job, which runs to its own end with these streams.
	Observe        bool
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Program is the path of the iobound program. Without it, iobound.Loader is not tried as a fix.
	Program string
	// EarlyVerdict is called once the verdict is known, before its cause and the fixes. Its rates may get more trials.
	// It must not keep the result.
	EarlyVerdict func(*result.Result)
}

// GPU says where demand comes from. By default a network is trained for some seconds in Python, on each visible GPU.
type GPU struct {
	// IDs are the GPUs that training uses, as CUDA's "0,1" or MATLAB's "[1 2]".
	IDs string
	// AllowBusy lets the run share a GPU with another process.
	AllowBusy bool

	// Network is a name of torchvision's, timm's or, with Layers, MXNet's. The default is resnet50.
	Network string
	Layers  int
	// Precision is "float32", or "float16" or "bfloat16" for mixed precision.
	Precision string
	Compile   bool

	// Rate states the images/sec of all GPUs together.
	Rate float64
	// Log is that of the user's training job, and Command a shell line that runs it. Synthetic says that it loads no data.
	Log, Command string
	Synthetic    bool
}

// Loader says which loader to time. By default a stock DataLoader is, if the GPUs are probed.
type Loader struct {
	// Stock is "torch" to ask for a stock DataLoader, or "none".
	Stock string
	// Workers are over all GPUs. The default is the most of Settings.Workers.
	Workers int
	// Log has the rate of the user's own loader, and Command is a shell line that prints it. "{workers}" in that becomes Workers.
	Log, Command string
}

// Guard says what a result is held against. With Baseline, BaselineCommand or a gate among the Limits, the result has a guard.
type Guard struct {
	Baseline *result.Result
	// BaselineCommand is an older Loader.Command, or an older job as a shell line, which takes turns with the new one.
	BaselineCommand string
	Limits          result.Limits
	// ForBaseline adds trials until the result is exact enough to be a baseline.
	ForBaseline bool
	// Budget is the most time for the trials that a guard adds. The default is 2 minutes.
	Budget time.Duration
}

// Progress reports one timed batch, or the start of other work.
type Progress struct {
	// Stage names what is being measured, and Done is the share of it that is over. Stages take turns.
	Stage string
	Done  float64
	// Images were delivered in the time Elapsed since the batch before.
	Images  int
	Elapsed time.Duration
	// Waiting is set for work of unknown length, which Stage then describes. Run reports none.
	Waiting bool
}

// Probes reports whether demand is to come from training a network, if that can run.
func (s Settings) Probes() bool { return s.Job.Command == nil && s.forJob().MayProbe() }

// UsesPython reports whether the probe or a stock DataLoader is to run.
func (s Settings) UsesPython() bool { return s.Probes() || s.forJob().AsksForStockLoader() }
