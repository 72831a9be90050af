package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// flagHeadings has the heading that goes before each of some flags of run.
var flagHeadings = map[string]string{
	"root": "The data", "recipe": "The pipeline and its trials", "network": "The GPUs' demand", "observe": "Your own job and loader",
	"baseline": "The regression guard", "num-parts": "Several ranks", "test-io": "Output", "data-train": "MXNet's flags, and help",
}

func init() { cobra.AddTemplateFunc("groupedFlags", groupedFlags) }

// groupFlagsInHelp leaves the help of a command with few flags as it is.
func groupFlagsInHelp(root *cobra.Command) {
	const plain = "Flags:\n{{.LocalFlags.FlagUsages | trimTrailingWhitespaces}}"
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), plain, "{{groupedFlags .Flags | trimTrailingWhitespaces}}", 1))
}

func groupedFlags(flags *pflag.FlagSet) string {
	if flags.Lookup("test-io") == nil {
		return "Flags:\n" + flags.FlagUsages()
	}
	var text strings.Builder
	for line := range strings.Lines(flags.FlagUsages()) {
		name, _, _ := strings.Cut(strings.TrimLeft(line, " -"), " ")
		if name, _, _ = strings.Cut(name, "["); flagHeadings[name] != "" {
			fmt.Fprintf(&text, "\n%s:\n", flagHeadings[name])
		}
		text.WriteString(line)
	}
	return strings.TrimPrefix(text.String(), "\n")
}
