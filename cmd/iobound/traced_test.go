package main

// These tests of iobound run -- COMMAND need no PyTorch.

import (
	"os"
	"strings"
	"testing"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/testkit"
)

// measured runs a line with --json, and reads the result.
func measured(t *testing.T, line string, more ...string) *result.Result {
	t.Helper()
	r, err := result.Read(strings.NewReader(succeed(t, "--json "+line, more...).stdout))
	testkit.Check(t, err)
	return r
}

func TestTwoDashesStillEndTheFlagsBeforeData(t *testing.T) {
	inWorkspace(t)
	testkit.Check(t, os.Rename("data/small", "-small"))
	testkit.Check(t, os.Rename("data/pets", "test")) // a program has this name too
	testkit.Check(t, os.Chmod("data/train.rec", 0o755))
	for _, data := range []string{"-small", "test", "data/train.rec", "data/tr*.rec", "data/train.rec;data/bare.rec"} {
		if r := measured(t, tiny+"--test-io --", data); r.Trace != nil || r.Pipeline.ImagesPerSec <= 0 {
			t.Errorf("%s was not measured as data", data)
		}
	}
}

func TestAJobThatCannotBeMeasuredIsExplained(t *testing.T) {
	inWorkspace(t)
	for line, want := range map[string]string{
		"run --observe":                           "--observe needs your training command",
		"run sh train.py":                         "put -- before",
		"run -- no-such-program":                  "no program that runs here",
		"run --observe -- no-such-program":        "no program that runs here",
		"run -- true":                             "no Python process reported",
		"run --cmd-timeout 50ms -- sleep 60":      "raise --cmd-timeout",
		"run --gpu-rate 5 -- touch ran":           "leave out --gpu-rate",
		"run --loader-cmd x -- touch ran":         "leave out --loader",
		"run --observe --test-io -- touch ran":    "leave one out",
		"run --observe --min-rate 1 -- touch ran": "cannot be a guard",
		"run data/absent -- touch ran":            "data/absent",
	} {
		if o := iobound(t, line); o.status != exitUnusable || !strings.Contains(o.stderr, want) {
			t.Errorf("%s: status %d, want %q in: %s", line, o.status, want, o.stderr)
		}
	}
	if _, err := os.Stat("ran"); err == nil {
		t.Error("a job was started in spite of wrong flags")
	}
	failed := iobound(t, "run -- sh -c", "echo out of memory >&2; exit 7")
	testkit.WantText(t, failed.stderr, "will be run", "then ended", "the job failed", "| out of memory")
}

func TestAWatchedJobKeepsItsWordsItsOutputAndItsStatus(t *testing.T) {
	inWorkspace(t)
	for script, status := range map[string]int{"exit 0": 0, "exit 7": 7, "kill -TERM $$": 143} {
		o := iobound(t, "run --observe -- sh -c", `printf '%s|' "$@"; `+script, "sh", "--test-io", "1", "--gpus", "[1", "2]", "--", "a b")
		if o.status != status || o.stdout != "--test-io|1|--gpus|[1|2]|--|a b|" || !strings.Contains(o.stderr, "no report") {
			t.Errorf("%s: %+v", script, o)
		}
	}
}
