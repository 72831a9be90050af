package ranks

import (
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// Slurm numbers a batch script and salloc's shell from the top of 32 bits down, and names them in words.
const firstSpecialStep = 0xfffffff0

var specialStepTitle = regexp.MustCompile(`^slurmstepd: \[\d+\.[a-z]`)

// lineage is how a process came to be. Its environment cannot tell, since a step's variables
// are inherited by any job that is submitted from it, and a terminal's by any step.
type lineage struct {
	pid      int
	terminal bool
	// stepTitle is the command line of the nearest slurmstepd above it, where that can be seen.
	stepTitle string
}

func ownLineage() lineage {
	l := lineage{pid: os.Getpid()}
	for pid := l.pid; pid > 1 && l.stepTitle == ""; {
		process, err := procfs.NewProc(pid)
		if err != nil {
			break
		}
		stat, _ := process.Stat()
		if stat.Comm == "slurmstepd" {
			words, _ := process.CmdLine()
			l.stepTitle = strings.Join(words, " ")
		}
		l.terminal, pid = l.terminal || pid == l.pid && stat.TTY != 0, stat.PPID
	}
	return l
}

// isSlurmShell reports whether the process was started by a batch script or typed at a prompt, and so is the only one.
func isSlurmShell(get func(string) string, l lineage) bool {
	step, err := strconv.ParseInt(get("SLURM_STEP_ID"), 10, 64)
	typed := get("SLURM_PTY_PORT") != "" && l.terminal && get("SLURM_TASK_PID") != strconv.Itoa(l.pid)
	return err != nil || step < 0 || step >= firstSpecialStep || typed || specialStepTitle.MatchString(l.stepTitle)
}
