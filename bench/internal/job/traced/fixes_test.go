package traced

import (
	"fmt"
	"strings"
	"testing"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/testkit"
)

func trials(seconds int, rates ...int) (all []result.Trial) {
	for _, rate := range rates {
		all = append(all, result.Trial{Images: rate * seconds, Seconds: float64(seconds)})
	}
	return all
}

func TestTwoPairsThatDisagreeGetMoreUnlessBothWereLosses(t *testing.T) {
	for after, want := range map[[2]int]int{{64, 93}: 0, {80, 120}: 2, {120, 80}: 2, {99, 103}: 0} {
		if got := (Request{}).morePairs(trials(1, 100, 100), trials(1, after[:]...), 0); got != want {
			t.Errorf("%v: %d more pairs", after, got)
		}
	}
}

func TestASmallGainInDoubtGetsNoMoreThanItsTime(t *testing.T) {
	for _, c := range []struct {
		seconds int
		after   []int
		want    int
	}{{1, []int{90, 130, 95, 125}, 2}, {2, []int{90, 130, 95, 125}, 0}, {2, []int{90, 200, 95, 190}, 2}} {
		if got := (Request{}).morePairs(trials(c.seconds, 100, 100, 100, 100), trials(c.seconds, c.after...), 0); got != c.want {
			t.Errorf("%+v: %d more pairs", c, got)
		}
	}
}

func TestAClearGainIsMadeExactOnlyWhileThereIsTime(t *testing.T) {
	for spent, want := range map[float64]int{exactSeconds - 1: 2, exactSeconds + 1: 0} {
		if got := (Request{}).morePairs(trials(1, 100, 100, 100, 100), trials(1, 170, 230, 180, 220), spent); got != want {
			t.Errorf("after %v s: %d more pairs", spent, got)
		}
	}
}

// on16CPUs is a job whose images take 8 ms each, some of it asleep.
func on16CPUs(workers int, waitMillis float64) (*result.Trace, profile) {
	t := &result.Trace{DataLoader: result.DataLoader{Workers: workers, PrefetchFactor: 2}, CPUs: 16, Ranks: make([]result.JobRank, 1)}
	return t, profile{steps: []result.Step{{MillisPerImage: 8, WaitMillis: waitMillis, Share: 1}}}
}

func TestFixesThatNeedCPUsAreLongShotsWhereNoneIsFree(t *testing.T) {
	for _, c := range []struct {
		workers          int
		waitMillis, rate float64
		want             string
	}{
		{16, 0, 2000, "[workers prefetch_factor]"},
		{16, 4, 2000, "[]"},
		{16, 0, 1400, "[]"},
		{8, 0, 1000, "[]"},
		{48, 0, 2000, "[prefetch_factor]"}, // fewer workers are tried
	} {
		trace, p := on16CPUs(c.workers, c.waitMillis)
		all := candidates(trace, p, true, false)
		likely, longShots := splitLongShots(all, trace, p.busyCPUs(c.rate))
		var names []string
		for _, one := range longShots {
			names = append(names, one.Name)
		}
		if fmt.Sprint(names) != c.want || len(likely)+len(longShots) != len(all) {
			t.Errorf("%+v: %v, beside %d likely ones", c, names, len(likely))
		}
	}
}

func TestLongShotsAreNamedWhenTheTimeIsSpent(t *testing.T) {
	trace, p := on16CPUs(16, 0)
	out := &result.Result{Trace: trace, Loader: &result.Loader{Rate: result.Rate{ImagesPerSec: 2000}}}
	s := &Session{out: out, profile: p, jobs: []*job{{}}}
	for range 2 {
		_, err := s.jobs[0].share(replies{{CommandSeconds: 1}, {CommandSeconds: 0.6 * longShotSeconds}})
		testkit.Check(t, err)
	}
	testkit.Check(t, s.tryAll(t.Context(), candidates(trace, p, false, false)))
	if said := strings.Join(out.Warnings, ""); !strings.Contains(said, "num_workers=24) or DataLoader(..., prefetch_factor=4)") {
		t.Errorf("the warnings are %q", said)
	}
}
