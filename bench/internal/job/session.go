package job

import (
	"context"
	"time"

	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/result"
)

// session is a program in the user's Python that keeps its own trials.
type session interface {
	Resume(ctx context.Context) error
	Trial(ctx context.Context, length time.Duration) error
	Pause(ctx context.Context) error
}

// sessionMeter gives a session turns in the trial loop.
type sessionMeter struct {
	session
	name     string
	progress trial.Reporter
	length   time.Duration
	// trials are the session's so far.
	trials func() []result.Trial
}

func (m sessionMeter) Resume(ctx context.Context) error {
	m.progress.Wait("measuring " + m.name)
	return m.session.Resume(ctx)
}

func (m sessionMeter) Trial(ctx context.Context) (result.Trial, error) {
	if err := m.session.Trial(ctx, m.length); err != nil {
		return result.Trial{}, err
	}
	trials := m.trials()
	return trials[len(trials)-1], nil
}

func (m sessionMeter) part(planned int) *trial.Part {
	return &trial.Part{Meter: m, Length: m.length, Planned: planned}
}

// idle keeps a rank in step with others that have something to time.
var idle = trial.Once(func(context.Context) (result.Trial, error) { return result.Trial{}, nil })

// optional is a meter whose failure must not end the run. It is idle from then on, so that the ranks stay in step.
type optional struct {
	meter trial.Meter
	err   error
	// onFailure may be nil.
	onFailure func(error)
}

func (o *optional) Resume(ctx context.Context) error { return o.try(ctx, o.meter.Resume) }

func (o *optional) Pause(ctx context.Context) error { return o.try(ctx, o.meter.Pause) }

func (o *optional) Trial(ctx context.Context) (taken result.Trial, err error) {
	err = o.try(ctx, func(ctx context.Context) (err error) {
		taken, err = o.meter.Trial(ctx)
		return err
	})
	return taken, err
}

func (o *optional) try(ctx context.Context, step func(context.Context) error) error {
	if o.err != nil {
		return ctx.Err()
	}
	o.err = step(ctx)
	if o.err != nil && o.onFailure != nil {
		o.onFailure(o.err)
	}
	return ctx.Err()
}
