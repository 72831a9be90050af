package reports

import (
	"fmt"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

// usedLog is a log of the user's that a rate was read from.
type usedLog struct {
	name string
	result.Log
}

func usedLogs(r *result.Result) (all []usedLog) {
	add := func(name string, l result.Log) {
		if l.Line != "" {
			all = append(all, usedLog{name, l})
		}
	}
	if r.Achieved != nil {
		add("job log", r.Achieved.Log)
	} else if r.Demand != nil {
		add("job log", r.Demand.Log)
	}
	if r.Loader != nil {
		add("load log", r.Loader.Log)
	}
	return all
}

// logFacts let the user check how the lines of their job and their loader were read.
func logFacts(r *result.Result) (all []fact) {
	for _, l := range usedLogs(r) {
		counts := fmt.Sprintf("%s used, %s left out", human.Count(l.LinesUsed, "line"), human.Number(l.LinesLeftOut))
		if l.LinesLeftOut > 0 {
			counts += " as start-up, other work or repeats"
		}
		all = append(all, fact{l.name, l.Line}, fact{"read as", l.ReadAs + "; " + counts})
	}
	return all
}
