package bench

import (
	"cmp"
	"context"
	"time"

	"github.com/iobound/iobound/bench/internal/stop"
	"github.com/iobound/iobound/bench/internal/warnings"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/host"
)

const (
	defaultGuardBudget = 2 * time.Minute
	defaultTolerance   = 0.1
)

func (g Guard) judges() bool {
	return g.Baseline != nil || g.BaselineCommand != "" || g.Limits.MinRate > 0 || g.Limits.MinHeadroom > 0
}

func (g Guard) addsTrials() bool { return g.judges() || g.ForBaseline }

// stopRule has no parts yet.
func (g Guard) stopRule(r *result.Result, trials int) stop.Guard {
	g.Limits.Tolerance = cmp.Or(g.Limits.Tolerance, defaultTolerance)
	return stop.Guard{
		Result: r, Judges: g.judges(), Baseline: g.Baseline, Limits: g.Limits,
		ForBaseline: g.ForBaseline, Trials: trials, Budget: cmp.Or(g.Budget, defaultGuardBudget),
	}
}

// extendForGuard adds trials until the guard can tell, or its time is up.
func (r *run) extendForGuard(ctx context.Context, m *measurement) error {
	guard := r.settings.Guard.stopRule(r.out, r.settings.Trials)
	guard.Pipeline, guard.AllCPUs = m.machine.Pipeline(), m.machine.AllCPUs()
	guard.Storage, guard.Loader = m.machine.Storage(), m.loaderPart
	// A second copy of data that lives in memory must fit beside the first.
	if info := r.source.data.Info(); r.source.reopen != nil && (!info.InMemory || info.Bytes < host.AvailableMemory()/4) {
		guard.FirstBatch = m.machine.FirstBatch(r.source.reopen)
	}
	parts, rule := guard.Parts(), guard.Rule()
	addTrials := func(ctx context.Context) error { return m.harness.Loop.Run(ctx, parts, rule) }
	if err := m.inOneCacheState(addTrials)(ctx); err != nil {
		return err
	}
	warnings.AddAll(r.out, guard.Warnings())
	return nil
}

// check holds a finished result against the guard, if there is one.
func (g Guard) check(r *result.Result) {
	if !g.judges() {
		return
	}
	if r.Ranks == nil {
		r.Looks = stop.GuardLooks
	}
	r.Guard = result.Check(g.Baseline, r, g.Limits)
}
