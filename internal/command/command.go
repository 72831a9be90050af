// Package command runs another program for as long as its output is wanted, and then stops it
// with everything that it started.
package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/iobound/iobound/internal/lines"
)

const (
	tailLines = 12
	tailWidth = 400
)

// Tests shorten these.
var (
	// A program gets this long to tidy up before it is killed. After Ctrl-C, iobound itself has under a second.
	grace            = 3 * time.Second
	interruptedGrace = 400 * time.Millisecond
	// drainTime is how long the output of a program that has ended may take to arrive.
	drainTime = time.Second
)

// NoLimit lets a program run until it ends or is stopped.
const NoLimit = time.Duration(math.MaxInt64)

// Spec says what to run.
type Spec struct {
	// Args are the program and its arguments.
	Args  []string
	Stdin string
	// Input, if set, is standard input in place of Stdin: a pipe that the caller goes on writing to.
	Input *os.File
	// Env is added to this process's environment.
	Env []string
	// Limit is the time after which the program is stopped.
	Limit time.Duration
	// Abrupt kills the program without asking it to end, so that it runs no handler.
	Abrupt bool
	// Leftovers are patterns of files to remove if this process is killed while the program runs.
	Leftovers []string
	// Started, if set, is called before any line.
	Started func(*Family)
	// Line gets each line of both outputs, one at a time, until it has had enough.
	Line func(line string) (enough bool)
}

// Shell gives the arguments that run a line as the user typed it.
func Shell(line string) []string { return []string{"/bin/sh", "-c", line} }

// Ending says how a program that did not fail came to an end.
type Ending struct {
	TimedOut bool
	// Tail is the end of its error output or, if there was none, of its other output.
	Tail []string
}

// Error is a failure that the end of a program's own output helps to explain.
type Error struct {
	Err  error
	Tail []string
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Run runs a program until it ends, Line has had enough, the limit is reached or the context
// is done. Nothing that it started is left running. If it ends in failure, the error is an *Error.
func Run(ctx context.Context, spec Spec) (Ending, error) {
	if err := ctx.Err(); err != nil {
		return Ending{}, err
	}
	family := newFamily()
	guardian := startGuardian(family, spec.Leftovers)
	defer guardian.dismiss()
	p, err := start(spec, family, guardian)
	if err != nil {
		return Ending{}, err
	}
	defer p.closePipes()
	limit := time.NewTimer(spec.Limit)
	defer limit.Stop()

	var ending Ending
	select {
	case err = <-p.exited:
		select {
		case <-p.drained:
		case <-ctx.Done():
		case <-time.After(drainTime):
		}
	case <-p.enough:
	case <-limit.C:
		ending.TimedOut = true
	case <-ctx.Done():
	}
	// What a program prints while it is being stopped is no measurement, and no cause of failure.
	ending.Tail = p.stopListening()
	if !spec.Abrupt {
		p.family.askToEnd(ctx)
	}
	p.family.kill()
	switch {
	case ctx.Err() != nil:
		return ending, ctx.Err()
	case err != nil:
		return ending, &Error{Err: err, Tail: ending.Tail}
	}
	return ending, nil
}

type process struct {
	family          *Family
	pipes           []*os.File
	exited          chan error
	enough, drained chan struct{}

	mu   sync.Mutex
	line func(string) bool // nil once no more is wanted
	// tails are of standard output and standard error.
	tails [2][]string
}

func start(spec Spec, family *Family, guardian *guardian) (*process, error) {
	p := &process{family: family, line: spec.Line, exited: make(chan error, 1), enough: make(chan struct{}), drained: make(chan struct{})}
	cmd := exec.Command(spec.Args[0], spec.Args[1:]...)
	// Python would hold its output back, since it goes to a pipe.
	cmd.Env = append(append(os.Environ(), "PYTHONUNBUFFERED=1", p.family.mark), spec.Env...)
	if spec.Input != nil {
		cmd.Stdin = spec.Input
	} else if spec.Stdin != "" {
		cmd.Stdin, cmd.WaitDelay = strings.NewReader(spec.Stdin), drainTime
	}
	// In a session of its own, a program that asks for a password fails at once and does not hang.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	for _, output := range []*io.Writer{&cmd.Stdout, &cmd.Stderr} {
		r, w, err := os.Pipe()
		if err != nil {
			p.closePipes()
			return nil, err
		}
		defer w.Close()
		p.pipes, *output = append(p.pipes, r), w
	}
	if err := cmd.Start(); err != nil {
		p.closePipes()
		return nil, fmt.Errorf("it could not be started: %w", err)
	}
	guardian.watch(cmd.Process.Pid)
	p.family.found(cmd.Process.Pid)
	if spec.Started != nil {
		spec.Started(p.family)
	}
	var readers sync.WaitGroup
	for i, pipe := range p.pipes {
		// A pipe only fails when it is closed here.
		readers.Go(func() { _ = lines.Each(pipe, func(line string) { p.hear(i, line) }) })
	}
	go func() {
		readers.Wait()
		close(p.drained)
	}()
	go func() {
		err := cmd.Wait()
		if errors.Is(err, exec.ErrWaitDelay) {
			err = nil
		}
		p.exited <- err
	}()
	return p, nil
}

func (p *process) hear(output int, line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.line == nil {
		return
	}
	kept := p.tails[output][max(0, len(p.tails[output])-tailLines+1):]
	kept = append(kept, strings.ToValidUTF8(line[:min(len(line), tailWidth)], ""))
	p.tails[output] = kept
	if p.line(line) {
		p.line = nil
		close(p.enough)
	}
}

func (p *process) stopListening() (tail []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.line = nil; len(p.tails[1]) > 0 {
		return p.tails[1]
	}
	return p.tails[0]
}

func (p *process) closePipes() {
	for _, pipe := range p.pipes {
		_ = pipe.Close()
	}
}
