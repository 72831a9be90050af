package main

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// mxnetFlags are those of MXNet's example/image-classification scripts, so that a line
// written for them works as typed.
type mxnetFlags struct {
	train, trainIndex, val, valIndex string
	benchmark                        bool

	randomCrop, randomMirror, resizedCrop, imageNetAugmentation bool
	area, aspect                                                [2]float64
	side                                                        [2]int
	mean, std                                                   []float32
}

// trainingFlags take a value that has no bearing on loading.
var trainingFlags = []string{
	"kv-store", "num-epochs", "lr", "lr-factor", "lr-step-epochs", "initializer", "optimizer", "mom", "wd",
	"model-prefix", "save-period", "monitor", "load-epoch", "top-k", "loss", "gc-type", "gc-threshold",
	"macrobatch-size", "warmup-epochs", "warmup-strategy", "profile-worker-suffix", "profile-server-suffix",
	"num-classes", "num-examples", "pretrained-model", "layer-before-fullc",
}

// missingAugmentations are never applied. Each has the value at which MXNet does not apply it either.
var missingAugmentations = map[string]float64{
	"max-random-h": 0, "max-random-s": 0, "max-random-l": 0, "max-random-rotate-angle": 0, "max-random-shear-ratio": 0,
	"min-random-scale": 1, "max-random-scale": 1, "brightness": 0, "contrast": 0, "saturation": 0, "pca-noise": 0,
	"pad-size": 0, "fill-value": 127,
}

func (m *mxnetFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&m.train, "data-train", "", "a `FILE` of DATA, with MXNet's defaults: a centre crop, no flip, a deviation of 1")
	flags.StringVar(&m.trainIndex, "data-train-idx", "", "its index `FILE` (default: the .idx beside it)")
	addSwitch(flags, &m.randomCrop, "random-crop", "crop anywhere, not in the centre")
	addSwitch(flags, &m.randomMirror, "random-mirror", "flip half of the images")
	addSwitch(flags, &m.resizedCrop, "random-resized-crop", "use the recipe train")
	perChannel := func(values []float32) bool { return len(values) == 1 || len(values) == 3 }
	flags.Var(numbers(&m.mean, "R,G,B", "three numbers, such as 123.68,116.779,103.939", perChannel), "rgb-mean", "the mean to subtract, on the scale 0 to 255")
	flags.Var(numbers(&m.std, "R,G,B", "three numbers, such as 58.4,57.1,57.4", perChannel), "rgb-std", "the deviation to divide by (default with --rgb-mean: 1)")

	// The rest would bury the help, so it only names them.
	rest := pflag.NewFlagSet("", pflag.ContinueOnError)
	rest.StringVar(&m.val, "data-val", "", "")
	rest.StringVar(&m.valIndex, "data-val-idx", "", "")
	addSwitch(rest, &m.imageNetAugmentation, "use-imagenet-data-augmentation", "")
	addSwitch(rest, &m.benchmark, "benchmark", "")
	for i, end := range []string{"min", "max"} {
		rest.Float64Var(&m.area[i], end+"-random-area", 1, "")
		rest.Float64Var(&m.aspect[i], end+"-random-aspect-ratio", 0, "")
		rest.IntVar(&m.side[i], end+"-crop-size", -1, "")
	}
	for _, name := range trainingFlags {
		rest.String(name, "", "")
	}
	for name, neutral := range missingAugmentations {
		rest.Float64(name, neutral, "")
	}
	rest.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	flags.AddFlagSet(rest)
}

// namesData reports whether the data was given MXNet's way.
func (m *mxnetFlags) namesData() bool { return m.train != "" || m.val != "" }

// paths returns the data to measure, and sets its index.
func (f *runFlags) paths(args []string) ([]string, error) {
	m := &f.mxnet
	f.settings.Data.Index = m.trainIndex
	switch {
	case m.train != "" && len(args) > 0:
		return nil, errors.New("both --data-train and " + args[0] + " name the data; give one, or join several files with ';'")
	case m.train != "":
		return []string{m.train}, nil
	case m.val != "" && len(args) == 0:
		f.settings.Data.Index = m.valIndex
		return []string{m.val}, nil
	case len(args) == 0 && f.typed("data-train", "data-val", "data-train-idx", "root", "set") != nil:
		return nil, errors.New("no data set was given: name " + dataKinds)
	}
	return args, nil
}

// ignoredNotice names the typed flags that this run has no use for, or is empty.
func (f *runFlags) ignoredNotice(args []string) string {
	s := f.settings
	if s.Job.Command != nil {
		return f.ignoredWithJob()
	}
	names, logged := slices.Clone(trainingFlags), f.readsTraining() && !s.TestIO
	if s.Probes() && f.pretrainedNetwork() != "" {
		names = slices.DeleteFunc(names, func(name string) bool { return name == "pretrained-model" })
	}
	if !logged {
		names = append(names, "benchmark")
	}
	if f.mxnet.train != "" || len(args) > 0 {
		names = append(names, "data-val", "data-val-idx")
	}
	if !s.Probes() {
		names = append(names, "network", "num-layers", "dtype", "compile")
	}
	if !s.UsesPython() {
		names = append(names, "python")
	}
	if s.TestIO || s.GPU.Rate > 0 && !logged {
		names = append(names, "gpus", "allow-busy")
	}
	if s.TestIO {
		names = append(names, "gpu-rate", "gpu-log", "gpu-cmd", "synthetic")
	}
	if ignored := f.typed(names...); ignored != nil {
		return "ignoring flags that only concern training: " + strings.Join(ignored, ", ")
	}
	return ""
}

// skippedAugmentations lists those that the line asks for and no recipe has.
func (f *runFlags) skippedAugmentations() (skipped []string) {
	for _, name := range slices.Sorted(maps.Keys(missingAugmentations)) {
		if value, _ := f.set.GetFloat64(name); value != missingAugmentations[name] {
			skipped = append(skipped, "--"+name)
		}
	}
	if f.mxnet.imageNetAugmentation {
		skipped = append(skipped, "the colour jitter and PCA noise of --use-imagenet-data-augmentation")
	}
	return skipped
}
