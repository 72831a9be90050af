package reports

import (
	"fmt"
	"slices"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

const (
	// timelineSteps is how many of a measured job's steps are drawn.
	timelineSteps = 24
	// From notablyApart between the time that is lost and the time spent waiting, the timeline explains the difference.
	notablyApart = 0.1
)

// timeline is a job's steps, each as training and then time that is lost to data.
type timeline struct {
	// Lost names that time. Note may be empty.
	Title, Lost, Note string
	steps             []result.JobStep
	// merged is set if each of the steps is a stretch of many, whose waits lie all over it.
	merged bool
}

func newTimeline(r *result.Result) *timeline {
	t := &timeline{Lost: "waiting", steps: r.Trace.Timeline, merged: r.Trace.Observed}
	if !t.merged {
		t.steps = t.steps[:min(len(t.steps), timelineSteps)]
	}
	switch seconds := t.seconds(); {
	case !(seconds > 0):
		return nil
	case t.merged:
		t.Title = "Your job's training, " + human.Seconds(seconds) + " in total"
	default:
		t.Title = fmt.Sprintf("%s of your job, %s", human.Count(len(t.steps), "step"), human.Seconds(seconds))
	}
	if v := r.Verdict; v != nil && v.Bound != "unclear" && !t.merged {
		t.reconcile(*r.Achieved.DataWaitShare, v.GPUWaitShare)
	}
	return t
}

// reconcile keeps the timeline from seeming to contradict the answer, which compares the job with itself on free data.
func (t *timeline) reconcile(waited, lost float64) {
	switch {
	case lost > waited+notablyApart:
		t.Lost = "waiting or slowed by loading"
		t.Note = fmt.Sprintf("Waits for a batch take %s of the time. Loading also slows the steps down.", human.Percent(waited))
		withFreeData := (1 - lost) * t.seconds() / float64(len(t.steps))
		t.steps = slices.Clone(t.steps)
		for i, s := range t.steps {
			slowed := max(0, s.WorkSeconds-withFreeData)
			t.steps[i].WorkSeconds -= slowed
			t.steps[i].WaitSeconds += slowed
		}
	case waited > lost+notablyApart:
		t.Note = fmt.Sprintf("Waits for a batch take %s of the time, but earlier work goes on during them.", human.Percent(waited))
	}
}

func (t *timeline) seconds() (seconds float64) {
	for _, s := range t.steps {
		seconds += s.WorkSeconds + s.WaitSeconds
	}
	return seconds
}

// lostShares cuts the timeline into cells of equal time, and gives the share of each that is lost.
func (t *timeline) lostShares(cells int) []float64 {
	shares, width, now := make([]float64, cells), t.seconds()/float64(cells), 0.0
	for _, s := range t.steps {
		from := now / width
		now += s.WorkSeconds + s.WaitSeconds
		to, weight := now/width, 1.0
		if t.merged && to > from {
			weight = s.WaitSeconds / (s.WorkSeconds + s.WaitSeconds)
		} else {
			from += s.WorkSeconds / width
		}
		for i := range shares {
			shares[i] += weight * max(0, min(to, float64(i+1))-max(from, float64(i)))
		}
	}
	return shares
}
