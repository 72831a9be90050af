package traced

import (
	"testing"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/rates"
)

// rateOf has a trial of a second for each count of images.
func rateOf(images []int) result.Rate {
	var trials []result.Trial
	for _, count := range images {
		trials = append(trials, result.Trial{Images: count, Seconds: 1})
	}
	return rates.WithDrift(result.Measured(trials))
}

func TestOnlyAPlainVerdictIsToldBeforeTheTrialsEnd(t *testing.T) {
	slow, fast := []int{1480, 1500}, []int{4300, 4310}
	for name, c := range map[string]struct {
		job, alone, replay []int
		spent              float64
		early              int
	}{
		"the job plainly waits":            {slow, slow, fast, 35, 1},
		"the trials are short":             {slow, slow, fast, 10, 0},
		"there is one pair":                {slow[:1], slow, fast[:1], 35, 0},
		"the loader has not been timed":    {slow, nil, fast, 35, 0},
		"the job waits a little":           {[]int{3400, 3410}, slow, fast, 35, 0},
		"the job is getting faster":        {[]int{1480, 1500, 3000}, slow, []int{4300, 4310, 4300}, 35, 0},
		"the loader alone could keep up":   {slow, fast, fast, 35, 0},
		"one replay was slow":              {slow, slow, []int{4300, 4310, 2000}, 35, 0},
		"the intervals allow no statement": {[]int{700, 2000}, []int{700, 2000}, fast, 35, 0},
		"the job does not wait":            {fast, fast, fast, 35, 0},
	} {
		out := &result.Result{
			Trace: &result.Trace{}, Demand: &result.Demand{Rate: rateOf(c.replay)},
			Achieved: &result.Achieved{Rate: rateOf(c.job), DataWaitShare: new(0.5)},
		}
		if c.alone != nil {
			out.Loader = &result.Loader{Rate: rateOf(c.alone)}
		}
		told := 0
		s := New(Request{Announce: func() { told++ }}, out)
		s.jobs = []*job{{seconds: c.spent}}
		s.announceIfPlain()
		s.announceIfPlain()
		early := told
		s.announce()
		if early != c.early || told != 1 {
			t.Errorf("%s: told %d times early and %d in all, want %d and 1", name, early, told, c.early)
		}
	}
}
