package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/iobound/iobound/dataset"
	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/internal/overwrite"
	"github.com/iobound/iobound/loader"
)

const (
	maxWorkers = 4096
	shownSkips = 10
)

type packFlags struct {
	data    loader.Options
	options dataset.PackOptions
	json    bool
	// traffic is set once the work on data in object storage has ended.
	traffic *loader.Traffic
}

func newPackCommand() *cobra.Command {
	var f packFlags
	cmd := &cobra.Command{
		Use:   "pack DATA... OUT",
		Short: "Copy a data set to a folder, tar shards or RecordIO, and resize it",
		Example: `  iobound pack /data/train /data/train256 --to folder --resize 256
  iobound pack /data/train /fast/train-%06d.tar --shard-size 500MB
  iobound pack /data/train /fast/train.rec --resize 256 --quality 90`,
		RunE: f.run,
	}
	flags, o := cmd.Flags(), &f.options
	flags.SortFlags = false
	addDataFlags(flags, &f.data, &o.MaxPixels)
	flags.Var(choice(&o.To, "recordio", "folder", "tar"), "to", "folder, tar or recordio (default: by OUT's ending, .tar or .rec)")
	flags.Var(count(&o.Resize), "resize", "scale each image's shorter side to this (default: keep its bytes)")
	flags.Var(count(&o.Quality), "quality", "write JPEGs of this quality, up to 100 (default with --resize: 95)")
	flags.Var(shardSize(o), "shard-size", "bytes, such as 500MB, or samples per shard (default 1GB; train.tar is one file)")
	flags.BoolVar(&o.KeepPaths, "keep-paths", false, "in a folder, keep the paths of a list, and make no folders for classes")
	flags.BoolVar(&o.DropBoxes, "drop-boxes", false, "pack the images of a data set with boxes, and leave the boxes out")
	flags.Var(choice(&o.Order, "shuffle", "sequential"), "order", "shuffle (default) or sequential (default for data that is packed already)")
	flags.Uint64Var(&o.Seed, "seed", 0, "the seed `N` for the shuffle")
	flags.Var(count(&o.Workers), "workers", "images read at once (default: one per CPU, and at least 16)")
	flags.BoolVar(&o.Replace, "force", false, "replace files that exist")
	flags.BoolVar(&f.json, "json", false, "print JSON")
	return cmd
}

// shardSize takes a bare number for samples, as WebDataset's maxcount is, and one with a unit for bytes.
func shardSize(o *dataset.PackOptions) pflag.Value {
	return &parsed{kind: "SIZE", store: func(text string) error {
		const want = "a size such as 500MB, or a number of samples"
		o.ShardBytes = 0
		o.ShardSamples = 0
		if _, err := strconv.Atoi(ungrouped(text)); err == nil {
			return size(&o.ShardSamples, "", want).Set(text)
		}
		return size(&o.ShardBytes, "", want).Set(text)
	}}
}

func tooManyWorkers(workers int) error {
	return fmt.Errorf("--workers %d is too many; give 1 to %d", workers, maxWorkers)
}

func (f *packFlags) run(cmd *cobra.Command, args []string) error {
	if len(args) < 2 || f.options.To == "" && !slices.Contains([]string{".rec", ".tar"}, filepath.Ext(args[len(args)-1])) {
		return errors.New("pack needs a data set and then a name that ends in .rec or .tar, or a new folder and --to folder, as in: iobound pack photos train.tar")
	}
	if f.options.Workers > maxWorkers {
		return tooManyWorkers(f.options.Workers)
	}
	defer limitMemory(f.data)()
	paths, out := args[:len(args)-1], args[len(args)-1]
	if err := cmp.Or(overwrite.RefuseURLs(out), f.options.Check(out)); err != nil {
		return err
	}
	summary, warnings, err := f.pack(cmd.Context(), paths, out, &progress{terminal: terminalOrNil(cmd.ErrOrStderr())})
	tellTraffic(cmd.ErrOrStderr(), f.traffic)
	for _, warning := range warnings {
		tell(cmd.ErrOrStderr(), warning)
	}
	if err != nil {
		return err
	}
	if f.json {
		return human.JSON(cmd.OutOrStdout(), summary)
	}
	return printPacked(cmd.OutOrStdout(), summary)
}

// pack returns the data set's warnings beside an error too, since they may explain it.
func (f *packFlags) pack(ctx context.Context, paths []string, out string, progress *progress) (*dataset.PackSummary, []string, error) {
	progress.wait("opening the data set")
	defer progress.finish()
	data, err := loader.Open(ctx, paths, f.data)
	if err != nil {
		return nil, nil, err
	}
	defer data.Close()
	defer func() { f.traffic = data.Traffic() }()
	progress.begin("packing", barSteps)
	f.options.Progress = progress.set
	summary, err := dataset.Pack(ctx, data, out, f.options)
	if err != nil {
		return nil, data.Info().Warnings, err
	}
	return summary, append(data.Info().Warnings, summary.Warnings...), nil
}

func printPacked(w io.Writer, s *dataset.PackSummary) error {
	packed := fmt.Sprintf("Packed %s into %s (%s)", human.Count(s.Images, "image"), s.Paths[0], human.Bytes(s.Bytes))
	switch beside := s.Paths[1:]; {
	case len(beside) == 0:
	case filepath.Ext(s.Paths[0]) == ".tar":
		packed = fmt.Sprintf("Packed %s into %s, %s to %s (%s)",
			human.Count(s.Images, "image"), human.Count(len(s.Paths), "shard"), s.Paths[0], beside[len(beside)-1], human.Bytes(s.Bytes))
	default:
		packed += ", with " + strings.Join(beside, " and ")
	}
	lines := []string{packed + "."}
	if s.Skipped > 0 {
		lines = append(lines, fmt.Sprintf("Warning: left out %s that could not be read or decoded, such as:", human.Count(s.Skipped, "image")))
	}
	for _, failure := range s.Failures[:min(len(s.Failures), shownSkips)] {
		lines = append(lines, "  "+failure.Name+": "+failure.Reason)
	}
	for _, line := range lines {
		if err := writeFitted(w, human.Plain(line)+"\n", len("  ")); err != nil {
			return err
		}
	}
	return nil
}
