package bench

import (
	"cmp"
	"context"
	"errors"

	"github.com/iobound/iobound/bench/internal/job/traced"
	"github.com/iobound/iobound/bench/internal/ranks"
	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/internal/warnings"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/address"
	"github.com/iobound/iobound/internal/command"
)

// tracedRun owns the result of a run that measures the user's own job from inside.
type tracedRun struct {
	settings Settings
	out      *result.Result
	// group is nil in a run on its own.
	group    *ranks.Group
	progress trial.Reporter
	session  *traced.Session
	ceiling  ceiling
}

// measureJob is Measure for settings with a job.
func measureJob(ctx context.Context, settings Settings) (*result.Result, error) {
	ctx, group := settings.Ranks.join(ctx)
	r := &tracedRun{settings: settings, group: group, out: newResult(settings), progress: settings.reporter()}
	r.session = traced.New(r.request(), r.out)
	defer r.session.Close()
	defer r.ceiling.close()
	steps := []step{r.session.Start, r.session.MeasureJob, r.session.TimeSteps, r.addTrials, r.session.TryFixes, r.endJob}
	switch {
	case settings.Job.Observe:
		steps = []step{r.observe}
	case settings.TestIO:
		steps = []step{r.session.Start, r.session.MeasureLoader, r.session.TimeSteps, r.addTrials, r.endJob}
	}
	// What can fail quickly goes first, before the job is started.
	err := do(ctx, r.checkSettings, r.meetRanks, r.openTypedData)
	if err == nil {
		err = do(ctx, append(steps, r.measureCeiling)...)
	}
	return r.finish(ctx, group.Leave(err))
}

func (r *tracedRun) request() traced.Request {
	s := r.settings
	return traced.Request{
		Command: s.Job.Command, Program: s.Job.Program, OldCommand: s.Guard.BaselineCommand, LoaderOnly: s.TestIO, Guarded: s.Guard.addsTrials(),
		Length: s.Duration, Trials: s.Trials, Limit: cmp.Or(s.CommandTimeout, defaultCommandTimeout), Group: r.group, Progress: r.progress,
		Announce: r.announceVerdict,
	}
}

func (r *tracedRun) checkSettings(context.Context) error {
	s := r.settings
	switch {
	case s.GPU.Rate > 0 || s.GPU.Log != "" || s.GPU.Command != "" || s.GPU.Synthetic:
		return errors.New("the job after -- gives its own rate and demand; leave out --gpu-rate, --gpu-log, --gpu-cmd and --synthetic")
	case s.Loader.Log != "" || s.Loader.Command != "" || s.Loader.Stock == "torch":
		return errors.New("the job after -- has its own loader; leave out --loader, --loader-log and --loader-cmd")
	case s.Dump != nil:
		return errors.New("--dump saves a batch of iobound's own pipeline, not of the job after --; leave one out")
	case s.Job.Observe && s.TestIO:
		return errors.New("--observe lets the job train to its end, and --test-io times its loader alone; leave one out")
	case s.Job.Observe && s.Guard.addsTrials():
		return errors.New("--observe exits with the job's own status, so it cannot be a guard; use --test-io in its place")
	case s.Guard.Limits.MinHeadroom > 0 && s.TestIO:
		return errNoHeadroom
	case s.Duration < 0 || s.Trials < 0:
		return s.trialsError()
	}
	return s.checkRanks()
}

func (r *tracedRun) meetRanks(context.Context) error {
	if r.group != nil {
		r.progress.Wait("waiting for the other ranks")
		if err := r.group.Allocate(r.settings.Version, nil, false); err != nil {
			return err
		}
	}
	r.out.Host = describeHost(r.settings, r.group)
	return nil
}

func (r *tracedRun) observe(ctx context.Context) error {
	j := r.settings.Job
	return traced.Observe(ctx, r.request(), command.Attached{Stdin: j.Stdin, Stdout: j.Stdout, Stderr: j.Stderr}, r.out)
}

func (r *tracedRun) announceVerdict() {
	if announce := r.settings.Job.EarlyVerdict; announce != nil && r.group.Leads() {
		sofar := *r.out
		sofar.Verdict = result.Judge(r.out)
		announce(&sofar)
	}
}

// addTrials gives the loader more, until a guard can tell or its time is up.
func (r *tracedRun) addTrials(ctx context.Context) error {
	if !r.settings.Guard.addsTrials() || r.group != nil {
		return nil
	}
	r.progress.Wait("adding trials for the guard")
	guard := r.settings.Guard.stopRule(r.out, r.session.Loader().Planned)
	guard.Loader = r.session.Loader()
	if err := (trial.Loop{}).Run(ctx, guard.Parts(), guard.Rule()); err != nil {
		return err
	}
	warnings.AddAll(r.out, guard.Warnings())
	return nil
}

func (r *tracedRun) endJob(context.Context) error {
	r.session.Close()
	return nil
}

// finish gives the verdict. A run on its own that was interrupted keeps the rates that it had.
func (r *tracedRun) finish(ctx context.Context, err error) (*result.Result, error) {
	out := r.out
	if !r.group.Leads() {
		return nil, cmp.Or(err, jobsStatus(out))
	}
	if err != nil && (ctx.Err() == nil || r.group != nil || out.Trace == nil || out.Loader == nil) {
		return nil, err
	}
	out.Interrupted = err != nil
	out.Command = address.RedactWords(r.settings.Command)
	out.Verdict = result.Judge(out)
	r.settings.Guard.check(out)
	return out, cmp.Or(err, jobsStatus(out))
}

// jobsStatus is an error if a job that was watched did not end well.
func jobsStatus(r *result.Result) error {
	if r.Trace == nil || r.Trace.ExitStatus == 0 {
		return nil
	}
	return &command.Exited{Status: r.Trace.ExitStatus}
}
