package main

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

// interrupt starts iobound, and sends it Ctrl-C once ready returns.
func interrupt(t *testing.T, line string, ready func(output *bufio.Scanner)) (rest string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], strings.Fields(line)...)
	cmd.Env = append(os.Environ(), asMain+"=1")
	pipe, err := cmd.StdoutPipe()
	testkit.Check(t, err)
	testkit.Check(t, cmd.Start())
	output := bufio.NewScanner(pipe)
	ready(output)
	testkit.Check(t, cmd.Process.Signal(os.Interrupt))
	for output.Scan() {
		rest += output.Text() + "\n"
	}
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != exitInterrupted {
		t.Errorf("iobound %s: %v", line, cmd.ProcessState)
	}
	return rest
}

func TestCtrlCKeepsTheFinishedTrials(t *testing.T) {
	inWorkspace(t)
	summary := interrupt(t, "data/pets --test-io --trials 1000000 --duration 1ms --batch-size 16 --disp-batches 50 --out out", func(output *bufio.Scanner) { output.Scan() })
	testkit.WantText(t, summary, "The run was interrupted", "this machine loaded")
	wantKeys(t, string(testkit.Read(t, "out/result.json")), map[string]string{"interrupted": "true", "pipeline.trials": "present", "verdict": "absent"})
	testkit.WantText(t, succeed(t, "report out/result.json --out again").stdout, "The run was interrupted")
}
