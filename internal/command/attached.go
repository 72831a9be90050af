package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A shell reports death by a signal as this plus the signal's number.
const signalStatus = 128

// passedOn are the signals with which users and schedulers stop a job, or ask it to save.
var passedOn = []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2}

// Attached is a program that runs as if it had been typed in place of this one.
type Attached struct {
	Args, Env      []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Leftovers are as in Spec.
	Leftovers []string
}

// Exited is an error after which this process is to end with a program's own status.
type Exited struct {
	Status int
	// Err is what to tell the user, if anything.
	Err error
}

func (e *Exited) Error() string {
	if e.Err == nil {
		return fmt.Sprintf("exit status %d", e.Status)
	}
	return e.Err.Error()
}

func (e *Exited) Unwrap() error { return e.Err }

// Run waits for the program's own end, and returns its exit status. Signals to this process are passed
// on. If the context is cancelled without one, the program gets SIGTERM.
func (a Attached) Run(ctx context.Context) (status int, err error) {
	signals := make(chan os.Signal, len(passedOn))
	for _, s := range passedOn {
		if !signal.Ignored(s) { // as under nohup
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	family := newFamily()
	cmd := exec.Command(a.Args[0], a.Args[1:]...)
	cmd.Env = append(append(os.Environ(), family.mark), a.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = a.Stdin, a.Stdout, a.Stderr, drainTime
	guardian := startGuardian(family, a.Leftovers)
	defer guardian.dismiss()
	if err := cmd.Start(); err != nil {
		return 0, fmt.Errorf("it could not be started: %w", err)
	}
	family.found(cmd.Process.Pid)
	guardian.watch(cmd.Process.Pid)
	ended := make(chan struct{})
	defer close(ended)
	go passOn(ctx, cmd.Process, signals, ended)
	_ = cmd.Wait() // the status says it all
	if state, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && state.Signaled() {
		return signalStatus + int(state.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}

func passOn(ctx context.Context, to *os.Process, signals <-chan os.Signal, ended <-chan struct{}) {
	// A signal may cancel the context a moment before it arrives here.
	const signalDelay = 100 * time.Millisecond
	cancelled := ctx.Done()
	var overdue <-chan time.Time
	for {
		select {
		case <-ended:
			return
		case s := <-signals:
			if s != syscall.SIGUSR1 && s != syscall.SIGUSR2 {
				cancelled, overdue = nil, nil
			}
			if fromKeyboard := s == syscall.SIGINT || s == syscall.SIGQUIT; !fromKeyboard || !inForeground() {
				_ = to.Signal(s) // it may have just ended
			}
		case <-cancelled:
			cancelled = nil
			if errors.Is(context.Cause(ctx), context.Canceled) {
				overdue = time.After(signalDelay)
			}
		case <-overdue:
			_ = to.Signal(syscall.SIGTERM)
		}
	}
}

// inForeground reports whether a terminal sends its keys' signals to this process's group, and so to the program too.
func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}
