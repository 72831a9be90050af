package ranks

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"
)

// endpoint is what each side knows of its own process.
type endpoint struct {
	rendezvous rendezvous
	name       string
	limit      time.Duration
	began      time.Time
}

func (s endpoint) errAbsent(ranks string) error {
	return fmt.Errorf("%s did not arrive in %s within %v; check that every rank was started and sees that folder, "+
		"or raise --rank-timeout (to run without other ranks, give --num-parts 1)", ranks, filepath.Dir(string(s.rendezvous)), s.limit)
}

func (s endpoint) errBusy(ranks string, c *arrival) error {
	return fmt.Errorf("%s kept the others waiting at %q for over %v; check the storage there, or raise --rank-timeout", ranks, c.topic, busyLimits*s.limit)
}

// peer is another process. Only this one's clock says how long it has been silent.
type peer struct {
	name string
	status
	heard time.Time
}

// refresh reads its status again, and returns an error if the peer has failed or died.
func (p *peer) refresh(s endpoint) error {
	if n, whole := s.rendezvous.read(p.name); whole {
		if n.Heartbeat != p.Heartbeat {
			p.heard = time.Now()
		}
		p.status = n
	}
	switch {
	case p.Failure != "":
		return errors.New(p.Failure)
	case p.silent(s):
		return fmt.Errorf("%s has been silent for %v; see whether it was killed, or its node went down", who(p.status), s.limit)
	}
	return nil
}

func (p *peer) silent(s endpoint) bool { return time.Since(p.heard) > s.limit }
