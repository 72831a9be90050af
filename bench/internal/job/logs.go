package job

import (
	"cmp"
	"context"
	"fmt"
	"regexp"

	"github.com/iobound/iobound/bench/internal/job/demand"
	"github.com/iobound/iobound/bench/internal/warnings"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/gpu"
	"github.com/iobound/iobound/internal/ratelog"
)

// A command that keeps this many CPUs busy computes here, and is no ssh or tail.
const computingCPUs = 0.25

// gpusInCommand finds MXNet's list of GPUs. To other programs a lone number above 0 is a count.
var gpusInCommand = regexp.MustCompile(`--gpus[= ]+['"]?(\d+(?:,\d+)+|0)\b`)

// saysSynthetic reports whether the settings, or the job's command line, say that the job loads no data.
func (s Settings) saysSynthetic() bool {
	return s.Synthetic || ratelog.SaysSynthetic(s.Training.Command)
}

// parse reads a log, or runs a command as told and returns the CPUs that it used.
func (j *Job) parse(ctx context.Context, source Source, how ratelog.Command) (p *ratelog.Parser, cpus float64, err error) {
	p = ratelog.NewParser(ratelog.Options{Loader: source.Flag != j.Training.Flag, Pattern: j.Pattern, OrKnown: j.Training.Given() && j.Loader.Given()})
	if source.Log != "" {
		j.Progress.Wait("reading the log")
		err = p.ReadFile(ctx, source.Log, j.Limit)
	} else {
		j.Progress.Wait("running " + source.String())
		how.Line = source.Command
		how.Limit = j.Limit
		cpus, err = p.Run(ctx, how)
	}
	if err != nil {
		return nil, 0, fmt.Errorf("%s: %w", source, err)
	}
	return p, cpus, nil
}

// scope is what is known of a job on some GPUs, or zero if their number is not known.
func (j *Job) scope(source Source, gpus int) ratelog.Scope {
	scope := ratelog.Scope{BatchSize: j.BatchSize, GPUs: gpus, VisibleGPUs: j.Demand.Machine.Visible}
	if j.Group != nil && source.Command != "" {
		scope.BatchSize, scope.GPUs = j.OwnBatch(), 1 // it is one rank's
	} else if j.Group != nil {
		scope.VisibleGPUs = j.Group.GPUs()
	}
	return scope
}

// reading sums up what was parsed.
func (j *Job) reading(source Source, p *ratelog.Parser, gpus int) (*ratelog.Reading, error) {
	r, err := p.Reading(j.scope(source, gpus))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	r.Log.Origin = source.origin()
	return r, nil
}

func (j *Job) warnOfReading(source Source, r *ratelog.Reading) {
	for _, warning := range r.Warnings {
		j.warn("%s: %s", source, warning)
	}
}

func (j *Job) readLoaderLog(ctx context.Context) (*result.Loader, error) {
	p, _, err := j.parse(ctx, j.Loader, ratelog.Command{})
	if err != nil {
		return nil, err
	}
	r, err := j.reading(j.Loader, p, len(j.Demand.GPUs.IDs))
	if err != nil {
		return nil, err
	}
	j.warnOfReading(j.Loader, r)
	return newLoader(j.Loader, r, j.LoaderWorkers), nil
}

func newLoader(source Source, r *ratelog.Reading, workers int) *result.Loader {
	return &result.Loader{Rate: r.Rate, Source: source.kind(), Log: r.Log, Workers: workers}
}

// readTraining finds what the user's job achieves, and what that shows of demand.
func (j *Job) readTraining(ctx context.Context) error {
	source, choice := j.Training, j.Demand.GPUs
	if m := gpusInCommand.FindStringSubmatch(source.Command); m != nil && choice.IDs == nil {
		choice, _ = gpu.ParseChoice(m[1]) // a list that is no good names none
	}
	stopWatching := func(float64) {}
	if source.Command != "" {
		stopWatching = j.startWatching(ctx, choice)
	}
	// Where there are GPUs, the watch will say how many the job uses.
	scope := j.scope(source, cmp.Or(len(choice.IDs), j.Demand.Machine.Visible))
	p, cpus, err := j.parse(ctx, source, ratelog.Command{Span: j.span(), Scope: scope})
	stopWatching(cpus)
	if err != nil {
		return err
	}
	gpus := cmp.Or(len(choice.IDs), gpu.Working(j.Whole.Watch))
	if j.Group != nil {
		gpus = j.Group.GPUs()
	}
	r, err := j.reading(source, p, gpus)
	if err != nil {
		return err
	}
	j.warnOfReading(source, r)
	j.Demand.Logged, j.Whole.Achieved = demand.FromJob(r, source.kind(), j.saysSynthetic())
	return nil
}

// startWatching samples the GPUs until stop is told how many CPUs the job used.
func (j *Job) startWatching(ctx context.Context, choice gpu.Choice) (stop func(cpus float64)) {
	machine := j.Demand.Machine
	if _, busy := machine.Idle(machine.Chosen(choice)); busy != nil {
		j.warn("%s, which may have slowed the job.", busy[0])
	}
	watching, cancel := context.WithCancel(ctx)
	watched := make(chan *result.Watch)
	go func() { watched <- gpu.NewJobWatcher(gpu.Installed, machine, machine.Chosen(choice)).Watch(watching) }()
	return func(cpus float64) {
		cancel()
		watch := <-watched
		if watch == nil {
			j.warn("No GPU can be read here, so it is not known whether the job used one. See iobound gpus.")
			return
		}
		watch.CPUOnly = gpu.Untouched(watch) && cpus > computingCPUs
		j.Whole.Watch = watch
		warnings.AddAll(j.Out, gpu.Findings(watch))
	}
}
