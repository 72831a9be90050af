package main

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/gpu"
	"github.com/iobound/iobound/internal/human"
)

// gpuListing is the output of gpus.
type gpuListing struct {
	GPUs []gpu.Device `json:"gpus"`
	// Chosen are the CUDA ids that --gpus named.
	Chosen   []int         `json:"chosen,omitempty"`
	Watch    *result.Watch `json:"watch,omitempty"`
	Warnings []string      `json:"warnings"`
}

type gpusFlags struct {
	choice      gpu.Choice
	watch, json bool
	duration    time.Duration
}

func newGPUsCommand() *cobra.Command {
	f := gpusFlags{duration: 10 * time.Second}
	cmd := &cobra.Command{
		Use:   "gpus",
		Short: "List the GPUs and their ids, or watch them at work",
		Example: `  iobound gpus --gpus 0,1,2,3
  iobound gpus --gpus '[1 2]' --watch`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("gpus takes no argument, and got %q; name GPUs as in --gpus 0,1", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			progress := &progress{terminal: terminalOrNil(cmd.ErrOrStderr())}
			listing, err := f.list(cmd.Context(), progress)
			if progress.finish(); err != nil {
				return err
			}
			if f.json {
				return human.JSON(cmd.OutOrStdout(), listing)
			}
			return listing.print(cmd.OutOrStdout())
		},
	}
	cmd.Flags().Var(gpuList(&f.choice), "gpus", "check these: CUDA's 0,1 or MATLAB's '[1 2]' (default: all that are visible)")
	cmd.Flags().BoolVar(&f.watch, "watch", false, "sample the GPUs, and name those that hold no memory or stay idle")
	cmd.Flags().Var(duration(&f.duration), "duration", "how long to watch (default 10s)")
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
	return cmd
}

func (f *gpusFlags) list(ctx context.Context, progress *progress) (*gpuListing, error) {
	progress.wait("looking for GPUs")
	m, err := gpu.List(ctx, gpu.Installed)
	switch {
	case err != nil:
		return nil, err
	case f.choice.IDs != nil && m.CUDAErr != nil:
		return nil, fmt.Errorf("--gpus names GPUs, and CUDA can use none: %w; check the driver with nvidia-smi", m.CUDAErr)
	case f.watch && m.NVMLErr != nil:
		return nil, fmt.Errorf("the GPUs cannot be watched: %w; check the driver with nvidia-smi", m.NVMLErr)
	}
	if err := m.Check(f.choice); err != nil {
		return nil, err
	}
	l := &gpuListing{GPUs: append([]gpu.Device{}, m.Devices...), Chosen: f.choice.IDs, Warnings: append([]string{}, m.Notes()...)}
	if f.watch {
		progress.wait("watching the GPUs")
		watching, cancel := context.WithTimeout(ctx, f.duration)
		defer cancel()
		l.Watch = gpu.NewWatcher(gpu.Installed, m, m.Chosen(f.choice)).Watch(watching)
		l.Warnings = append(l.Warnings, gpu.Findings(l.Watch)...)
	}
	return l, ctx.Err()
}

func (l *gpuListing) print(w io.Writer) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i := range cells {
			cells[i] = human.Plain(cells[i])
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) // it ends in memory
	}
	if len(l.GPUs) == 0 {
		text.WriteString("No GPU was found.\n")
	} else {
		row("CUDA", "nvidia-smi", "MATLAB", "name", "memory used", "load", "UUID", "processes")
	}
	for _, d := range l.GPUs {
		row(known(d.CUDAID, strconv.Itoa, "hidden"), known(d.SMIID, strconv.Itoa, unavailable), known(d.MATLABID, strconv.Itoa, "hidden"), d.Name,
			known(d.UsedBytes, human.Bytes, unavailable)+" of "+known(d.MemoryBytes, human.Bytes, unavailable),
			known(d.BusyShare, human.Percent, unavailable), d.UUID, processList(d.Processes))
	}
	if l.Watch != nil {
		row()
		row("Over " + human.Seconds(l.Watch.Seconds) + ":")
		row("CUDA", "state", "mean load", "peak memory")
		for _, use := range l.Watch.GPUs {
			row(known(use.CUDAID, strconv.Itoa, "hidden"), strings.ReplaceAll(use.State, "_", " "),
				known(use.BusyShare, human.Percent, unavailable), known(use.PeakMemoryBytes, human.Bytes, unavailable))
		}
	}
	if l.Chosen != nil {
		row()
		row("--gpus is valid: it means CUDA's " + strings.ReplaceAll(strings.Trim(fmt.Sprint(l.Chosen), "[]"), " ", ",") + ".")
	}
	for _, warning := range l.Warnings {
		row("Warning: " + warning)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	return writeFitted(w, text.String(), len("  "))
}

const unavailable = "unavailable"

func known[T any](value *T, format func(T) string, otherwise string) string {
	if value == nil {
		return otherwise
	}
	return format(*value)
}

func processList(processes []gpu.Process) string {
	if processes == nil {
		return unavailable
	} else if len(processes) == 0 {
		return "none"
	}
	var names []string
	for _, p := range processes {
		names = append(names, p.String())
	}
	return strings.Join(names, ", ")
}
