package main

import (
	"context"
	"fmt"

	"github.com/iobound/iobound/internal/dcn"
	"github.com/iobound/iobound/internal/gpu"
	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader"
)

// readExperiment returns nil unless the data set is the YAML of Deformable-ConvNets.
func readExperiment(paths []string, options loader.Options) (*dcn.Experiment, error) {
	if len(paths) != 1 || !dcn.IsFile(paths[0]) {
		return nil, nil
	}
	return dcn.ReadFile(paths[0], limit.Limits{Nesting: options.MaxNesting}.Complete())
}

func experimentGPUs(path string, e *dcn.Experiment) (gpu.Choice, error) {
	choice, err := gpu.ParseChoice(e.GPUs)
	if err != nil {
		return choice, fmt.Errorf("%s: gpus is %+q; %w", path, e.GPUs, err)
	}
	choice.Origin = fmt.Sprintf("%s: gpus '%s'", path, e.GPUs)
	return choice, nil
}

// checkChoice also says if ids from a file could not be checked, since the user has not seen them being asked for.
func checkChoice(machine gpu.Machine, choice gpu.Choice) error {
	if choice.Origin != "" && choice.IDs != nil && machine.CUDAErr != nil {
		return fmt.Errorf("%s could not be checked, as no GPU can be seen here: %w", choice.Origin, machine.CUDAErr)
	}
	return machine.Check(choice)
}

// gpuProblem is a warning, for work that needs no GPU itself.
func gpuProblem(ctx context.Context, choice gpu.Choice) (string, error) {
	machine, err := gpu.List(ctx, driver)
	if problem := checkChoice(machine, choice); err == nil && problem != nil {
		return problem.Error() + ".", err
	}
	return "", err
}

// applyExperiment takes the GPUs and the batch size from the YAML, unless they were typed.
func (f *runFlags) applyExperiment(paths []string) error {
	e, err := readExperiment(paths, f.data)
	if e == nil || err != nil {
		return err
	}
	if f.demand.GPUs.IDs == nil {
		if f.demand.GPUs, err = experimentGPUs(paths[0], e); err != nil {
			return err
		}
	}
	if f.config.BatchSize == 0 {
		f.config.BatchSize = e.BatchPerGPU * max(1, len(f.demand.GPUs.IDs))
	}
	return nil
}
