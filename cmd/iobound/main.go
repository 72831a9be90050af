// Command iobound tells whether training is waiting for data. See the README.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/internal/address"
	"github.com/iobound/iobound/internal/command"
	"github.com/iobound/iobound/internal/human"
)

const (
	exitDone        = 0
	exitFailed      = 1
	exitUnusable    = 2
	exitUndecided   = 3
	exitInterrupted = 130
)

// version is set by the Makefile. Go itself notes one in a build by go install.
var version string

// cancelExit keeps a signal from ending the process within a second.
var cancelExit = func() bool { return false }

// isDelivering is set once a run has its result, which Ctrl-C must leave time to save and print.
var isDelivering atomic.Bool

func init() {
	if build, known := debug.ReadBuildInfo(); version == "" && known {
		version = strings.Trim(build.Main.Version, "()")
	}
	version = cmp.Or(version, "devel")
}

func main() {
	ctx := catchSignals()
	// A read of stalled storage cannot be interrupted, so tidying up gets a moment and no more.
	cancelExit = context.AfterFunc(ctx, func() {
		time.Sleep(800 * time.Millisecond)
		if isDelivering.Load() {
			time.Sleep(5 * time.Second)
		}
		os.Exit(exitInterrupted)
	})
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func newRootCommand(args []string) *cobra.Command {
	root := newRunCommand(args)
	root.Use = "iobound [DATA...] [-- COMMAND...]"
	root.Version = versionLine()
	root.SilenceUsage, root.SilenceErrors = true, true
	root.AddCommand(newRunCommand(args), newInspectCommand(), newGPUsCommand(), newPackCommand(), newReportCommand(), newCheckCommand(), newFeedCommand())
	root.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if cmd.Flags().Lookup("help-all") != nil {
			return fmt.Errorf("%w; see %s --help-all", err, cmd.CommandPath())
		}
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	installHelp(root)
	return root
}

// execute is the whole program, and returns its exit status.
func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := newRootCommand(args)
	root.SetOut(closable{stdout})
	root.SetErr(stderr)
	root.SetArgs(joinMATLABList(joinSwitchValues(args)))

	var watched *command.Exited
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return exitDone
	case errors.As(err, &watched):
		if watched.Err != nil {
			tell(stderr, watched.Err.Error())
		}
		return watched.Status
	case errors.Is(err, errFoundBad), errors.Is(err, errGuardFailed):
		return exitFailed
	case errors.Is(err, errGuardUndecided):
		return exitUndecided
	case ctx.Err() != nil:
		tell(stderr, "interrupted")
		return exitInterrupted
	default:
		tell(stderr, err.Error())
		quoteOutput(stderr, err)
		return exitUnusable
	}
}

// quoteOutput shows the last words of a program whose failure caused an error.
func quoteOutput(stderr io.Writer, err error) {
	if failure := (*command.Error)(nil); errors.As(err, &failure) && len(failure.Tail) > 0 {
		tell(stderr, "its output ended with:")
		for _, line := range failure.Tail {
			_, _ = fmt.Fprintln(stderr, "  |", human.Plain(address.Redact(strings.ReplaceAll(line, "\t", " "))))
		}
	}
}

func versionLine() string {
	options, _ := decode.Options{}.Complete()
	return fmt.Sprintf("%s (%s, engine %s: %s)", version, runtime.Version(), options.Engine, decode.Library(options.Engine))
}
