package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/iobound/iobound/reports"
)

// maxReported is years of daily runs.
const maxReported = 5000

func newReportCommand() *cobra.Command {
	var out string
	var verbose bool
	var others formats
	cmd := &cobra.Command{
		Use:   "report RESULT...",
		Short: "Redraw saved results, set them side by side, and plot their trend",
		Example: `  iobound report before/result.json after/result.json --out compared
  iobound report history/*.json --out trend
  iobound report iobound-out --format benchstat > new.txt`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(paths) == 0 || len(paths) > maxReported {
				return fmt.Errorf("report needs 1 to %d results, such as %s/%s", maxReported, defaultOut, resultName)
			} else if len(paths) > 1 && others != nil {
				return errors.New("--format is for one result; to compare two, use iobound check")
			}
			all, err := readResults(paths)
			if err != nil {
				return err
			}
			if err := others.check(false, all[0].Guard != nil); err != nil {
				return err
			}
			return report(cmd, paths, all, others, out, terminalOf(cmd.OutOrStdout(), verbose))
		},
	}
	cmd.Flags().StringVar(&out, "out", defaultOut, "the `DIR` for report.png and report.html (default "+defaultOut+"; none with --format)")
	addVerbose(cmd.Flags(), &verbose)
	others.add(cmd.Flags())
	return cmd
}

func report(cmd *cobra.Command, paths []string, all reports.Comparison, others formats, out string, terminal reports.Terminal) error {
	text := func(w io.Writer) error { return terminal.Comparison(w, all) }
	files := []outputFile{{pictureName, all.PNG}, {pageName, all.HTML}}
	if r := all[0].Result; len(all) == 1 {
		text = func(w io.Writer) error { return terminal.Result(w, r) }
		files = reportFiles(r)
	}
	if others != nil && !cmd.Flags().Changed("out") {
		files = nil
	}
	if err := keepResults(append(folderOutputs(out, files), others.outputs()...), paths); err != nil {
		return err
	}
	drawn, drawErr := writeFiles(out, files)
	if len(all) == 1 && others.printed() == "" {
		terminal.Page, drawn = takePage(drawn)
	}
	written, err := others.write(cmd.OutOrStdout(), all[0].Result, text)
	tellWritten(cmd.ErrOrStderr(), append(written, drawn...))
	return errors.Join(err, drawErr)
}
