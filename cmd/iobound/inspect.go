package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/dataset"
	"github.com/iobound/iobound/internal/dcn"
	"github.com/iobound/iobound/internal/gpu"
	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader"
)

// errFoundBad sets the exit status, after the output has said why.
var errFoundBad = errors.New("there are bad records")

type inspectFlags struct {
	options      dataset.VerifyOptions
	verify, json bool
	// traffic is set once the work on data in object storage has ended.
	traffic *loader.Traffic
}

// inspection is the output of inspect.
type inspection struct {
	loader.Contents
	Profile    *result.Profile `json:"profile,omitempty"`
	Experiment *dcn.Experiment `json:"experiment,omitempty"`
	*dataset.Verification
}

func newInspectCommand() *cobra.Command {
	var f inspectFlags
	cmd := &cobra.Command{
		Use:     "inspect DATA...",
		Short:   "Say what a data set holds, and find its bad images",
		Example: "  iobound inspect train.rec\n  iobound inspect train.csv --root /data/images --verify",
		RunE:    f.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&f.verify, "verify", false, "decode every image, and list the bad ones; exit status 1 if there are any")
	flags.BoolVar(&f.json, "json", false, "print JSON")
	flags.Var(count(&f.options.Workers), "workers", "images read at once (default: one per CPU, and at least 16)")
	addDataFlags(flags, &f.options.Open, &f.options.MaxPixels)
	return cmd
}

func (f *inspectFlags) run(cmd *cobra.Command, paths []string) error {
	if len(paths) == 0 {
		return errors.New("inspect needs a data set: " + dataKinds)
	}
	if f.options.Workers > maxWorkers {
		return tooManyWorkers(f.options.Workers)
	}
	defer limitMemory(f.options.Open)()
	found, err := f.inspect(cmd.Context(), paths, &progress{terminal: terminalOrNil(cmd.ErrOrStderr())})
	tellTraffic(cmd.ErrOrStderr(), f.traffic)
	if f.verify && errors.Is(err, loader.ErrIncomplete) {
		tell(cmd.ErrOrStderr(), err.Error())
		return errFoundBad
	}
	if err != nil {
		return err
	}
	if f.json {
		err = human.JSON(cmd.OutOrStdout(), found)
	} else {
		err = found.print(cmd.OutOrStdout())
	}
	if err == nil && found.Verification != nil && len(found.Bad) > 0 {
		return errFoundBad
	}
	return err
}

func (f *inspectFlags) inspect(ctx context.Context, paths []string, progress *progress) (*inspection, error) {
	progress.wait("counting")
	defer progress.finish()
	data, err := loader.Open(ctx, paths, f.options.Open)
	if err != nil {
		return nil, err
	}
	defer data.Close()
	defer func() { f.traffic = data.Traffic() }()
	contents, err := data.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	found := &inspection{Contents: contents}
	if err := found.addExperiment(ctx, paths, f.options.Open); err != nil {
		return nil, err
	}
	if !f.verify {
		if !data.Info().InMemory {
			found.Profile, err = dataset.Profile(ctx, data)
		}
		return found, err
	}
	progress.begin("verifying", barSteps)
	f.options.Progress = progress.set
	verification, err := dataset.Verify(ctx, data, f.options)
	if err != nil {
		return nil, err
	}
	found.addVerification(verification)
	return found, nil
}

// addVerification also replaces estimates with what reading every image has shown.
func (n *inspection) addVerification(v *dataset.Verification) {
	n.Verification = v
	n.Profile = v.Profile
	if n.BytesEstimated {
		n.Contents.Bytes = v.Bytes
		n.BytesEstimated = false
	}
}

// addExperiment adds the settings of a Deformable-ConvNets YAML, and warns if its GPUs cannot be used here.
func (n *inspection) addExperiment(ctx context.Context, paths []string, options loader.Options) error {
	experiment, err := dcn.Find(paths, options.MaxNesting)
	n.Experiment = experiment
	if experiment == nil || experiment.GPUs == "" {
		return err
	}
	choice, err := gpu.ChoiceInFile(paths[0], experiment.GPUs)
	if err != nil {
		return err
	}
	machine, err := gpu.List(ctx, gpu.Installed)
	if warning := machine.Warning(choice); warning != "" {
		n.Warnings = append(n.Warnings, warning)
	}
	return err
}
