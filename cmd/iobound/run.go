package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/iobound/iobound/bench"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/command"
	"github.com/iobound/iobound/loader"
)

func newRunCommand(commandLine []string) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [DATA...] [-- COMMAND...]",
		Short: "Measure whether training waits for data",
		Long: `With a COMMAND after --, run measures your own PyTorch job for a few minutes,
tries fixes in its loader, and then ends it. Without one, it compares what this
machine can read and decode with what the GPUs can consume.

DATA is what training reads: an image folder, tar shards, Parquet, Arrow, a
data.yaml, zip, LMDB, TFRecord, RecordIO, a list, imdb.mat, VOC or COCO, on a
disk or at s3:// or https://. The default is what the job reads or, without a
job, generated images like ImageNet's.`,
		Example: `  iobound run -- python train.py --batch-size 256
  iobound run /data/imagenet/train --network resnet18
  iobound run imdb.mat --root /data/images --gpu-rate 2400
  mpirun -n 8 iobound run /shared/train --out /shared/iobound-out`,
		Args: cobra.ArbitraryArgs,
	}
	flags := newRunFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if wantsAllHelp(cmd) {
			return cmd.Help()
		}
		args, err := flags.takeJob(args, cmd.ArgsLenAtDash())
		if err = cmp.Or(err, checkVerb(cmd, args)); err != nil {
			return err
		}
		return run(cmd, flags, args, commandLine)
	}
	return cmd
}

// checkVerb catches a mistyped verb, which would otherwise be reported as missing data.
func checkVerb(cmd *cobra.Command, args []string) error {
	if cmd.HasParent() || len(args) == 0 || strings.ContainsAny(args[0], "./;*{") {
		return nil
	}
	if _, err := os.Stat(args[0]); errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%q is not a file, a folder or a verb: the verbs are run, inspect, gpus, pack, report and check; see also --help and --version", args[0])
	}
	return nil
}

func run(cmd *cobra.Command, f *runFlags, args, commandLine []string) error {
	ctx, stdout, stderr := cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr()
	if err := f.complete(args, commandLine); err != nil {
		return err
	}
	progress := &progress{}
	if f.leads() {
		progress = newProgress(f, stdout, stderr)
		if notice := f.ignoredNotice(args); notice != "" {
			tell(stderr, notice)
		}
	}
	files, err := prepareOutputs(f)
	if err != nil {
		return f.settings.Ranks.Abandon(ctx, err)
	}
	defer files.discard()
	if files.dump != nil {
		f.settings.Dump = files.dump
	}
	f.settings.CheckData = func(data *loader.Dataset) error {
		err := keepData(ctx, files.planned, data)
		if ctx.Err() == nil {
			files.clash = err
		}
		return err
	}
	f.settings.Progress = progress.report
	if f.settings.Job.Command != nil {
		f.attachJob(cmd, progress)
	}
	if f.settings.Job.Observe && !f.printsForPrograms() {
		stdout = stderr // standard output is the job's
	}
	defer limitMemory(f.settings.Data)()
	r, err := bench.Measure(ctx, f.settings)
	progress.finish()
	if r == nil {
		return err
	}
	return f.deliver(r, err, files, stdout, stderr)
}

// deliver prints and saves a result, and returns what decides the exit status.
func (f *runFlags) deliver(r *result.Result, interruption error, files *outputs, stdout, stderr io.Writer) error {
	isDelivering.Store(true)
	// A job's own data is only found once the job has been measured. Its result then goes to a new folder.
	if files.clash != nil {
		files.temporary = true
		f.guard.savePath = ""
		f.formats = slices.DeleteFunc(f.formats, func(one format) bool { return one.file != "" })
	}
	// The summary is printed even if the files cannot be written, since it took long to get.
	written, saveErr := files.save(r)
	baseline, baselineErr := f.guard.saveBaseline(r, stderr)
	terminal := terminalOf(stdout, f.verbose)
	if !f.printsForPrograms() {
		terminal.Page, written = takePage(written)
	}
	summary := func(w io.Writer) error { return terminal.Result(w, r) }
	if f.json {
		summary = r.Write
	}
	more, err := f.formats.write(stdout, r, summary)
	if files.temporary && files.clash == nil {
		tell(stderr, "the working folder holds the data or cannot be written, so the report goes elsewhere. Choose the place with --out")
	}
	tellWritten(stderr, slices.Concat(written, baseline, more))
	err = errors.Join(files.clash, saveErr, baselineErr, err)
	if r.Trace != nil && r.Trace.Observed {
		return &command.Exited{Status: r.Trace.ExitStatus, Err: err}
	}
	return cmp.Or(errors.Join(err, interruption), guardStatus(r.Guard))
}
