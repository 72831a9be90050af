package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader"
)

const shownLabels = 12

func newInspectCommand() *cobra.Command {
	var options loader.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "inspect DATA...",
		Short: "Say what a data set holds, without needing the images of an index",
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New("inspect needs a data set: a RecordIO file, an image folder or an imdb.mat")
			}
			progress := &progress{terminal: terminalOrNil(cmd.ErrOrStderr())}
			progress.wait("counting")
			contents, err := inspect(cmd.Context(), paths, options)
			if progress.finish(); err != nil {
				return err
			}
			if !asJSON {
				return printContents(cmd.OutOrStdout(), contents)
			}
			return printJSON(cmd.OutOrStdout(), contents)
		},
	}
	addDataFlags(cmd.Flags(), &options)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func inspect(ctx context.Context, paths []string, options loader.Options) (loader.Contents, error) {
	data, err := loader.Open(ctx, paths, options)
	if err != nil {
		return loader.Contents{}, err
	}
	defer data.Close()
	return data.Inspect(ctx)
}

func printContents(w io.Writer, c loader.Contents) error {
	var text strings.Builder
	row := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&text, "%-8s %s\n", name, human.Plain(value))
		}
	}
	images := human.Number(c.Images)
	if c.Set != "" {
		images += " in set " + c.Set
	}
	var sets []string
	for _, name := range slices.Sorted(maps.Keys(c.Sets)) {
		sets = append(sets, name+" "+human.Number(c.Sets[name]))
	}
	row("kind", c.Kind+": "+c.Layout)
	row("images", images)
	row("sets", strings.Join(sets, ", "))
	if c.Classes > 0 {
		row("classes", human.Number(c.Classes))
	}
	row("root", c.Root)
	row("first", entryLine(c.First))
	row("last", entryLine(c.Last))
	for _, warning := range c.Warnings {
		row("Warning:", warning)
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func entryLine(e loader.Entry) string {
	if e.Name == "" {
		e.Name = "(no name)"
	}
	if len(e.Label) == 0 {
		return e.Name
	}
	line := e.Name + ", label"
	for _, value := range e.Label[:min(len(e.Label), shownLabels)] {
		line += " " + strconv.FormatFloat(value, 'g', 8, 64)
	}
	if len(e.Label) > shownLabels {
		line += fmt.Sprintf(" and %d more", len(e.Label)-shownLabels)
	}
	return line
}
