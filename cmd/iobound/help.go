package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	helpColumns = 80
	// A flag's text starts in this column, and a verb's in verbColumn.
	flagColumn, verbColumn = 28, 11
)

const overview = `iobound tells you whether your training waits for data, why, and what to do.

It runs your PyTorch job for a few minutes, measures it from inside, and tries
fixes in its loader. Without a job, it measures how fast this machine can read
and decode your data, and compares that with what the GPUs can consume.

Usage:
  iobound VERB [FLAGS]

Examples:
  # Is my job waiting for data?
  iobound run -- python train.py --batch-size 256
  # Can this machine feed a ResNet-18 from this data?
  iobound run /data/train --network resnet18
  # What is in this data set, and which images are bad?
  iobound inspect /data/train --verify
  # Write a copy with smaller images.
  iobound pack /data/train /data/train256 --to folder --resize 256
  # In CI: fail if the loader got slower.
  iobound run --test-io --baseline main.json -- python train.py

Verbs:
%s
iobound VERB --help shows a verb's flags, and iobound --version the version.
With no verb, iobound takes the flags of run, MXNet's among them.
`

// verbs are in the order of the help.
var verbs = []string{"run", "inspect", "pack", "report", "check", "gpus"}

// commonFlags are those that run --help shows.
var commonFlags = []string{
	"observe", "test-io", "out", "verbose", "json", "baseline", "save-baseline",
	"network", "python", "gpus", "gpu-rate", "gpu-log", "batch-size", "workers", "root", "set",
}

// flagHeadings has the heading that goes before each of some flags of run.
var flagHeadings = map[string]string{
	"root": "The data", "recipe": "iobound's pipeline, and the trials", "network": "The GPUs, without a job", "observe": "Your own job and loader",
	"baseline": "The regression guard", "num-parts": "Several ranks", "test-io": "Output", "data-train": "MXNet's flags",
}

func installHelp(root *cobra.Command) {
	cobras := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		if cmd.HasParent() && !slices.Contains(verbs, cmd.Name()) {
			cobras(cmd, args)
			return
		}
		_, _ = fmt.Fprint(cmd.OutOrStdout(), help(cmd))
	})
}

func wantsAllHelp(cmd *cobra.Command) bool { return cmd.Flags().Changed("help-all") }

func help(cmd *cobra.Command) string {
	if !cmd.HasParent() && !wantsAllHelp(cmd) {
		return fmt.Sprintf(overview, verbList(cmd))
	}
	about := cmd.Long
	if about == "" {
		about = wordwrap.WrapString(cmd.Short+".", helpColumns)
	}
	text := fmt.Sprintf("%s\n\nUsage:\n  %s\n\nExamples:\n%s\n", about, cmd.UseLine(), cmd.Example)
	switch {
	case wantsAllHelp(cmd):
		return text + groupedFlags(cmd.Flags(), func(heading string) string { return "\n" + heading + ":\n" }, helpColumns)
	case cmd.Name() == "run":
		return text + "\nCommon flags:\n" + namedFlags(cmd.Flags(), commonFlags) + "\niobound run --help-all shows the rest.\n"
	}
	return text + "\nFlags:\n" + groupedFlags(cmd.Flags(), nil, helpColumns)
}

func verbList(root *cobra.Command) (text string) {
	for _, verb := range verbs {
		cmd, _, _ := root.Find([]string{verb})
		text += entry(verb, cmd.Short, verbColumn, helpColumns)
	}
	return text
}

func namedFlags(flags *pflag.FlagSet, names []string) (text string) {
	for _, name := range names {
		text += flagEntry(flags.Lookup(name), helpColumns)
	}
	return text
}

// groupedFlags lists all flags. Those of run get headings, unless heading is nil.
func groupedFlags(flags *pflag.FlagSet, heading func(string) string, columns int) (text string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if title := flagHeadings[flag.Name]; title != "" && heading != nil {
			text += heading(title)
		}
		if !flag.Hidden && flag.Name != "help" && flag.Name != "version" {
			text += flagEntry(flag, columns)
		}
	})
	if flags.Lookup("data-train") != nil {
		text += otherMXNetFlags(flags, columns)
	}
	return text
}

func flagEntry(flag *pflag.Flag, columns int) string {
	argument, usage := pflag.UnquoteUsage(flag)
	if flag.NoOptDefVal != "" {
		argument = ""
	}
	return entry(strings.TrimSpace("--"+flag.Name+" "+argument), usage, flagColumn, columns)
}

// entry is a name, and a text that is wrapped from a column on.
func entry(name, text string, column, columns int) string {
	wrapped := wordwrap.WrapString(text, uint(columns-column))
	return fmt.Sprintf("  %-*s %s\n", column-3, name, strings.ReplaceAll(wrapped, "\n", "\n"+strings.Repeat(" ", column)))
}

// otherMXNetFlags names those that have no entry of their own.
func otherMXNetFlags(flags *pflag.FlagSet, columns int) (text string) {
	unapplied := slices.Sorted(maps.Keys(missingAugmentations))
	var applied []string
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden && !slices.Contains(unapplied, flag.Name) && !slices.Contains(trainingFlags, flag.Name) {
			applied = append(applied, flag.Name)
		}
	})
	for _, group := range []struct {
		what  string
		names []string
	}{{"As in MXNet", applied}, {"Not applied, with a warning", unapplied}, {"Only for training", trainingFlags}} {
		text += entry(group.what+":", "--"+strings.Join(group.names, " --"), flagColumn+4, columns)
	}
	return text
}
