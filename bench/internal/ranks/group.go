package ranks

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	// A rank that waits looks for news often at first, and then spares the file server.
	shortestPause, longestPause = 2 * time.Millisecond, 100 * time.Millisecond
	longestHeartbeat            = 2 * time.Second
	heartbeatsPerLimit          = 10
	// busyLimits is how many times the limit a living rank may keep the others waiting. Listing millions of files or compiling a network takes minutes.
	busyLimits = 30
	// leavingTime is how long rank 0 waits for the others to read its last word.
	leavingTime = 5 * time.Second
)

// Group is one rank's link to the others. A nil Group is a run on its own, whose barriers end at once.
type Group struct {
	Place
	// Allocations has every rank's share of its node, once Allocate has been called.
	Allocations []Allocation

	folder   string
	limit    time.Duration
	ctx      context.Context
	end      context.CancelCauseFunc
	arrivals chan *arrival
	// leaving takes the failure to tell the others of, if any.
	leaving chan string
	left    chan struct{}
}

// arrival is a rank waiting at a barrier.
type arrival struct {
	topic string
	value json.RawMessage
	// forLeader keeps what is said from the others.
	forLeader bool
	since     time.Time
	answer    chan []json.RawMessage
}

// side is what rank 0, or any other, does with the statuses.
type side interface {
	// poll reads what is new, and may change the process's own status. It reports whether there is still something to wait for.
	poll(own *status, pending *arrival, thorough bool) (answer []json.RawMessage, waiting bool, err error)
	// leave waits until some time for ranks that have yet to be found, so that they hear of an early failure.
	leave(own status, until time.Time)
}

// lostError is another rank's failure or absence.
type lostError struct{ error }

// Join starts looking for the other ranks in a folder that they all see. The context that it returns
// ends if a rank fails, does not arrive within the limit, or is silent for as long. Leave must follow.
func Join(ctx context.Context, place Place, folder string, limit time.Duration) (context.Context, *Group) {
	g := &Group{Place: place, folder: folder, limit: limit, arrivals: make(chan *arrival), leaving: make(chan string, 1), left: make(chan struct{})}
	g.ctx, g.end = context.WithCancelCause(ctx)
	node, _ := os.Hostname()
	s := endpoint{rendezvous: rendezvous(filepath.Join(folder, rendezvousName)), name: fmt.Sprintf("%d-%s", place.Rank, rand.Text()), limit: limit, began: time.Now()}
	var role side = &follower{endpoint: s}
	if place.Rank == 0 {
		role = newLeader(s, place.Size)
	}
	go g.run(s, role, status{Place: place, Node: node})
	return g.ctx, g
}

// run does all the reading and writing, so that a folder that hangs holds up no caller.
func (g *Group) run(s endpoint, role side, own status) {
	defer close(g.left)
	watchdog := time.AfterFunc(g.limit, func() {
		g.end(fmt.Errorf("%s, where the ranks exchange files, has not answered for %v; check that it is still mounted", g.folder, g.limit))
	})
	defer watchdog.Stop()
	heartbeat, pause := min(g.limit/heartbeatsPerLimit, longestHeartbeat), shortestPause
	var pending *arrival
	var lastHeartbeat time.Time
	for {
		watchdog.Reset(g.limit + heartbeat)
		before, due := own, time.Since(lastHeartbeat) >= heartbeat
		answer, waiting, err := role.poll(&own, pending, due)
		if err != nil && own.Failure == "" {
			own.Failure = err.Error()
			g.end(lostError{err})
		}
		if due {
			own.Heartbeat, lastHeartbeat = own.Heartbeat+1, time.Now()
		}
		if due || own.differs(before) {
			if err := s.rendezvous.write(s.name, own); err != nil {
				g.end(fmt.Errorf("the ranks cannot exchange files in %s: %w; give --out a folder that every rank can write", g.folder, err))
			}
		}
		if answer != nil {
			pending.answer <- answer
			pending = nil
		}
		if pause = min(pause*5/4, longestPause, heartbeat); !waiting {
			pause = heartbeat
		}
		select {
		case pending = <-g.arrivals:
			pause = shortestPause
		case <-time.After(pause):
		case failure := <-g.leaving:
			var until time.Time
			if own.Failure == "" && failure != "" {
				if own.Failure = who(own) + " " + failure; g.ctx.Err() == nil {
					until = time.Now().Add(leavingTime)
				}
			}
			role.leave(own, until)
			return
		}
	}
}

func (n status) differs(before status) bool {
	return n.Barrier != before.Barrier || n.Leader != before.Leader || len(n.Invited) != len(before.Invited) || n.Failure != before.Failure
}

func who(n status) string { return fmt.Sprintf("rank %d on %s", n.Rank, n.Node) }

// Leave ends the rank's part, and tells the others if that is for an error. It returns the error to
// show, which is the first cause and not what followed from it.
func (g *Group) Leave(err error) error {
	if g == nil {
		return err
	}
	failure := ""
	switch cause := context.Cause(g.ctx); {
	case err == nil:
	case errors.Is(cause, context.Canceled):
		failure = "was interrupted"
	case cause != nil:
		err, failure = cause, "failed: "+cause.Error()
	default:
		failure = "failed: " + err.Error()
	}
	g.leaving <- failure
	select {
	case <-g.left:
	case <-time.After(leavingTime + time.Second):
	}
	g.end(nil)
	switch {
	case err == nil:
		return nil
	case errors.As(err, &lostError{}):
		return fmt.Errorf("rank %d stops, as %w", g.Rank, err)
	}
	return fmt.Errorf("rank %d: %w", g.Rank, err)
}

// Leads reports whether this process writes the result.
func (g *Group) Leads() bool { return g == nil || g.Rank == 0 }

// Gather waits until every rank has come to the same barrier, and returns what each said.
func Gather[T any](g *Group, topic string, own T) ([]T, error) { return exchange(g, topic, own, false) }

// Collect is Gather for long answers, which only rank 0 gets.
func Collect[T any](g *Group, topic string, own T) ([]T, error) { return exchange(g, topic, own, true) }

// Any reports whether something holds for any rank, so that all take the same branch.
func (g *Group) Any(topic string, holds bool) (bool, error) {
	all, err := Gather(g, topic, holds)
	return slices.Contains(all, true), err
}

// Barrier waits for the others.
func (g *Group) Barrier(topic string) error {
	_, err := Collect(g, topic, false)
	return err
}

func exchange[T any](g *Group, topic string, own T, forLeader bool) ([]T, error) {
	if g == nil {
		return []T{own}, nil
	}
	value, err := json.Marshal(own)
	if err != nil {
		return nil, err
	}
	c := &arrival{topic: topic, value: value, forLeader: forLeader, since: time.Now(), answer: make(chan []json.RawMessage, 1)}
	select {
	case g.arrivals <- c:
	case <-g.ctx.Done():
		return nil, context.Cause(g.ctx)
	}
	select {
	case answer := <-c.answer:
		all := make([]T, len(answer))
		for i := range answer {
			if err := json.Unmarshal(answer[i], &all[i]); err != nil {
				return nil, fmt.Errorf("rank %d cannot be understood (%w); give every rank the same iobound", i, err)
			}
		}
		return all, nil
	case <-g.ctx.Done():
		return nil, context.Cause(g.ctx)
	}
}
