package ranks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/iobound/iobound/internal/human"
)

// leader is rank 0. It reads every status, and ends each barrier once all have come.
type leader struct {
	endpoint
	// peers has a place for each rank, its own left empty.
	peers []*peer
	// unconfirmed are the statuses that have not answered their invitation, each with the heartbeat at which it was found.
	unconfirmed map[string]int
	members     map[string]*peer
}

func newLeader(s endpoint, size int) *leader {
	return &leader{endpoint: s, peers: make([]*peer, size), unconfirmed: map[string]int{}, members: map[string]*peer{}}
}

func (l *leader) incomplete() bool { return slices.Contains(l.peers[1:], nil) }

func (l *leader) poll(own *status, pending *arrival, thorough bool) (answer []json.RawMessage, waiting bool, err error) {
	if own.Failure != "" {
		return nil, false, nil
	}
	if l.incomplete() {
		if err := l.admit(own); err != nil {
			return nil, false, err
		}
	}
	late, err := l.readAll(own.Barrier+1, pending != nil, thorough)
	switch {
	case err != nil:
		return nil, false, err
	case l.incomplete() && time.Since(l.began) > l.limit:
		return nil, false, l.errAbsent(human.Ranks(l.absent()))
	case pending == nil:
		return nil, l.incomplete(), nil
	case late != nil && time.Since(pending.since) > busyLimits*l.limit:
		return nil, false, l.errBusy(human.Ranks(late), pending)
	case late != nil:
		return nil, true, nil
	}
	answer, err = l.conclude(own, pending)
	return answer, false, err
}

// admit invites every status of this launch, and takes in those that have answered.
func (l *leader) admit(own *status) error {
	for _, name := range l.rendezvous.names() {
		if name == l.name || l.members[name] != nil {
			continue
		}
		n, whole := l.rendezvous.read(name)
		_, known := l.unconfirmed[name]
		switch {
		case !whole:
		case !known:
			if l.unconfirmed[name] = n.Heartbeat; n.Job == own.Job && n.Rank > 0 {
				own.Invited = append(own.Invited, name)
			}
		case n.Leader != l.name:
		case n.Size != own.Size || n.Rank < 1 || n.Rank >= own.Size:
			return fmt.Errorf("%s is one of %d ranks, and rank 0 one of %d; give all the same --num-parts", who(n), n.Size, own.Size)
		case l.peers[n.Rank] != nil:
			return fmt.Errorf("%s and a process on %s both have that rank; give each its own --part-index, and each run its own --out", who(l.peers[n.Rank].status), n.Node)
		default:
			l.peers[n.Rank] = &peer{name, n, time.Now()}
			l.members[name] = l.peers[n.Rank]
			delete(l.unconfirmed, name)
		}
	}
	return nil
}

// readAll returns the ranks that have not reached a barrier. Between heartbeats it reads only those that it waits for.
func (l *leader) readAll(barrier int, waiting, thorough bool) (late []int, err error) {
	for rank := 1; rank < len(l.peers); rank++ {
		p := l.peers[rank]
		if p != nil && (thorough || waiting && p.Barrier < barrier) {
			err = cmp.Or(err, p.refresh(l.endpoint))
		}
		if p == nil || p.Barrier < barrier {
			late = append(late, rank)
		}
	}
	return late, err
}

func (l *leader) absent() (ranks []int) {
	for rank := 1; rank < len(l.peers); rank++ {
		if l.peers[rank] == nil {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

func (l *leader) conclude(own *status, c *arrival) ([]json.RawMessage, error) {
	all := []json.RawMessage{c.value}
	for _, p := range l.peers[1:] {
		if p.Topic != c.topic || len(p.Values) != 1 {
			return nil, fmt.Errorf("%s is at %q while rank 0 is at %q; give every rank the same flags and the same iobound", who(p.status), p.Topic, c.topic)
		}
		all = append(all, p.Values[0])
	}
	if own.Barrier, own.Topic, own.Values, own.Invited = own.Barrier+1, c.topic, all, nil; c.forLeader {
		own.Values = nil
	}
	return all, nil
}

// leave clears the folder once the others have read the last word.
func (l *leader) leave(own status, until time.Time) {
	deadline, written := time.Now().Add(leavingTime), -1
	for {
		if own.Failure != "" && written != len(own.Invited) {
			_, written = l.rendezvous.write(l.name, own), len(own.Invited) // if that fails, the others notice the silence
		}
		if !l.awaited() && (l.found() || time.Now().After(until)) {
			break
		} else if time.Now().After(deadline) {
			return
		}
		time.Sleep(longestPause / 4)
		_ = l.admit(&own) // the run has failed already
	}
	// What has not stirred during a whole run was left by an earlier one.
	for name, heartbeat := range l.unconfirmed {
		if n, whole := l.rendezvous.read(name); whole && n.Heartbeat == heartbeat && time.Since(l.began) > 2*longestHeartbeat {
			l.rendezvous.remove(name)
		}
	}
	l.rendezvous.remove(l.name)
	l.rendezvous.removeIfEmpty()
}

// found reports whether every rank has joined, or has come and gone.
func (l *leader) found() bool {
	count, present := 1+len(l.members), l.rendezvous.names()
	for name := range l.unconfirmed {
		if !slices.Contains(present, name) {
			count++
		}
	}
	return count >= len(l.peers)
}

// awaited reports whether a living process may still need rank 0's status. It clears away those of the rest.
func (l *leader) awaited() (some bool) {
	for _, name := range l.rendezvous.names() {
		n, whole := l.rendezvous.read(name)
		switch p := l.members[name]; {
		case p == nil && n.Leader != l.name:
		case whole && n.Failure != "" || p != nil && p.silent(l.endpoint):
			l.rendezvous.remove(name)
		default:
			some = true
		}
	}
	return some
}
