package ratelog

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/iobound/iobound/internal/command"
	"github.com/iobound/iobound/internal/testkit"
)

func TestACommandIsStoppedOnceItHasGivenEnough(t *testing.T) {
	t.Parallel()
	p := NewParser(Options{})
	_, err := p.Run(t.Context(), Command{Line: "echo 1 images/sec >&2; while :; do echo 500 images/sec >&2; sleep 0.02; done", Limit: time.Hour})
	testkit.Check(t, err)
	if r, err := p.Reading(Scope{}); summary(r, err) != "500" || len(r.Rate.Trials) != Trials {
		t.Errorf("%+v, %v", r, err)
	}
}

func TestACommandWithoutARateShowsItsOwnWords(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"echo 500 images/sec; echo boom >&2; exit 1": "it failed (exit status 1)", "echo boom": "none of its 1 lines", "echo boom; sleep 1000": "--cmd-timeout",
	} {
		_, err := NewParser(Options{}).Run(t.Context(), Command{Line: line, Limit: time.Second})
		var failure *command.Error
		if testkit.WantError(t, err, want); !errors.As(err, &failure) || !slices.Equal(failure.Tail, []string{"boom"}) {
			t.Errorf("%s: %#v", line, failure)
		}
	}
}

func TestMain(m *testing.M) {
	askAfter = 200 * time.Millisecond
	leastSilence = 500 * time.Millisecond
	m.Run()
}

func TestWhatACommandLacksIsAskedForSoon(t *testing.T) {
	t.Parallel()
	for _, before := range []string{"", "sleep 0.5; "} {
		_, err := NewParser(Options{}).Run(t.Context(), Command{Line: before + "echo step 5 step_time 0.4; sleep 10000", Limit: time.Hour})
		testkit.WantError(t, err, "give --batch-size")
	}
}

func TestACommandThatMayHaveHungIsMarked(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"echo 500 images/sec; sleep 1000": "silent", "echo 500 images/sec; sleep 1": "silent", "echo 500 images/sec": "",
		"while :; do echo 500 images/sec; sleep 0.6; done": "time_limit",
	} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			p := NewParser(Options{})
			_, err := p.Run(t.Context(), Command{Line: line, Limit: 2 * time.Second})
			testkit.Check(t, err)
			r, err := p.Reading(Scope{})
			if testkit.Check(t, err); r.Log.Unfinished != want {
				t.Errorf("it is marked %q, want %q", r.Log.Unfinished, want)
			}
		})
	}
}
