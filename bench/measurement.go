package bench

import (
	"context"
	"errors"
	"slices"

	"github.com/iobound/iobound/bench/internal/experiment"
	"github.com/iobound/iobound/bench/internal/job"
	"github.com/iobound/iobound/bench/internal/machine"
	"github.com/iobound/iobound/bench/internal/meter"
	"github.com/iobound/iobound/bench/internal/pagecache"
	"github.com/iobound/iobound/bench/internal/stop"
	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/result"
)

// measurement is the timed part of a run.
type measurement struct {
	harness meter.Harness
	out     *result.Result
	machine *machine.Machine

	// Each probe and each part may be nil.
	demand                              job.DemandProbe
	loader                              job.Probe
	demandPart, loaderPart, sharingPart *trial.Part

	// untilSettled adds trials for as long as they could make the verdict clear.
	untilSettled bool
	// unseenLoader is set if the run knows of a loader or a job that is not in its result.
	unseenLoader bool
	// defaultEngine is set if the run was not asked for an engine.
	defaultEngine bool
	scratch       string
}

// forVerdict takes the deciding rates first. Their later trials go between the other measurements,
// so that they see the machine at several times.
func (m *measurement) forVerdict() []step {
	return []step{
		m.firstRound,
		m.startLoader,
		m.startEngineSharing,
		m.decide(0.6),
		m.machine.DescribeStorage,
		m.machine.MeasureOtherState,
		m.machine.SweepWorkers,
		m.decide(0.8),
		m.ifAffordable(m.machine.SweepStorage),
		m.ifAffordable(m.machine.MeasurePaced),
		m.decide(1),
		m.settleVerdict,
		m.ifAffordable(m.machine.MeasureAlone),
		m.finishDemand,
		m.finishLoader,
		m.ifAffordable(m.tryFixes),
		m.tryFastEngine,
	}
}

// forTestIO takes one rate after another. A loader comes last, as its reads alter a cache that was left as found.
func (m *measurement) forTestIO() []step {
	return []step{
		m.inOneCacheState(m.decide(1)),
		m.machine.DescribeStorage,
		m.machine.MeasureOtherState,
		m.inOneCacheState(m.machine.SweepWorkers),
		m.ifAffordable(m.machine.MeasureAlone),
		m.inOneCacheState(m.measureLoader),
	}
}

// forCeiling takes the machine's two rates, and nothing that would explain them.
func (m *measurement) forCeiling() []step { return []step{m.decide(1), m.machine.DescribeStorage} }

// inOneCacheState takes the pipeline's trials again, and then the step, if the data runs out during it.
func (m *measurement) inOneCacheState(measure step) step {
	return func(ctx context.Context) error {
		if err := measure(ctx); !errors.Is(err, pagecache.ErrNowCached) {
			return err
		}
		return do(ctx, m.machine.StartOver, measure)
	}
}

// deciding are the parts that take turns, the pipeline on all CPUs first.
func (m *measurement) deciding() []*trial.Part {
	parts := append(m.machine.Deciding(), m.loaderPart, m.demandPart, m.sharingPart)
	return slices.DeleteFunc(parts, func(p *trial.Part) bool { return p == nil })
}

// firstRound gives a loader the pipeline's rate to plan by.
func (m *measurement) firstRound(ctx context.Context) error {
	parts := m.machine.Deciding()
	return m.harness.Loop.Run(ctx, parts, trial.AtLeast(1, parts...))
}

// decide brings the deciding rates to a share of their planned trials.
func (m *measurement) decide(share float64) step {
	return func(ctx context.Context) error {
		return m.harness.Loop.Run(ctx, m.deciding(), trial.Planned(share, m.deciding()...))
	}
}

func (m *measurement) settleVerdict(ctx context.Context) error {
	if !m.untilSettled {
		return nil
	}
	return m.harness.Loop.Run(ctx, m.deciding(), m.withinCaps(stop.UntilVerdict(m.out, m.deciding())))
}

func (m *measurement) startLoader(ctx context.Context) (err error) {
	if m.loader == nil {
		return nil
	}
	m.loaderPart, err = m.loader.Start(ctx, m.harness)
	// A loader joins after the first round. It makes up for that only if the number of trials was set.
	if m.loaderPart != nil && m.untilSettled {
		m.loaderPart.Planned = min(m.loaderPart.Planned, m.harness.Trials-1)
	}
	return err
}

func (m *measurement) finishLoader(ctx context.Context) error {
	if m.loader == nil {
		return nil
	}
	return m.loader.Finish(ctx, m.harness)
}

func (m *measurement) measureLoader(ctx context.Context) error {
	return do(ctx, m.startLoader, m.decide(1), m.finishLoader)
}

func (m *measurement) finishDemand(ctx context.Context) error { return m.demand.Finish(ctx, m.harness) }

// startEngineSharing is for a run whose own engine decodes on the GPUs, unless they refuse every image.
func (m *measurement) startEngineSharing(ctx context.Context) error {
	decoded := m.out.Pipeline.Decoded
	onGPU, err := m.harness.Loop.Group.Any("decoding on the GPU", decoded != nil && (decoded.GPU > 0 || decoded.Fallback == 0))
	if onGPU && err == nil {
		m.sharingPart, err = m.demand.StartSharing(ctx, m.harness)
	}
	return err
}

// measureFixSharing finds what decoding on the GPUs would cost training. The probe's own trials go between these.
func (m *measurement) measureFixSharing(ctx context.Context, h meter.Harness) error {
	const trials = 3
	if !slices.ContainsFunc(m.out.Experiments, func(e result.Experiment) bool { return e.Name == "gpu_decode" }) {
		return nil
	}
	sharing, err := m.demand.StartSharing(ctx, h)
	if sharing == nil || err != nil {
		return err
	}
	sharing.Planned = trials
	m.demandPart.Planned = len(m.demandPart.Trials) + trials - 1
	return h.Loop.Finish(ctx, sharing, m.demandPart)
}

// tryFastEngine leaves object storage alone, where more reads cost money.
func (m *measurement) tryFastEngine(ctx context.Context) error {
	if !m.defaultEngine || m.harness.Data.InObjectStorage() {
		return nil
	}
	return experiment.TryFastEngine(ctx, m.harness, m.out, result.Judge(m.out))
}

// tryFixes is for a run whose GPUs may wait.
func (m *measurement) tryFixes(ctx context.Context) error {
	h, verdict := m.harness, result.Judge(m.out)
	if wanted, err := h.Loop.Group.Any("the fixes", m.unseenLoader || verdict.Bound != "gpu"); !wanted || err != nil {
		return err
	}
	if err := experiment.TryReading(ctx, h, m.out, verdict); err != nil {
		return err
	}
	if m.unseenLoader || m.out.Loader != nil || m.out.Achieved != nil {
		h.GPU.Engine = "" // the gains are to be a loader's, which decodes on the CPUs
	}
	// A gain is a ratio, which one rank can find for all.
	return h.Loop.Apart("the fixes", h.Loop.Group.Leads() && m.out.Dataset.Profile != nil, func(solo trial.Loop) error {
		h.Loop = solo
		if err := (experiment.OnSample{Harness: h, Out: m.out, Verdict: verdict, Scratch: m.scratch}).Try(ctx); err != nil {
			return err
		}
		return m.measureFixSharing(ctx, h)
	})
}
