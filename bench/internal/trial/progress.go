package trial

import "time"

// Progress is bench.Progress.
type Progress struct {
	Stage   string
	Done    float64
	Images  int
	Elapsed time.Duration
	Waiting bool
}

// Reporter is told of progress. A nil one drops it.
type Reporter func(Progress)

// Report passes one event on.
func (r Reporter) Report(p Progress) {
	if r != nil {
		r(p)
	}
}

// Wait reports work of unknown length.
func (r Reporter) Wait(what string) { r.Report(Progress{Stage: what, Waiting: true}) }
