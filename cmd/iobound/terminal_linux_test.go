package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/iobound/iobound/internal/testkit"
)

// onTerminal returns what a line prints on a pseudo-terminal of some width.
func onTerminal(t *testing.T, columns uint16, line string) string {
	t.Helper()
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	testkit.Check(t, err)
	t.Cleanup(func() { testkit.Check(t, master.Close()) })
	fd := int(master.Fd())
	testkit.Check(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	testkit.Check(t, unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: columns}))
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	testkit.Check(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	testkit.Check(t, err)
	printed := make(chan []byte)
	go func() {
		all, _ := io.ReadAll(master) // it ends in an error once the terminal is closed
		printed <- all
	}()
	execute(t.Context(), strings.Fields(line), terminal, terminal)
	testkit.Check(t, terminal.Close())
	return strings.ReplaceAll(string(<-printed), "\r", "")
}

func TestOutputFitsItsTerminalAndHasColourOnlyThere(t *testing.T) {
	saved := testkit.Read(t, "../../bench/result/testdata/format1_trace.json")
	t.Chdir(testkit.Files(t, map[string][]byte{"a.json": saved}))
	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	colours := regexp.MustCompile("\x1b\\[[0-9;]+m")
	for _, line := range []string{"report a.json", "report a.json --verbose", "report a.json a.json", "check a.json a.json", "no-such-verb"} {
		for printed := range strings.Lines(colours.ReplaceAllString(onTerminal(t, 72, line), "")) {
			if utf8.RuneCountInString(printed) > 72+1 {
				t.Errorf("%s: too wide: %s", line, printed)
			}
		}
	}
	if !colours.MatchString(onTerminal(t, 80, "report a.json")) {
		t.Error("no colour on a terminal")
	}
	piped := succeed(t, "report a.json").stdout
	t.Setenv("NO_COLOR", "1")
	if plain := onTerminal(t, 80, "report a.json"); plain != piped || colours.MatchString(piped) {
		t.Errorf("with NO_COLOR:\n%s\nin a pipe:\n%s", plain, piped)
	}
}
