package command

import (
	"io"
	"os/exec"
	"strconv"
	"syscall"
)

// guardianScript waits for a line. If its input ends without one, this process was killed, and it ends the family.
// Its arguments are the family's mark, its first process, and patterns of files to remove.
const guardianScript = `
read -r dismissed && exit
mark=$1 root=$2
shift 2
for round in 1 2 3; do
	kill -KILL "-$root" "$root"
	root=none
	for file in $(grep -ls "$mark" /proc/[0-9]*/environ); do
		pid=${file#/proc/}
		kill -KILL "${pid%/environ}"
	done
	sleep 0.1
done
IFS=
for pattern do rm -rf -- $pattern; done
`

// guardian is a shell that outlives this process, since nothing here runs after kill -9.
type guardian struct {
	shell *exec.Cmd
	input io.WriteCloser
}

// startGuardian returns nil if there is no shell. The family is then only at the risk that any program's children are.
func startGuardian(f *Family, leftovers []string) *guardian {
	shell := exec.Command("/bin/sh", append([]string{"-c", guardianScript, "iobound-guardian", f.mark, strconv.Itoa(f.root)}, leftovers...)...)
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, err := shell.StdinPipe()
	if err != nil || shell.Start() != nil {
		return nil
	}
	return &guardian{shell, input}
}

func (g *guardian) dismiss() {
	if g != nil {
		_, _ = io.WriteString(g.input, "\n") // if it is gone, there is nothing to dismiss
		_ = g.shell.Wait()
	}
}
