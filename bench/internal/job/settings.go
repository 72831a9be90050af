package job

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/iobound/iobound/bench/internal/job/demand"
	"github.com/iobound/iobound/bench/internal/job/pytorch"

	"github.com/iobound/iobound/internal/address"
)

// WorkersMark in a loader's command lets iobound try it with more workers.
const WorkersMark = "{workers}"

// Settings say which sources there are.
type Settings struct {
	// Demand is as typed at first. Finding the GPUs fills in its Machine, and narrows it to this rank's.
	Demand demand.Request
	Layers int
	// TestIO is set for a run without demand.
	TestIO bool
	// GPUEngine is the run's, if that decodes on the GPUs.
	GPUEngine string
	// BatchSize is over all GPUs, or zero if none was typed.
	BatchSize int

	// OldLoader is a command that takes turns with Loader's.
	Training, Loader, OldLoader Source
	Synthetic                   bool
	// Stock is "torch", "none", or empty for the default.
	Stock         string
	LoaderWorkers int

	Pattern *regexp.Regexp
	// Limit stops a command. Its rates are followed for Trials times TrialTime.
	Limit, TrialTime time.Duration
	Trials           int
	// Guarded is set if a guard may add trials. BaselineSpan is how long the launches of its baseline were followed, if it has any.
	Guarded      bool
	BaselineSpan time.Duration
}

// Source is a log or a command that gives rates.
type Source struct {
	// Flag is "gpu", "loader" or "baseline", as in --gpu-log and --gpu-cmd.
	Flag, Log, Command string
}

// Given reports whether there is one.
func (s Source) Given() bool { return s.Log != "" || s.Command != "" }

// kind is the source's name in a result.
func (s Source) kind() string {
	if s.Log != "" {
		return "log"
	}
	return "command"
}

func (s Source) origin() string { return s.Log + address.Redact(s.Command) }

// String is the flag as it was typed.
func (s Source) String() string {
	if s.Log != "" {
		return fmt.Sprintf("--%s-log %s", s.Flag, s.Log)
	}
	return fmt.Sprintf("--%s-cmd", s.Flag)
}

// AsksForStockLoader reports whether the user wants a stock DataLoader timed, and not only gets one by default.
func (s Settings) AsksForStockLoader() bool {
	return s.Stock == "torch" || s.LoaderWorkers > 0 && !s.Loader.Given()
}

func (s Settings) mayTimeStockLoader() bool {
	return s.AsksForStockLoader() || s.Stock == "" && !s.Loader.Given() && s.MayProbe()
}

// MayProbe reports whether demand is to come from the probe, if that can run.
func (s Settings) MayProbe() bool {
	named := s.Demand.Network != "" || s.Layers > 0
	return !s.TestIO && s.Demand.Rate == 0 && (!s.Training.Given() || named && !s.saysSynthetic())
}

func (s Settings) usesGPUs() bool { return s.Demand.Rate == 0 || s.Training.Given() }

// span is how long a command's rates are followed, in all of its launches together.
func (s Settings) span() time.Duration { return s.TrialTime * time.Duration(s.Trials) }

// Check refuses settings that contradict each other, or that need one which is missing.
func (s Settings) Check() error {
	var loaders []string
	if s.Loader.Log != "" {
		loaders = append(loaders, "--loader-log")
	}
	if s.Loader.Command != "" {
		loaders = append(loaders, "--loader-cmd")
	}
	if s.Stock == "torch" {
		loaders = append(loaders, "--loader torch")
	}
	switch {
	case s.Stock != "" && s.Stock != "torch" && s.Stock != "none":
		return fmt.Errorf("unknown loader %q: use torch or none", s.Stock)
	case s.Training.Log != "" && s.Training.Command != "":
		return errors.New("--gpu-log and --gpu-cmd both give the job's rate; leave one out")
	case len(loaders) > 1:
		return fmt.Errorf("%s each give the loader's rate; keep one", strings.Join(loaders, " and "))
	case s.Stock == "none" && s.AsksForStockLoader():
		return errors.New("--loader none times no DataLoader, so --loader-workers has no use; leave one out")
	case s.Synthetic && !s.Training.Given():
		return errors.New("--synthetic describes the job of --gpu-log or --gpu-cmd; give one of them")
	case s.Pattern != nil && !s.Training.Given() && !s.Loader.Given():
		return errors.New("--rate-regex needs lines to read; give --gpu-log, --gpu-cmd, --loader-log or --loader-cmd")
	case s.OldLoader.Given() && s.Loader.Command == "":
		return errors.New("--baseline-cmd takes turns with the new loader's command; give that with --loader-cmd")
	case !s.AsksForStockLoader():
		return nil
	}
	if _, err := pytorch.FindPython(s.Demand.Python); err != nil {
		return stockLoaderError(err)
	}
	return nil
}
