package main

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/iobound/iobound/internal/testkit"
)

// inShell makes iobound the shell's own process. The script starts it with: exec "$@".
func inShell(t *testing.T, script, line string, more ...string) *exec.Cmd {
	t.Helper()
	args := append([]string{"-c", script, "sh", os.Args[0]}, strings.Fields(line)...)
	cmd := exec.CommandContext(t.Context(), "/bin/sh", append(args, more...)...)
	cmd.Env = append(os.Environ(), asMain+"=1")
	return cmd
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > 30*time.Second {
			t.Fatal("it never came about that " + what)
		}
	}
}

func awaitFile(t *testing.T, path string) {
	t.Helper()
	eventually(t, path+" exists", func() bool {
		_, err := os.Stat(path)
		return err == nil
	})
}

func TestAHangUpEndsARunUnlessItIsIgnored(t *testing.T) {
	for script, want := range map[string]int{`trap '' HUP; exec "$@"`: exitDone, `exec env --default-signal=HUP "$@"`: exitInterrupted} {
		t.Run(strconv.Itoa(want), func(t *testing.T) {
			inWorkspace(t)
			// The command sends the signal to iobound, and then to itself.
			loader := "kill -HUP $PPID; sleep 0.2; kill -HUP $$; " + printing("a", "100")
			cmd := inShell(t, script, "data/small --test-io "+tiny+"--loader-cmd", loader)
			if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != want {
				t.Errorf("%v: %s", cmd.ProcessState, output)
			}
		})
	}
}

// escapees leave the process group, the session, their parent or the environment, and note their ids.
const escapees = `echo $$ >>pids
setsid sleep 60 & echo $! >>pids
(setsid sleep 60 & echo $! >>pids)
env -i setsid sleep 60 & echo $! >>pids
(env -i timeout 60 sleep 60 & echo $! >>pids)
sleep 0.1; : >ready; wait
`

func TestKillingIoboundEndsWhatItStarted(t *testing.T) {
	for name, args := range map[string][]string{
		"--gpu-cmd":    {"--gpu-cmd", escapees},
		"--loader-cmd": {"--test-io", "--loader-cmd", escapees},
		"PyTorch":      {"--test-io", "--loader", "torch", "--python", testkit.FakePython(t, escapees)},
		"a job":        {"--", "sh", "-c", escapees},
	} {
		t.Run(name, func(t *testing.T) {
			inWorkspace(t)
			t.Setenv("TMPDIR", t.TempDir())
			cmd := inShell(t, `exec "$@"`, "run data/small "+tiny, args...)
			testkit.Check(t, cmd.Start())
			awaitFile(t, "ready")
			testkit.Check(t, cmd.Process.Signal(syscall.SIGKILL))
			_ = cmd.Wait()
			pids := strings.Fields(string(testkit.Read(t, "pids")))
			if len(pids) != 5 {
				t.Fatalf("the processes are %v", pids)
			}
			for i, pid := range pids {
				eventually(t, "process "+strconv.Itoa(i)+" ended", func() bool {
					stat, err := os.ReadFile("/proc/" + pid + "/stat")
					return err != nil || strings.Contains(string(stat), ") Z")
				})
			}
		})
	}
}

func TestClosedOutputsLoseNeitherFilesNorTheStatus(t *testing.T) {
	inWorkspace(t)
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	reader, unread, err := os.Pipe()
	testkit.Check(t, err)
	defer unread.Close()
	testkit.Check(t, reader.Close())
	for _, script := range []string{`exec "$@"`, `exec "$@" >&- 2>&-`} {
		testkit.Check(t, os.RemoveAll("out"))
		for _, test := range []struct {
			line, file string
			status     int
		}{
			{"run data/small --test-io --disp-batches 1 --save-baseline out/a.json --time-budget 1ms --dump out/a.npy " + tiny, "out/a.json", exitDone},
			{"check out/a.json --min-rate 1e12 --format markdown=/dev/stdout --format junit=out/a.xml", "out/a.xml", exitFailed},
			{"report out/a.json --out out", "out/report.html", exitDone},
			{"pack data/small out/a.rec", "out/a.rec", exitDone},
			{"inspect --verify out/a.rec", "", exitDone},
			{"gpus", "", exitDone},
			{"inspect absent", "", exitUnusable},
		} {
			cmd := inShell(t, script, test.line)
			cmd.Stdout, cmd.Stderr = unread, unread
			if _ = cmd.Run(); cmd.ProcessState.ExitCode() != test.status {
				t.Errorf("%s: %s: %v", script, test.line, cmd.ProcessState)
			}
			if test.file != "" {
				testkit.Read(t, test.file)
			}
		}
		if left := tree(t, "out"); strings.Contains(left, "/.") || tree(t, temporary) != temporary {
			t.Errorf("%s left files behind:\n%s\n%s", script, left, tree(t, temporary))
		}
	}
}
