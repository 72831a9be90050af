package main

import (
	"os"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

func TestTheReportsShowHowALogWasRead(t *testing.T) {
	inWorkspace(t)
	log := strings.Repeat("<b> step_time 8.00 data_time 2.00\n", 7) + "val step_time 0.1\n"
	testkit.Check(t, os.WriteFile("job.log", []byte(log), 0o644))
	o := succeed(t, tiny+"--cache warm data/pets --gpu-log job.log")
	testkit.WantText(t, o.stdout, "Job log: <b> step_time 8.00 data_time 2.00\n", "8 s per batch with 25% of the time spent on data")
	testkit.WantText(t, succeed(t, "report --verbose "+defaultOut).stdout, "6 lines used, 2 left out")
	page, err := os.ReadFile(defaultOut + "/report.html")
	testkit.Check(t, err)
	testkit.WantText(t, string(page), "&lt;b&gt; step_time 8.00", "6 lines used")
}

func TestACommandThatHangsPassesNoGateAndClearsNoLoader(t *testing.T) {
	inWorkspace(t)
	const hangs = "yes 500 images/sec | head -1; sleep 1000"
	line := tiny + "--cache warm --trials 6 data/pets --cmd-timeout 500ms --json "
	o := iobound(t, line+"--test-io --min-rate 1 --loader-cmd", hangs)
	if o.status != exitUndecided {
		t.Errorf("%+v", o)
	}
	wantKeys(t, o.stdout, map[string]string{"loader.unfinished": "time_limit", "guard.outcome": "undecided"})
	wantKeys(t, succeed(t, line+"--gpu-rate 0.5 --loader-cmd", hangs).stdout, map[string]string{"verdict.unclear": "unfinished"})
	wantKeys(t, succeed(t, line+"--synthetic --gpu-cmd", "echo 0.5 images/sec; sleep 1000").stdout, map[string]string{"verdict.unclear": "unfinished"})
}
