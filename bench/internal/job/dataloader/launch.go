package dataloader

import (
	"context"

	"github.com/iobound/iobound/bench/internal/job/pytorch"
)

// Launched is Python processes that import PyTorch and then wait for Request.Start.
type Launched struct {
	group *pytorch.Group
}

// Launch starts the processes and returns at once, so that their imports overlap with other set-up.
// processes is the most that will be needed. They run until Close or Request.Start, which reports a failed import.
func Launch(ctx context.Context, python string, processes int) (*Launched, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	group, err := newGroup(python)
	if err != nil {
		return nil, err
	}
	if err := group.Resize(max(0, processes)); err != nil {
		return nil, err
	}
	return &Launched{group: group}, nil
}

// Close stops the processes, unless a session has taken them. l may be nil.
func (l *Launched) Close() error {
	if l != nil && l.group != nil {
		l.group.Close()
		l.group = nil
	}
	return nil
}

// take hands the processes over, or gives an empty group if there are none.
func (l *Launched) take(python string) (*pytorch.Group, error) {
	if l == nil || l.group == nil {
		return newGroup(python)
	}
	group := l.group
	l.group = nil
	return group, nil
}

func newGroup(typedPython string) (*pytorch.Group, error) {
	python, err := pytorch.FindPython(typedPython)
	if err != nil {
		return nil, err
	}
	return pytorch.NewGroup(python, "stock_loader"), nil
}
