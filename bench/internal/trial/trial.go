// Package trial has the one loop that takes every timed trial of a run. Rates that will be compared
// take turns in it, since a shared machine's speed drifts, and ranks keep in step through it.
package trial

import (
	"context"
	"math"
	"time"

	"github.com/iobound/iobound/bench/result"
)

// Meter is anything that yields trials. From Resume to Pause it works at full speed, also between
// trials, so that it loads shared storage for as long as another rank is timing. While paused it uses nothing.
type Meter interface {
	Resume(ctx context.Context) error
	Trial(ctx context.Context) (result.Trial, error)
	Pause(ctx context.Context) error
}

// Part is one rate of a run: its meter, and its trials so far.
type Part struct {
	Meter Meter
	// Length is that of one trial, and Planned how many the part is to get.
	Length  time.Duration
	Planned int
	// Patient keeps a part in the loop however long its trials take.
	Patient bool
	// AfterTrial, if set, is called once a trial has joined Trials.
	AfterTrial func()

	Trials []result.Trial
	// Spent is the time of its turns, their warm-ups included.
	Spent time.Duration
	// TooSlow is set once its trials have taken so long that it gets no more.
	TooSlow bool
}

// Rate is that of its trials, of which it needs one.
func (p *Part) Rate() result.Rate {
	return result.Measured(p.Trials[:len(p.Trials):len(p.Trials)])
}

// StopRule says how many more trials each part should get. The loop ends when none should get any.
type StopRule func() map[*Part]int

// Planned gives each part a share of its planned trials, rounded up.
func Planned(share float64, parts ...*Part) StopRule {
	return func() map[*Part]int {
		more := map[*Part]int{}
		for _, p := range parts {
			const slack = 1e-9
			more[p] = int(math.Ceil(share*float64(p.Planned)-slack)) - len(p.Trials)
		}
		return more
	}
}

// AtLeast gives each part some trials in all.
func AtLeast(count int, parts ...*Part) StopRule {
	return func() map[*Part]int {
		more := map[*Part]int{}
		for _, p := range parts {
			more[p] = count - len(p.Trials)
		}
		return more
	}
}

// Once is a meter that is idle between its trials, each of which starts and ends its own work.
type Once func(ctx context.Context) (result.Trial, error)

// Resume does nothing.
func (Once) Resume(context.Context) error { return nil }

// Trial calls the function.
func (f Once) Trial(ctx context.Context) (result.Trial, error) { return f(ctx) }

// Pause does nothing.
func (Once) Pause(context.Context) error { return nil }
