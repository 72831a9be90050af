package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/reports"
)

// maxCompared keeps the picture to a size that can be opened.
const maxCompared = 64

func newReportCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:     "report RESULT...",
		Short:   "Redraw saved results, and set several side by side",
		Example: "  iobound report before/result.json after/result.json --out compared",
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(paths) == 0 || len(paths) > maxCompared {
				return fmt.Errorf("report needs 1 to %d results, such as %s/result.json", maxCompared, defaultOut)
			}
			var all reports.Comparison
			for _, path := range paths {
				r, err := readResult(path)
				if err != nil {
					return fmt.Errorf("%s: %w", path, err)
				}
				all = append(all, reports.Named{Name: path, Result: r})
			}
			return report(cmd, all, out)
		},
	}
	cmd.Flags().StringVar(&out, "out", defaultOut, "the `DIR` for report.png and report.html")
	return cmd
}

// readResult also takes the folder that a run wrote.
func readResult(path string) (*result.Result, error) {
	if stat, err := os.Stat(path); err == nil && stat.IsDir() {
		path = filepath.Join(path, "result.json")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w; give a result.json that iobound run wrote", errors.Unwrap(err))
	}
	defer file.Close()
	// PowerShell saves the output of --json as UTF-16, or with a byte order mark.
	return result.Read(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
}

func report(cmd *cobra.Command, all reports.Comparison, out string) error {
	text, files := all.Text, []outputFile{{"report.png", all.PNG}, {"report.html", all.HTML}}
	if r := all[0].Result; len(all) == 1 {
		text, files = func(w io.Writer) error { return reports.Text(w, r) }, reportFiles(r)
	}
	if err := text(cmd.OutOrStdout()); err != nil {
		return err
	}
	written, err := writeFiles(out, files)
	if len(written) > 0 {
		tell(cmd.ErrOrStderr(), "wrote "+strings.Join(written, ", "))
	}
	return err
}
