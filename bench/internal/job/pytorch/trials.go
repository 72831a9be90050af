package pytorch

import (
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/rates"
)

// Trial is one that the processes of a group took side by side.
type Trial struct {
	// Each has one for each process. Beside has one for each that did other work meanwhile.
	Each, Beside []result.Trial
	// CPUSeconds is what the processes and their children used in Seconds of wall time, or zero where that is not known.
	CPUSeconds, Seconds float64
}

// Trials are one group's. Their methods need at least one.
type Trials []Trial

// Rate is that of one process.
func (all Trials) Rate(process int) result.Rate {
	trials := make([]result.Trial, len(all))
	for i, t := range all {
		trials[i] = t.Each[process]
	}
	return result.Measured(trials)
}

// Total is the rate of all the processes together.
func (all Trials) Total() result.Rate {
	each := make([]result.Rate, len(all[0].Each))
	for process := range each {
		each[process] = all.Rate(process)
	}
	return rates.Sum(each)
}

// CPUsUsed is how many CPUs the trials kept busy.
func (all Trials) CPUsUsed() float64 {
	var cpu, wall float64
	for _, t := range all {
		cpu += t.CPUSeconds
		wall += t.Seconds
	}
	return cpu / wall
}
