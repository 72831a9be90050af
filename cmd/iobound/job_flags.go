package main

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/iobound/iobound/internal/ratelog"
)

// workersMark in --loader-cmd lets iobound try the user's own loader with more workers.
const workersMark = "{workers}"

// jobFlags point at the user's own training job and loader.
type jobFlags struct {
	training, loader rateSource
	synthetic        bool
	pattern          *regexp.Regexp
	limit            time.Duration

	// stock is "torch", "none", or empty for the default.
	stock   string
	workers int
}

// rateSource is a pair of flags, such as --gpu-log and --gpu-cmd.
type rateSource struct {
	prefix, log, command string
}

func (s rateSource) given() bool { return s.log != "" || s.command != "" }

// kind is the source's name in a result.
func (s rateSource) kind() string {
	if s.log != "" {
		return "log"
	}
	return "command"
}

func (s rateSource) origin() string { return s.log + s.command }

// String is the flag as it was typed.
func (s rateSource) String() string {
	if s.log != "" {
		return fmt.Sprintf("--%s-log %s", s.prefix, s.log)
	}
	return fmt.Sprintf("--%s-cmd", s.prefix)
}

func (j *jobFlags) add(flags *pflag.FlagSet) {
	j.training.prefix, j.loader.prefix, j.limit = "gpu", "loader", 5*time.Minute
	flags.Var(filled(&j.training.log, "FILE"), "gpu-log", "read the rate of your training job from its log")
	flags.Var(filled(&j.training.command, "'CMD'"), "gpu-cmd", "run your training job for some seconds, and read its rate")
	flags.BoolVar(&j.synthetic, "synthetic", false, "that job loads no data, so its rate is the GPUs' own")
	flags.Var(choice(&j.stock, "torch", "none"), "loader", "torch times a stock DataLoader (default when the GPU is probed); none does not")
	flags.Var(count(&j.workers), "loader-workers", "the loader's workers, over all GPUs (default: --workers)")
	flags.Var(filled(&j.loader.log, "FILE"), "loader-log", "read the rate of your own loader, with no training step, from a log")
	flags.Var(filled(&j.loader.command, "'CMD'"), "loader-cmd", "run a program that prints that rate; "+workersMark+" in it becomes --loader-workers")
	flags.Var(&parsed{kind: "'RE'", store: func(text string) (err error) {
		j.pattern, err = ratelog.CompilePattern(text)
		return err
	}}, "rate-regex", "for lines of an unknown shape: a group around the images/sec")
	flags.Var(duration(&j.limit), "cmd-timeout", "stop a command after this long (default 5m)")
}

func (j *jobFlags) asksForStockLoader() bool {
	return j.stock == "torch" || j.workers > 0 && !j.loader.given()
}

// checkSources refuses flags that contradict each other, or that need one which is missing.
func (f *runFlags) checkSources() error {
	j := &f.job
	loaders := f.typed("loader-log", "loader-cmd")
	if j.stock == "torch" {
		loaders = append(loaders, "--loader torch")
	}
	switch {
	case j.training.log != "" && j.training.command != "":
		return errors.New("--gpu-log and --gpu-cmd both give the job's rate; leave one out")
	case len(loaders) > 1:
		return fmt.Errorf("%s each give the loader's rate; keep one", strings.Join(loaders, " and "))
	case j.stock == "none" && j.asksForStockLoader():
		return errors.New("--loader none times no DataLoader, so --loader-workers has no use; leave one out")
	case j.synthetic && !j.training.given():
		return errors.New("--synthetic describes the job of --gpu-log or --gpu-cmd; give one of them")
	case j.pattern != nil && !j.training.given() && !j.loader.given():
		return errors.New("--rate-regex needs lines to read; give --gpu-log, --gpu-cmd, --loader-log or --loader-cmd")
	}
	return nil
}

// saysSynthetic reports whether the command line, or the job's, says that the job loads no data.
func (f *runFlags) saysSynthetic() bool {
	return f.job.synthetic || f.mxnet.benchmark || ratelog.SaysSynthetic(f.job.training.command)
}

// mayProbe reports whether demand is to come from the probe, if that can run.
func (f *runFlags) mayProbe() bool {
	named := f.demand.Network != "" || f.layers > 0
	return !f.testIO && f.demand.Rate == 0 && (!f.job.training.given() || named && !f.saysSynthetic())
}
