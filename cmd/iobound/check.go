package main

import (
	"cmp"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

type checkFlags struct {
	guard         guardFlags
	formats       formats
	json, verbose bool
}

func newCheckCommand() *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use:   "check BASELINE CANDIDATE",
		Short: "Compare two saved results, and fail if loading got slower",
		Long: `check compares two saved results, and exits with
  0  if a slowdown beyond the tolerance is ruled out,
  1  if there is one, or a minimum is missed,
  3  if it cannot tell, or the two runs have different settings.

--min-rate and --min-headroom need no baseline: give the candidate alone.`,
		Example: `  iobound check main.json iobound-out/result.json --format junit=guard.xml
  iobound check iobound-out --min-headroom 1.2`,
		RunE: func(cmd *cobra.Command, paths []string) error { return check(cmd, &f, paths) },
	}
	cmd.Flags().SortFlags = false
	f.guard.addLimits(cmd.Flags())
	f.formats.add(cmd.Flags())
	addVerbose(cmd.Flags(), &f.verbose)
	cmd.Flags().BoolVar(&f.json, "json", false, "print the outcome as JSON")
	return cmd
}

func check(cmd *cobra.Command, f *checkFlags, paths []string) error {
	usage := errors.New("check needs two results, the baseline and then the candidate, or one with --min-rate or --min-headroom")
	if len(paths) == 0 || len(paths) > 2 {
		return usage
	}
	all, err := readResults(paths)
	if err != nil {
		return err
	}
	var baseline *result.Result
	candidate := all[len(all)-1].Result
	if len(all) == 2 {
		baseline = all[0].Result
	} else if !f.guard.hasGates() && (candidate.Loader == nil || candidate.Loader.Baseline == nil) {
		return usage
	}
	if err := cmp.Or(f.formats.check(f.json, true), keepResults(f.formats.outputs(), paths)); err != nil {
		return err
	}
	candidate.Guard = result.Check(baseline, candidate, f.guard.Limits)
	written, err := f.formats.write(cmd.OutOrStdout(), candidate, func(w io.Writer) error {
		if f.json {
			return human.JSON(w, candidate.Guard)
		}
		return terminalOf(w, f.verbose).Guard(w, candidate.Guard)
	})
	tellWritten(cmd.ErrOrStderr(), written)
	return cmp.Or(err, guardStatus(candidate.Guard))
}
