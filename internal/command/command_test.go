package command

import (
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/iobound/iobound/internal/testkit"
)

func TestMain(m *testing.M) {
	grace = 100 * time.Millisecond
	interruptedGrace = 50 * time.Millisecond
	drainTime = 300 * time.Millisecond
	m.Run()
}

func never(string) bool { return false }

// brood starts children that escape in each way known, prints their ids and then "ready".
const brood = `
sleep 1000 & echo $!
setsid sleep 1000 & echo $!
(setsid sleep 1000 & echo $!)
env -i setsid sleep 1000 & echo $!
sh -c 'trap "" TERM; echo $$; echo ready; exec sleep 1000' &
`

func TestEveryEndingStopsTheChildren(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only the process group is stopped without /proc")
	}
	for _, ending := range []string{"enough", "limit", "interrupt"} {
		t.Run(ending, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var pids []int
			spec := Spec{Args: Shell(brood + "wait"), Limit: time.Minute, Line: func(line string) bool {
				if pid, err := strconv.Atoi(line); err == nil {
					pids = append(pids, pid)
				} else if ending == "interrupt" {
					cancel()
				}
				return line == "ready" && ending == "enough"
			}}
			if ending == "limit" {
				spec.Limit = time.Second
			}
			got, err := Run(ctx, spec)
			if got.TimedOut != (ending == "limit") || (err != nil) != (ending == "interrupt") || len(pids) != 5 {
				t.Fatalf("%+v, %v, children %v", got, err, pids)
			}
			for i, pid := range pids {
				if stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat"); err == nil && !strings.Contains(string(stat), ") Z") {
					t.Errorf("child %d still runs: %s", i+1, stat)
				}
			}
		})
	}
}

func TestAChildLeftBehindDoesNotHoldUpTheEnd(t *testing.T) {
	var family *Family
	var got []string
	spec := Spec{Args: Shell("sleep 1000 & cat; echo $A"), Stdin: "in\n", Env: []string{"A=b"}, Limit: time.Minute}
	spec.Started = func(f *Family) { family = f }
	spec.Line = func(line string) bool { got = append(got, line); return false }
	ending, err := Run(t.Context(), spec)
	if err != nil || ending.TimedOut || !slices.Equal(got, []string{"in", "b"}) || family.running() != nil {
		t.Errorf("%+v, %v, lines %q, running %v", ending, err, got, family.running())
	}
}

func TestAFailureKeepsTheEndOfTheErrorOutput(t *testing.T) {
	for script, want := range map[string]string{
		"echo out; seq 100 >&2; exit 3": "exit status 3: 89 90 91 92 93 94 95 96 97 98 99 100",
		"echo only this; kill -9 $$":    "signal: killed: only this",
	} {
		_, err := Run(t.Context(), Spec{Args: Shell(script), Limit: time.Minute, Line: never})
		var failure *Error
		if !errors.As(err, &failure) || failure.Error()+": "+strings.Join(failure.Tail, " ") != want {
			t.Errorf("%s: %#v", script, err)
		}
	}
	_, err := Run(t.Context(), Spec{Args: []string{"/absent"}, Limit: time.Minute, Line: never})
	testkit.WantError(t, err, "could not be started")
}

func TestCPUTimeCountsChildren(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it is read from /proc")
	}
	var family *Family
	var clock func() float64
	enough := func(string) bool {
		if clock == nil {
			clock = family.CPUClock()
		}
		return family.CPUSeconds() > 0.2 && clock() > 0.2
	}
	ending, err := Run(t.Context(), Spec{
		Args: Shell("while :; do :; done & while :; do echo tick; sleep 0.05; done"), Limit: time.Minute,
		Started: func(f *Family) { family = f }, Line: enough,
	})
	if err != nil || ending.TimedOut {
		t.Errorf("%+v, %v", ending, err)
	}
}
