package traced

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/iobound/iobound/bench/internal/ranks"
	"github.com/iobound/iobound/internal/command"
)

// lateRankTime is how long a rank may take to report after another has. Some never do: Accelerate lets only rank 0 read an iterable data set.
const lateRankTime = 20 * time.Second

// errEnded is returned for a command to train, once the job has come to its own end.
var errEnded = errors.New("the job has ended")

// refusal is a command's failure, after which the job can go on.
type refusal struct{ message string }

func (r refusal) Error() string { return r.message }

// job is a running command, whose training processes are held still between commands.
type job struct {
	hook  hook
	group *ranks.Group
	// limit is how long the job may take to start training, and to obey a command.
	limit time.Duration
	// endsEpochs lets the job's epochs end when it expects them to.
	endsEpochs bool
	family     *command.Family
	// own are the processes that this iobound started. hellos are those of all ranks.
	own    []*process
	hellos []hello
	// step is the job's count of training steps, and hasEnded is set once it has no more.
	step                 int
	hasEnded, hasCrashed bool
	// seconds is the time of all commands so far. Unlike a clock, it is the same for every iobound of a run.
	seconds float64

	stop context.CancelFunc
	// exited is closed when nothing of the job runs any more. Only then are ending and exit set.
	exited chan struct{}
	ending command.Ending
	exit   error
}

// process is one that trains.
type process struct {
	conn     net.Conn
	decoder  *json.Decoder
	greeting reply
}

// start returns once every rank has found its training loader. The job must be closed, also after an error.
func (j *job) start(ctx context.Context, args []string, mode string) (err error) {
	if j.hook, err = newHook(); err != nil {
		return err
	}
	listener, err := net.Listen("unix", j.hook.path("socket"))
	if err != nil {
		return fmt.Errorf("the job's hook needs a socket in the temporary folder: %w; set TMPDIR to a local folder", err)
	}
	defer listener.Close()
	j.launch(ctx, args, mode)
	if err := j.awaitProcesses(ctx, listener); err != nil {
		return err
	}
	greetings := make(replies, len(j.own))
	for i, p := range j.own {
		greetings[i] = p.greeting
	}
	all, err := j.share(greetings)
	for _, r := range all {
		j.hellos = append(j.hellos, *r.Hello)
	}
	if errors.Is(err, errEnded) {
		return nil
	}
	return err
}

func (j *job) launch(ctx context.Context, args []string, mode string) {
	ctx, j.stop = context.WithCancel(ctx)
	j.exited = make(chan struct{})
	started := make(chan *command.Family, 1)
	env := j.hook.environment(mode)
	if j.endsEpochs {
		env = append(env, "IOBOUND_TRACE_EPOCHS=end")
	}
	go func() {
		defer close(j.exited)
		j.ending, j.exit = command.Run(ctx, command.Spec{
			Args: args, Env: env, Limit: command.NoLimit, Abrupt: true, Leftovers: j.hook.leftovers(),
			Started: func(f *command.Family) { started <- f }, Line: func(string) bool { return false },
		})
	}()
	select {
	case j.family = <-started:
	case <-j.exited:
	}
}

func (j *job) awaitProcesses(ctx context.Context, listener net.Listener) error {
	arrivals := make(chan *process)
	go j.accept(listener, arrivals)
	timeout := time.After(j.limit)
	for len(j.own) == 0 || len(j.own) < j.expected() {
		select {
		case p := <-arrivals:
			j.own = append(j.own, p)
			timeout = time.After(lateRankTime)
		case <-timeout:
			if len(j.own) > 0 {
				return j.checkOtherNodes()
			}
			return j.failure(fmt.Errorf("the job has run for %v, and %w. If it is only slow to start, raise --cmd-timeout", j.limit, j.hook.events().whyUnseen()))
		case <-j.exited:
			return cmp.Or(ctx.Err(), j.earlyEnd())
		}
	}
	slices.SortStableFunc(j.own, func(a, b *process) int { return cmp.Compare(a.greeting.Hello.Rank, b.greeting.Hello.Rank) })
	return j.checkOtherNodes()
}

func (j *job) accept(listener net.Listener, arrivals chan<- *process) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			p := &process{conn: conn, decoder: json.NewDecoder(conn)}
			if p.decoder.Decode(&p.greeting) == nil && p.greeting.Hello != nil {
				select {
				case arrivals <- p:
				case <-j.exited:
				}
			}
			<-j.exited
			_ = conn.Close() // its other end is gone
		}()
	}
}

// expected is how many training processes this iobound's command starts.
func (j *job) expected() int {
	h := j.own[0].greeting.Hello
	if j.group != nil {
		return h.WorldSize / j.group.Size
	}
	return min(h.WorldSize, cmp.Or(h.LocalSize, h.WorldSize))
}

// checkOtherNodes refuses a job with ranks that no iobound of this run drives, as they would not keep in step.
func (j *job) checkOtherNodes() error {
	if h := j.own[0].greeting.Hello; j.group == nil && h.LocalSize > 0 && h.LocalSize < h.WorldSize {
		return fmt.Errorf("%d of the job's %d ranks are on other nodes; start an iobound on each with srun or mpirun, or give each --num-parts, --part-index and the same --out",
			h.WorldSize-h.LocalSize, h.WorldSize)
	}
	return nil
}

// earlyEnd explains a job that was gone before it was seen to train.
func (j *job) earlyEnd() error {
	var failed *command.Error
	switch {
	case errors.As(j.exit, &failed):
		return j.failure(fmt.Errorf("the job failed (%w) before it could be measured; check that it runs without iobound", failed.Err))
	case j.exit != nil:
		return fmt.Errorf("the job is no program that runs here, since %w; after --, give its words as you would type them", j.exit)
	}
	return j.failure(fmt.Errorf("the job ended, and %w", j.hook.events().whyUnseen()))
}

// failure ends the job, and adds its last output to an error.
func (j *job) failure(err error) error {
	j.stop()
	<-j.exited
	return &command.Error{Err: err, Tail: j.ending.Tail}
}

// ask gives every rank a command, and returns the replies of all. The error is errEnded, a refusal, or the job's failure.
func (j *job) ask(ctx context.Context, name string, args arguments) (replies, error) {
	line, err := json.Marshal(arguments{"command": name, "arguments": args})
	if err != nil {
		return nil, err
	}
	own, done := make(replies, len(j.own)), make(chan error, len(j.own))
	for i, p := range j.own {
		go func() { done <- p.exchange(line, &own[i]) }()
	}
	timeout := time.After(j.limit)
	for range j.own {
		select {
		case err = <-done:
		case <-timeout:
			return nil, j.failure(fmt.Errorf("the job did not finish a few steps in %v; if it is only that slow, raise --cmd-timeout. "+
				"If its workers share a lock on a file or in a Manager, one that was paused may hold it; watch the job with --observe", j.limit))
		case <-j.exited:
			err = errors.New("its processes are gone")
		}
		if err != nil {
			return nil, cmp.Or(ctx.Err(), j.crash(err))
		}
	}
	return j.share(own)
}

func (p *process) exchange(line []byte, r *reply) error {
	if _, err := p.conn.Write(append(slices.Clip(line), '\n')); err != nil {
		return errors.New("a training process is gone")
	}
	if p.decoder.Decode(r) != nil {
		return errors.New("a training process is gone")
	}
	if r.Ended && r.Error != "" {
		return errors.New(r.Error)
	}
	return nil
}

// crash gives the job a moment to say its last words.
func (j *job) crash(cause error) error {
	const lastWords = 300 * time.Millisecond
	j.hasCrashed = true
	select {
	case <-j.exited:
	case <-time.After(lastWords):
	}
	return j.failure(fmt.Errorf("the job failed while it was measured (%w); if it runs well without iobound, watch it with --observe", cause))
}

// share gives every iobound of a run the same replies, so that all decide alike.
func (j *job) share(own replies) (replies, error) {
	each, err := ranks.Gather(j.group, "the job's ranks", own)
	if err != nil {
		return nil, err
	}
	all := slices.Concat(each...)
	j.step = most(all, func(r reply) int { return r.Step })
	j.seconds += most(all, func(r reply) float64 { return r.CommandSeconds })
	for _, r := range all {
		if r.Ended {
			j.hasEnded = true
			return all, errEnded
		} else if r.Error != "" {
			return all, refusal{r.Error}
		}
	}
	return all, nil
}

// close kills the job, which gives it no chance to save.
func (j *job) close() {
	if j.stop != nil {
		j.stop()
		<-j.exited
	}
	if j.hook != "" {
		j.hook.remove()
	}
}
