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
				return errors.New("--format is for one result; to hold two against each other, use iobound check")
			}
			all, err := readResults(paths)
			if err != nil {
				return err
			}
			if err := others.check(false, all[0].Guard != nil); err != nil {
				return err
			}
			return report(cmd, paths, all, others, out)
		},
	}
	cmd.Flags().StringVar(&out, "out", defaultOut, "the `DIR` for report.png and report.html (default "+defaultOut+"; none with --format)")
	others.add(cmd.Flags())
	return cmd
}

func report(cmd *cobra.Command, paths []string, all reports.Comparison, others formats, out string) error {
	text, files := all.Text, []outputFile{{pictureName, all.PNG}, {pageName, all.HTML}}
	if r := all[0].Result; len(all) == 1 {
		text, files = func(w io.Writer) error { return reports.Text(w, r) }, reportFiles(r)
	}
	if others != nil && !cmd.Flags().Changed("out") {
		files = nil
	}
	if err := keepResults(append(folderOutputs(out, files), others.outputs()...), paths); err != nil {
		return err
	}
	written, err := others.write(cmd.OutOrStdout(), all[0].Result, text)
	more, drawErr := writeFiles(out, files)
	tellWritten(cmd.ErrOrStderr(), append(written, more...))
	return errors.Join(err, drawErr)
}
