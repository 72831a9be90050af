// Package feed is the other half of Python's iobound.Loader. It decodes an epoch's batches into shared
// memory, in an order that depends only on the seed, the epoch and the rank.
//
//	order -> groups of samples -> readers -> workers -> slots of shared memory -> Python
package feed

import (
	"context"
	"errors"
	"net"
	"strings"

	"github.com/iobound/iobound/internal/address"
)

// Serve obeys a Loader until that hangs up. It tells the Loader of any failure, and returns only those that it could not tell.
func Serve(ctx context.Context, socket *net.UnixConn) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	c := &connection{socket}
	commands := make(chan command)
	go func() { stop(c.listen(ctx, commands)) }()
	// A read of stalled storage cannot be interrupted, so nothing waits for it.
	go func() { stop(serve(ctx, c, commands)) }()
	<-ctx.Done()
	if err := context.Cause(ctx); !errors.Is(err, errHungUp) {
		return c.send(reply{Error: forPython(err.Error()), BadArgument: errors.As(err, &badArgument{})})
	}
	return nil
}

// forPython names the Loader's arguments in the place of iobound's flags, and takes secrets out.
func forPython(message string) string {
	for flag, argument := range map[string]string{" --set": " split", " --root": " root", " --column": " column"} {
		message = strings.ReplaceAll(message, flag, " the argument"+argument)
	}
	return address.Redact(message)
}

var errHungUp = errors.New("the Loader has gone")

// badArgument is a fault in what the Loader was given, and becomes a ValueError.
type badArgument struct{ error }

func serve(ctx context.Context, c *connection, commands <-chan command) error {
	first, err := receive(ctx, commands)
	if err != nil {
		return err
	}
	if first.Open == nil || first.Open.Protocol != protocolVersion {
		return errors.New("the Python package and the program iobound are of different releases; install both from one wheel")
	}
	p, err := newPipeline(ctx, *first.Open)
	if err != nil {
		return badArgument{err}
	}
	if err := c.sendWithFile(reply{Opened: p.describe()}, p.slots.file); err != nil {
		return err
	}
	return p.run(ctx, commands, c.send)
}

func receive[T any](ctx context.Context, from <-chan T) (value T, err error) {
	select {
	case value = <-from:
		return value, nil
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
}

func send[T any](ctx context.Context, to chan<- T, value T) error {
	select {
	case to <- value:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
