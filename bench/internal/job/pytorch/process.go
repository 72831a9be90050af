package pytorch

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"

	"github.com/iobound/iobound/internal/command"
)

var errNoAnswer = errors.New("it gave no answer")

// process is one Python, with all that it starts.
type process struct {
	family *command.Family
	stdin  *os.File
	// booted is closed when the first line has been written, and commands may follow.
	booted  chan struct{}
	replies chan string
	cancel  context.CancelFunc

	// ended is closed when nothing of it runs any more. Only then are tail and err set.
	ended chan struct{}
	tail  []string
	err   error
}

// launch returns as soon as the process exists. It runs until it is stopped.
func launch(python string, firstLine []byte) (*process, error) {
	input, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	ctx, cancel := context.WithCancel(context.Background())
	p := &process{stdin: stdin, booted: make(chan struct{}), replies: make(chan string, 1), cancel: cancel, ended: make(chan struct{})}
	started := make(chan *command.Family)
	go p.run(ctx, command.Spec{
		Args: []string{python, "-c", runFirstLine}, Input: input, Limit: command.NoLimit,
		Started: func(f *command.Family) { started <- f }, Line: p.hear,
	})
	select {
	case p.family = <-started:
	case <-p.ended:
		cancel()
		return nil, p.err
	}
	go func() {
		defer close(p.booted)
		_, _ = stdin.Write(firstLine) // it fails if the process has ended, which says more
	}()
	return p, nil
}

func (p *process) run(ctx context.Context, spec command.Spec) {
	defer close(p.ended)
	defer p.stdin.Close()
	ending, err := command.Run(ctx, spec)
	p.tail = ending.Tail
	p.err = err
}

// hear has had enough of a process that replies without being asked.
func (p *process) hear(line string) (enough bool) {
	text, ours := strings.CutPrefix(line, prefix)
	if !ours {
		return false
	}
	select {
	case p.replies <- text:
		return false
	default:
		return true
	}
}

// ask sends a command, and waits for its reply.
func (p *process) ask(ctx context.Context, r request) (reply, error) {
	line, err := json.Marshal(r)
	if err != nil {
		return reply{}, err
	}
	// A write blocks while the process does not read, and fails when it has ended.
	go func() {
		<-p.booted
		_, _ = p.stdin.Write(append(line, '\n'))
	}()
	select {
	case text := <-p.replies:
		return parseReply(r.Command, text)
	case <-ctx.Done():
		return reply{}, context.Cause(ctx)
	case <-p.ended:
	}
	select {
	case text := <-p.replies:
		return parseReply(r.Command, text)
	default:
	}
	var failure *command.Error
	if errors.As(p.err, &failure) {
		return reply{}, failure.Err
	}
	return reply{}, errNoAnswer
}

// stop returns when nothing of the processes runs any more.
func stop(processes []*process) {
	for _, p := range processes {
		p.cancel()
	}
	for _, p := range processes {
		<-p.ended
	}
}
