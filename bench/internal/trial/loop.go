package trial

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/iobound/iobound/bench/internal/ranks"
)

// maxOverrun ends a part's trials at two, once they are this far past twice their planned time.
// A trial spans whole batches, so very slow data stretches it.
const maxOverrun = 30 * time.Second

// Loop takes trials. Its zero value is for a process that measures on its own.
type Loop struct {
	// Group has the ranks that start and end each trial together. They must run the same list of parts.
	Group *ranks.Group
}

// Finish gives some parts all of their planned trials.
func (l Loop) Finish(ctx context.Context, parts ...*Part) error {
	return l.Run(ctx, parts, Planned(1, parts...))
}

// Run gives the parts turns, a trial each, until the rule wants no more. It leaves all meters paused.
func (l Loop) Run(ctx context.Context, parts []*Part, rule StopRule) (err error) {
	var working active
	defer func() { err = cmp.Or(err, working.pause(ctx)) }()
	for {
		more, err := l.agree(parts, rule())
		if err != nil {
			return err
		}
		rounds := slices.Max(append(more, 0))
		if rounds == 0 {
			return nil
		}
		for round := range rounds {
			for i, p := range parts {
				if round >= more[i] || p.TooSlow {
					continue
				}
				if err := l.turn(ctx, &working, p); err != nil {
					return err
				}
			}
		}
	}
}

// agree gives each part the most trials that any rank wants for it.
func (l Loop) agree(parts []*Part, wanted map[*Part]int) ([]int, error) {
	more := make([]int, len(parts))
	for i, p := range parts {
		if !p.TooSlow {
			more[i] = max(0, wanted[p])
		}
	}
	all, err := ranks.Gather(l.Group, "planning trials", more)
	for _, other := range all {
		for i := range min(len(more), len(other)) {
			more[i] = max(more[i], other[i])
		}
	}
	return more, err
}

func (l Loop) turn(ctx context.Context, working *active, p *Part) error {
	if err := working.switchTo(ctx, p); err != nil {
		return err
	}
	if err := l.Group.Barrier("the start of a trial"); err != nil {
		return err
	}
	start := time.Now()
	trial, err := p.Meter.Trial(ctx)
	if err != nil {
		return err
	}
	p.Spent += time.Since(start)
	p.Trials = append(p.Trials, trial)
	if p.AfterTrial != nil {
		p.AfterTrial()
	}
	p.TooSlow, err = l.Group.Any("the end of a trial", p.overran())
	return err
}

func (p *Part) overran() bool {
	planned := p.Length.Seconds() * float64(max(p.Planned, len(p.Trials)))
	return !p.Patient && len(p.Trials) >= 2 && p.Spent.Seconds() >= 2*planned+maxOverrun.Seconds()
}

// active is the one part whose meter is at work. A part that has two turns in a row is not paused between them.
type active struct{ part *Part }

func (a *active) switchTo(ctx context.Context, p *Part) error {
	if a.part == p {
		return nil
	}
	if err := a.pause(ctx); err != nil {
		return err
	}
	start := time.Now()
	if err := p.Meter.Resume(ctx); err != nil {
		return err
	}
	p.Spent += time.Since(start)
	a.part = p
	return nil
}

func (a *active) pause(ctx context.Context) error {
	p := a.part
	if p == nil {
		return nil
	}
	a.part = nil
	return p.Meter.Pause(ctx)
}

// Apart is for work that only some ranks do, while the others wait. The work gets a loop of its own.
func (l Loop) Apart(topic string, mine bool, work func(Loop) error) error {
	// A rank's last reads may still be in flight until it comes here.
	if err := l.Group.Barrier("before " + topic); err != nil {
		return err
	}
	if mine {
		if err := work(Loop{}); err != nil {
			return err
		}
	}
	return l.Group.Barrier("after " + topic)
}
