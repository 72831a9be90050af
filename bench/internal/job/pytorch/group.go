package pytorch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/iobound/iobound/internal/command"
)

// commandLimit bounds every command but start, beyond the time that it was asked to take.
const commandLimit = 5 * time.Minute

var errClosed = errors.New("it has been stopped")

// Group is some processes of one module that get each command at the same time. It is for one goroutine.
//
// The error of a command is the context's, a *Refusal or a *command.Error. It stops the group,
// unless it is a refusal from which the processes have recovered.
type Group struct {
	python, module string
	processes      []*process
	cpuClocks      []func() float64
	imagesRead     []int
	// err is why the group was stopped.
	err error
}

// NewGroup has no processes yet. module is one of the Python package, such as "probe".
func NewGroup(python, module string) *Group { return &Group{python: python, module: module} }

// Python is the program that the processes run in.
func (g *Group) Python() string { return g.python }

// Resize launches or stops processes until there are count. It does not wait for their imports.
func (g *Group) Resize(count int) error {
	if g.err != nil {
		return g.err
	}
	if count <= len(g.processes) {
		stop(g.processes[count:])
		g.processes = g.processes[:count]
		return nil
	}
	line, err := firstLine(g.module)
	if err != nil {
		return g.fail(err)
	}
	for len(g.processes) < count {
		p, err := launch(g.python, line)
		if err != nil {
			return g.fail(err)
		}
		g.processes = append(g.processes, p)
	}
	return nil
}

// Start gives a group one process for each set of arguments, and returns when all have warmed up and are paused.
// Ready is what each says of itself.
func Start[Ready any](ctx context.Context, g *Group, arguments []Arguments, limit time.Duration) ([]Ready, error) {
	if err := ctx.Err(); err != nil {
		return nil, g.fail(err)
	}
	if err := g.Resize(len(arguments)); err != nil {
		return nil, err
	}
	g.imagesRead = make([]int, len(arguments))
	replies, err := g.askEach(ctx, "start", arguments, limit)
	if err != nil {
		return nil, err
	}
	ready := make([]Ready, len(replies))
	for i, p := range g.processes {
		if err := json.Unmarshal(replies[i].Ready, &ready[i]); err != nil {
			return nil, g.blame(p, errNoRate)
		}
		g.cpuClocks = append(g.cpuClocks, p.family.CPUClock())
	}
	return ready, nil
}

// Do gives every process a command that yields no trial, such as resume or pause, and waits until all have obeyed.
func (g *Group) Do(ctx context.Context, name string, arguments Arguments) error {
	_, err := g.askAll(ctx, name, arguments, commandLimit)
	return err
}

// Trial takes one trial in every process at once.
func (g *Group) Trial(ctx context.Context, length time.Duration) (Trial, error) {
	cpuBefore := g.cpuSeconds()
	start := time.Now()
	replies, err := g.askAll(ctx, "trial", Arguments{"seconds": length.Seconds()}, commandLimit+2*length)
	if err != nil {
		return Trial{}, err
	}
	t := Trial{CPUSeconds: max(0, g.cpuSeconds()-cpuBefore), Seconds: time.Since(start).Seconds()}
	for _, r := range replies {
		t.Each = append(t.Each, *r.Trial)
		if r.Beside != nil {
			t.Beside = append(t.Beside, *r.Beside)
		}
	}
	return t, nil
}

// ImagesRead is how many the processes had read by their latest replies, in trials or not.
func (g *Group) ImagesRead() (images int) {
	for _, count := range g.imagesRead {
		images += count
	}
	return images
}

// Close stops the processes and all that they started. It may be called again.
func (g *Group) Close() {
	stop(g.processes)
	if g.err == nil {
		g.err = errClosed
	}
}

func (g *Group) cpuSeconds() (seconds float64) {
	for _, clock := range g.cpuClocks {
		seconds += clock()
	}
	return seconds
}

func (g *Group) askAll(ctx context.Context, name string, arguments Arguments, limit time.Duration) ([]reply, error) {
	if arguments == nil {
		arguments = Arguments{}
	}
	return g.askEach(ctx, name, slices.Repeat([]Arguments{arguments}, len(g.processes)), limit)
}

// processError says which process failed, since its output explains why.
type processError struct {
	error
	process *process
}

func (g *Group) askEach(ctx context.Context, name string, arguments []Arguments, limit time.Duration) ([]reply, error) {
	if g.err != nil {
		return nil, g.err
	}
	limited, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it did not finish in %v", limit))
	defer cancel()
	asking, limited := errgroup.WithContext(limited)
	replies := make([]reply, len(g.processes))
	for i, p := range g.processes {
		asking.Go(func() (err error) {
			replies[i], err = p.ask(limited, request{Command: name, Arguments: arguments[i]})
			if replies[i].Refusal != nil && !replies[i].Recovered {
				return g.refusal(replies[i])
			}
			if err != nil {
				return processError{err, p}
			}
			return nil
		})
	}
	var failure processError
	switch err := asking.Wait(); {
	case ctx.Err() != nil:
		return nil, g.fail(ctx.Err())
	case errors.As(err, &failure):
		return nil, g.blame(failure.process, failure.error)
	case err != nil:
		return nil, g.fail(err)
	}
	for i, r := range replies {
		if r.Refusal != nil {
			return nil, g.refusal(r)
		}
		g.imagesRead[i] = max(g.imagesRead[i], r.ImagesRead)
	}
	return replies, nil
}

func (g *Group) refusal(r reply) *Refusal {
	if r.Refusal.Kind == Unavailable {
		r.Refusal.Message = g.python + " " + r.Refusal.Message
	}
	return r.Refusal
}

// fail stops the group, and makes err the answer to every later command.
func (g *Group) fail(err error) error {
	g.Close()
	g.err = err
	return err
}

// blame is fail with the end of a process's output.
func (g *Group) blame(p *process, err error) error {
	g.Close()
	return g.fail(&command.Error{Err: err, Tail: p.tail})
}
