package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
)

// catchSignals returns a context that ends when the user interrupts the program.
func catchSignals() context.Context {
	// A write to a closed pipe then fails, and does not end the process before it has saved and tidied up.
	// Ignoring the signal would do that too, but the user's commands would inherit it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	interrupts := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		interrupts = append(interrupts, syscall.SIGHUP)
	}
	// The context is never stopped, as that would count as an interruption.
	ctx, _ := signal.NotifyContext(context.Background(), interrupts...)
	return ctx
}

// closable is an output whose reader may leave early, as head does. That is no failure, so the exit status still
// tells the outcome.
type closable struct{ io.Writer }

func (c closable) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	if errors.Is(err, syscall.EPIPE) {
		return len(p), nil
	}
	return n, err
}

// underlying is the stream itself, for a program that is to write to it directly.
func underlying(w io.Writer) io.Writer {
	if c, ok := w.(closable); ok {
		return c.Writer
	}
	return w
}
