package command

import (
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
)

// guardianScript reads lines until it is dismissed. If its input ends before that, this process was killed, and
// it ends the family. It finds the members as Family.members does or, without /proc, takes the process group.
// Neither it nor its arguments name this program, so killing all that bears the name spares it.
const guardianScript = `
read -r mark || exit
root=none
while read -r kind value; do
	case $kind in
	root) root=$value;;
	leftover) set -- "$@" "$value";;
	dismissed) exit;;
	esac
done
add_relatives() {
	for stat in /proc/[0-9]*/stat; do
		read -r line <"$stat" || continue
		pid=${line%% *}
		set -- ${line##*) }
		case $members in
		*" $pid "*) ;;
		*" $2 "*) members="$members$pid ";;
		*) [ "$4" = "$root" ] && members="$members$pid ";;
		esac
	done
}
first=$root
for round in 1 2 3; do
	members=" $first "
	for file in $(grep -ls "$mark" /proc/[0-9]*/environ); do
		pid=${file#/proc/}
		members="$members${pid%/environ} "
	done
	before=
	for generation in 1 2 3 4 5 6 7 8; do
		[ "$members" = "$before" ] && break
		before=$members
		add_relatives
	done
	for pid in "-$first" $members; do kill -KILL "$pid"; done
	first=none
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

// startGuardian comes before the family's first process, so that this is never unguarded.
// It returns nil if there is no shell. The family is then only at the risk that any program's children are.
func startGuardian(f *Family, leftovers []string) *guardian {
	shell := exec.Command("/bin/sh", "-c", guardianScript)
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, err := shell.StdinPipe()
	if err != nil || shell.Start() != nil {
		return nil
	}
	g := &guardian{shell, input}
	g.tell(f.mark)
	for _, pattern := range leftovers {
		// A part of a path must never be taken for a whole one.
		if !strings.Contains(pattern, "\n") && pattern == strings.TrimSpace(pattern) {
			g.tell("leftover", pattern)
		}
	}
	return g
}

func (g *guardian) tell(words ...any) {
	if g != nil {
		_, _ = fmt.Fprintln(g.input, words...) // if it is gone, there is no one to tell
	}
}

// watch names the family's first process.
func (g *guardian) watch(root int) { g.tell("root", root) }

func (g *guardian) dismiss() {
	if g != nil {
		g.tell("dismissed")
		_ = g.shell.Wait()
	}
}
