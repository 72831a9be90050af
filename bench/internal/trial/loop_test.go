package trial_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iobound/iobound/bench/internal/benchtest"
	"github.com/iobound/iobound/bench/internal/ranks"
	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/testkit"
)

// logged writes "(", its name for each trial, and ")" into a log.
type logged struct {
	name string
	log  *strings.Builder
	took time.Duration
	err  error
}

func (m logged) Resume(context.Context) error {
	m.log.WriteString("(")
	return nil
}

func (m logged) Trial(context.Context) (result.Trial, error) {
	m.log.WriteString(m.name)
	time.Sleep(m.took)
	return result.Trial{Images: 1, Seconds: 1}, m.err
}

func (m logged) Pause(context.Context) error {
	m.log.WriteString(")")
	return nil
}

func TestPartsTakeTurnsAndOnlyOneWorksAtATime(t *testing.T) {
	var log strings.Builder
	a := &trial.Part{Meter: logged{name: "a", log: &log}, Planned: 5}
	b := &trial.Part{Meter: logged{name: "b", log: &log}, Planned: 2}
	parts := []*trial.Part{a, b}
	testkit.Check(t, trial.Loop{}.Run(t.Context(), parts, trial.Planned(0.4, parts...)))
	log.WriteString(" ")
	testkit.Check(t, trial.Loop{}.Finish(t.Context(), parts...))
	if want := "(a)(b)(a) (a)(b)(aa)"; log.String() != want {
		t.Errorf("%s, want %s", &log, want)
	}
}

func TestAFailedTrialIsNotKeptAndItsMeterIsPaused(t *testing.T) {
	var log strings.Builder
	part := &trial.Part{Meter: logged{name: "a", log: &log, err: errors.New("no disk")}, Planned: 3}
	testkit.WantError(t, trial.Loop{}.Finish(t.Context(), part), "no disk")
	if log.String() != "(a)" || part.Trials != nil {
		t.Errorf("%s, %v", &log, part.Trials)
	}
}

func TestVerySlowTrialsStopUnlessThePartIsPatient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Six trials of 2 s may take 54 s.
		for took, want := range map[time.Duration]int{8 * time.Second: 6, 20 * time.Second: 3, time.Hour: 2} {
			slow := &trial.Part{Meter: logged{log: &strings.Builder{}, took: took}, Length: 2 * time.Second, Planned: 6}
			patient := &trial.Part{Meter: slow.Meter, Length: slow.Length, Planned: 6, Patient: true}
			testkit.Check(t, trial.Loop{}.Finish(t.Context(), slow, patient))
			if len(slow.Trials) != want || len(patient.Trials) != 6 {
				t.Errorf("trials of %v: %d and %d were taken, want %d and 6", took, len(slow.Trials), len(patient.Trials), want)
			}
		}
	})
}

func TestRanksTakeAsManyTrialsAsAnyOfThemWants(t *testing.T) {
	benchtest.OnNodes(t, []int{0, 0, 0}, func(ctx context.Context, group *ranks.Group) error {
		part := &trial.Part{Meter: logged{log: &strings.Builder{}}, Planned: 1 + group.Rank}
		err := trial.Loop{Group: group}.Finish(ctx, part)
		if len(part.Trials) != 3 {
			t.Errorf("rank %d took %d", group.Rank, len(part.Trials))
		}
		return err
	})
}
