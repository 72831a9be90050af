package main

import (
	"io"
	"os"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/iobound/iobound/internal/address"
	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/reports"
)

const (
	// Text is as wide as its terminal up to widestText, since longer lines are hard to read. Elsewhere it has plainColumns.
	plainColumns, widestText = 80, 100
	messagePrefix            = "iobound: "
)

func addVerbose(flags *pflag.FlagSet, verbose *bool) {
	flags.BoolVar(verbose, "verbose", false, "show every figure and warning")
}

// terminalOrNil returns w if a person is reading it.
func terminalOrNil(w io.Writer) io.Writer {
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		return w
	}
	return nil
}

// terminalOf says how to print to w.
func terminalOf(w io.Writer, verbose bool) reports.Terminal {
	t := reports.Terminal{Columns: plainColumns, Verbose: verbose}
	file, isTerminal := terminalOrNil(underlying(w)).(*os.File)
	if !isTerminal {
		return t
	}
	t.Colour = os.Getenv("NO_COLOR") == ""
	if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
		t.Columns = min(columns, widestText)
	}
	return t
}

// tell prints a message that is not part of the output.
func tell(stderr io.Writer, message string) {
	_ = writeFitted(stderr, messagePrefix+human.Plain(address.Redact(message))+"\n", len("  "))
}

// writeFitted wraps lines to a terminal, and indents what it moves down. In a log each stays whole, so that it can be searched for.
func writeFitted(w io.Writer, text string, indent int) error {
	if terminalOrNil(underlying(w)) != nil {
		text = wrapLines(text, terminalOf(w, false).Columns, indent)
	}
	_, err := io.WriteString(w, text)
	return err
}

func wrapLines(text string, columns, indent int) string {
	var all strings.Builder
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		first, _, _ := strings.Cut(wordwrap.WrapString(line, uint(columns)), "\n")
		all.WriteString(first + "\n")
		rest := strings.TrimSpace(strings.TrimPrefix(line, first))
		for more := range strings.Lines(wordwrap.WrapString(rest, uint(max(columns-indent, 1)))) {
			all.WriteString(strings.Repeat(" ", indent) + strings.TrimSuffix(more, "\n") + "\n")
		}
	}
	return all.String()
}
