package reports

import (
	"github.com/iobound/iobound/bench/result"
)

const pageTimelineCells = 240

// jobPage is a traced job in the proportions that the template needs.
type jobPage struct {
	jobView
	Waits    []float64
	StepBars []stepBar
}

// stepBar's lengths are shares of the track.
type stepBar struct {
	stepView
	Computing, Waiting float64
}

func newJobPage(r *result.Result) *jobPage {
	page := &jobPage{jobView: newJobView(r)}
	if page.Timeline != nil {
		page.Waits = page.Timeline.lostShares(pageTimelineCells)
	}
	for _, s := range page.Steps {
		waiting := s.Share * s.WaitMillis / s.MillisPerImage
		page.StepBars = append(page.StepBars, stepBar{s, s.Share - waiting, waiting})
	}
	return page
}
