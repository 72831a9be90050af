package ratelog

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/iobound/iobound/internal/command"
	"github.com/iobound/iobound/internal/human"
)

const (
	// checkEvery keeps a fast bar from having the whole log summed up at each of its lines.
	checkEvery = 100 * time.Millisecond
	// A command has fallen silent if its last rate is older than silentGaps times its longest gap, its span, and leastSilence.
	silentGaps = 5
)

// Tests shorten these.
var (
	// askAfter is how long a command whose lines lack something may run, in case that others follow which do not.
	askAfter     = 20 * time.Second
	leastSilence = 3 * time.Second
)

// Command is a program that prints rates.
type Command struct {
	// Line is given to the shell.
	Line string
	// It is stopped once its rates have come for Span and fill all trials, or else after Limit.
	Span, Limit time.Duration
	// Scope is what will be known when it has ended, at most.
	Scope Scope
	// Watch, if set, is told the CPU seconds that it has used at its first rate, and now and then at later ones.
	Watch func(cpuSeconds float64)
}

// Run parses a command's output, and returns how many CPUs it kept busy while it printed rates, or
// zero. If it fails or prints no rate, the error holds a *command.Error.
func (p *Parser) Run(ctx context.Context, c Command) (cpus float64, err error) {
	asking, ask := context.WithCancelCause(ctx)
	defer ask(nil)
	f := &follower{Command: c, parser: p, ask: ask, began: time.Now()}
	defer time.AfterFunc(askAfter, f.mayAsk).Stop()
	ending, err := command.Run(asking, command.Spec{
		Args: command.Shell(c.Line), Limit: c.Limit, Started: func(family *command.Family) { f.family = family }, Line: f.hear,
	})
	if missing := context.Cause(asking); errors.As(missing, &missingError{}) {
		return 0, missing
	}
	if err != nil {
		return 0, fmt.Errorf("it failed (%w)", err)
	}
	if s, err := p.choose(c.Scope); s == nil {
		if ending.TimedOut {
			err = fmt.Errorf("it was stopped after %s, which --cmd-timeout can lengthen, and %w", human.Seconds(c.Limit.Seconds()), err)
		}
		return 0, &command.Error{Err: err, Tail: ending.Tail}
	}
	p.unfinished = f.unfinished(ending)
	return f.cpus, nil
}

// follower decides when a command has printed enough.
type follower struct {
	Command
	parser *Parser
	family *command.Family
	ask    context.CancelCauseFunc
	began  time.Time

	mu sync.Mutex
	// These are the times of its first rate, its latest, and the latest that was looked at.
	first, latest, checked time.Time
	longestGap             time.Duration
	cpuAtFirst, cpus       float64
	isDue, hasEnough       bool
}

func (f *follower) hear(line string) (enough bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.parser.addLine(line) {
		return false
	}
	now := time.Now()
	if !f.latest.IsZero() {
		f.longestGap = max(f.longestGap, now.Sub(f.latest))
	}
	f.latest = now
	if now.Sub(f.checked) < checkEvery {
		return false
	}
	f.checked = now
	f.askIfDue()
	isFirst := f.first.IsZero()
	f.noteCPUTime(now)
	f.hasEnough = !isFirst && now.Sub(f.first) >= f.Span && f.parser.windowCount(f.Scope) >= Trials
	return f.hasEnough
}

func (f *follower) noteCPUTime(now time.Time) {
	total := f.family.CPUSeconds()
	if f.Watch != nil {
		f.Watch(total)
	}
	if f.first.IsZero() {
		f.first = now
		f.cpuAtFirst = total
	} else if used := total - f.cpuAtFirst; used > 0 { // a program that is ending has left the process table, or soon will
		f.cpus = used / now.Sub(f.first).Seconds()
	}
}

func (f *follower) mayAsk() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.isDue = true
	f.askIfDue()
}

func (f *follower) askIfDue() {
	if !f.isDue {
		return
	}
	if _, err := f.parser.Reading(f.Scope); errors.As(err, &missingError{}) {
		f.ask(err)
	}
}

// unfinished is empty for a command that gave enough, or that ended soon after its last rate.
func (f *follower) unfinished(ending command.Ending) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	silence := min(time.Since(f.began), f.Limit) - f.latest.Sub(f.began)
	switch {
	case f.hasEnough:
		return ""
	case silence > max(silentGaps*f.longestGap, f.Span, leastSilence):
		return "silent"
	case ending.TimedOut:
		return "time_limit"
	}
	return ""
}
