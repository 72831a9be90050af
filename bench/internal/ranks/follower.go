package ranks

import (
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// follower is any rank but 0. It reads rank 0's status alone.
type follower struct {
	endpoint
	leader  *peer
	arrived *arrival
}

func (f *follower) poll(own *status, pending *arrival, _ bool) (answer []json.RawMessage, waiting bool, err error) {
	if f.leader == nil && !f.findLeader(own) {
		if time.Since(f.began) > f.limit {
			return nil, false, f.errAbsent("rank 0")
		}
		return nil, true, nil
	}
	if pending != nil && pending != f.arrived {
		f.arrived, own.Barrier, own.Topic, own.Values = pending, own.Barrier+1, pending.topic, []json.RawMessage{pending.value}
		return nil, true, nil
	}
	switch err := f.leader.refresh(f.endpoint); {
	case err != nil || pending == nil:
		return nil, false, err
	case f.leader.Barrier == own.Barrier:
		own.Values = nil
		return append([]json.RawMessage{}, f.leader.Values...), false, nil
	case time.Since(pending.since) > (busyLimits+1)*f.limit:
		return nil, false, f.errBusy(who(f.leader.status), pending)
	}
	return nil, true, nil
}

func (f *follower) findLeader(own *status) bool {
	for _, name := range f.rendezvous.names() {
		if !strings.HasPrefix(name, "0-") {
			continue
		}
		if n, _ := f.rendezvous.read(name); slices.Contains(n.Invited, f.name) {
			f.leader, own.Leader = &peer{name, n, time.Now()}, name
			return true
		}
	}
	return false
}

// leave takes the status away, unless rank 0 has yet to read of a failure in it.
func (f *follower) leave(own status, until time.Time) {
	for f.leader == nil && !f.findLeader(&own) && time.Now().Before(until) {
		time.Sleep(longestPause / 4)
	}
	if own.Failure != "" && f.leader != nil && f.leader.refresh(f.endpoint) == nil {
		_ = f.rendezvous.write(f.name, own) // if not, rank 0 notices the silence
		return
	}
	f.rendezvous.remove(f.name)
	f.rendezvous.removeIfEmpty()
}
