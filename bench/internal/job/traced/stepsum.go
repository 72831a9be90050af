package traced

import "slices"

const (
	// Less waiting than this share of the loader's time is not shown as a step of its own.
	negligibleWait = 0.01
	// These steps are known to package result by their names.
	sendStep    = "send to the training process"
	lockStep    = "waiting for a lock"
	managerStep = "calls to a Manager"
)

// stepSum has each step once.
type stepSum []timedStep

func (sum *stepSum) add(s timedStep) {
	at := slices.IndexFunc(*sum, func(o timedStep) bool {
		return o.Name == s.Name && o.Kind == s.Kind && o.File == s.File && o.Line == s.Line
	})
	if at < 0 {
		*sum = append(*sum, s)
		return
	}
	(*sum)[at].CPUSeconds += s.CPUSeconds
	(*sum)[at].WaitSeconds += s.WaitSeconds
}

func (sum stepSum) seconds() (total float64) {
	for _, s := range sum {
		total += max(0, s.CPUSeconds) + max(0, s.WaitSeconds)
	}
	return total
}

func (s timedStep) waitsForPeers() bool { return s.Name == lockStep || s.Name == managerStep }

// countAsComputing turns as much of the steps' waiting into computing as others computed for them meanwhile.
func (sum stepSum) countAsComputing(seconds float64) {
	var waiting []*timedStep
	var asleep float64
	for i, s := range sum {
		if s.WaitSeconds > 0 && !s.waitsForPeers() {
			waiting = append(waiting, &sum[i])
			asleep += s.WaitSeconds
		}
	}
	for _, s := range waiting {
		moved := s.WaitSeconds * min(1, max(0, seconds)/asleep)
		s.CPUSeconds += moved
		s.WaitSeconds -= moved
	}
}

// withWaitingApart counts waiting as reading where it is that: decoders read as they go, and so does a data set's own code.
func (sum stepSum) withWaitingApart() (apart stepSum) {
	least := negligibleWait * sum.seconds()
	for _, s := range sum {
		s.CPUSeconds, s.WaitSeconds = max(0, s.CPUSeconds), max(0, s.WaitSeconds) // the timers' own cost was taken off
		switch {
		case s.Kind == "decode":
			apart.add(timedStep{Name: "read", Kind: "read", WaitSeconds: s.WaitSeconds})
			s.WaitSeconds = 0
		case s.Kind == "other" && s.WaitSeconds > least && !s.waitsForPeers():
			apart.add(timedStep{Name: "waiting in " + s.Name, Kind: "read", File: s.File, Line: s.Line, WaitSeconds: s.WaitSeconds})
			s.WaitSeconds = 0
		}
		apart.add(s)
	}
	return apart
}
