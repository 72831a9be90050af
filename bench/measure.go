// Package bench measures whether training would wait for data: how fast a machine can read and
// decode a data set, what a loader delivers, and what the GPUs can consume. Start at Measure.
package bench

import (
	"context"
	"slices"

	"github.com/iobound/iobound/bench/internal/job"
	"github.com/iobound/iobound/bench/internal/meter"
	"github.com/iobound/iobound/bench/internal/ranks"
	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/result"
)

// Measure does all that iobound run does, short of printing and saving. It writes trial files only below
// Settings.Scratch or the temporary folder.
//
// If the context ends, it returns the trials that it finished, if any, with the error. Of several ranks only
// rank 0 gets a result. A job that was watched and failed gives its result with an error too. While it measures, it lowers the process's GC percent and, on engine go, GOMAXPROCS.
func Measure(ctx context.Context, settings Settings) (*result.Result, error) {
	if settings.Job.Command != nil {
		return measureJob(ctx, settings)
	}
	ctx, group := settings.Ranks.join(ctx)
	r := newRun(settings, group)
	defer r.close()
	// What can fail quickly goes first, before any GPU time is spent.
	err := do(ctx,
		r.parseSettings,
		r.applyExperiment,
		r.prepareJob,
		r.openData,
		r.takeShard,
		r.limitGarbage,
		r.chooseRecipe,
		r.prepareWorkload,
		r.takeTrials,
		r.judge,
		r.combineRanks,
	)
	return r.finish(ctx, group.Leave(err))
}

// run owns one result, from the settings to the verdict.
type run struct {
	// settings get their defaults once the data is open. typed are as they were before that.
	settings, typed Settings
	// out is nil once it has been handed to rank 0.
	out *result.Result
	// group is nil in a run on its own.
	group *ranks.Group

	// job is nil in a run that Config describes. Either of its probes may be nil too.
	job    *job.Job
	demand job.DemandProbe
	loader job.Probe
	// extend, if set, adds trials once all is measured.
	extend func(context.Context, *measurement) error

	// unseenLoader is set if a loader or a job may be slower than anything in this rank's result.
	unseenLoader bool
	// cpusToSpare is set if a verdict needs more workers, on any rank, than were asked for.
	cpusToSpare bool
	// onlyCeiling is set in the brief run on a traced job's data.
	onlyCeiling bool

	source   source
	harness  meter.Harness
	measured *measurement
	// cleanUps run in reverse order.
	cleanUps []func()
}

func newRun(settings Settings, group *ranks.Group) *run {
	r := &run{settings: settings, group: group, out: newResult(settings)}
	r.harness.Loop = trial.Loop{Group: group}
	r.harness.Progress = settings.reporter()
	return r
}

func (s Settings) reporter() trial.Reporter {
	if s.Progress == nil {
		return nil
	}
	return func(p trial.Progress) { s.Progress(Progress(p)) }
}

// step is one part of a run.
type step func(context.Context) error

// do takes steps in order, up to the first that fails.
func do(ctx context.Context, steps ...step) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) onClose(cleanUp func()) { r.cleanUps = append(r.cleanUps, cleanUp) }

func (r *run) close() {
	for _, cleanUp := range slices.Backward(r.cleanUps) {
		cleanUp()
	}
}
