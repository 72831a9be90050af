package main

import (
	"fmt"
	"strings"

	"github.com/iobound/iobound/dataset"
	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/loader"
)

// MXNet's defaults subtract a mean and divide by nothing.
var (
	mxnetMean = [3]float32{123.68, 116.779, 103.939}
	mxnetStd  = [3]float32{1, 1, 1}
)

// chooseRecipe combines --recipe, MXNet's flags and the data set's convention. Its warnings
// name what was asked for and is not done.
func (f *runFlags) chooseRecipe(data loader.Info) (recipe decode.Recipe, warnings []string, err error) {
	m := &f.mxnet
	if recipe, err = dataset.Recipe(f.recipeName(data), data); err != nil {
		return recipe, nil, err
	}
	if f.shape != nil {
		if recipe.Channels = f.shape[0]; recipe.Width > 0 {
			recipe.Height, recipe.Width = f.shape[1], f.shape[2]
		} else {
			warnings = append(warnings, fmt.Sprintf("Recipe %s sets its own sizes, so --image-shape gives only the channels.", recipe.Name))
		}
	}
	asMXNet := m.namesData() && f.recipe == ""
	if f.set.Changed("random-mirror") || asMXNet && !m.imageNetAugmentation {
		recipe.Flip = m.randomMirror
	}
	if asMXNet || m.mean != nil || m.std != nil {
		recipe.Mean, recipe.Std = perChannel(m.mean, mxnetMean), perChannel(m.std, mxnetStd)
	}
	if typed := f.typed("rgb-mean", "rgb-std"); typed != nil && f.config.Decode.Pixels == "uint8" {
		warnings = append(warnings, "Not applied, since uint8 pixels are not normalised: "+strings.Join(typed, ", ")+".")
	}
	if skipped := append(f.applyCropFlags(&recipe), f.skippedAugmentations()...); len(skipped) > 0 {
		warnings = append(warnings, "Not applied, so your own loader has more to do than was measured: "+strings.Join(skipped, ", ")+".")
	}
	return recipe, warnings, nil
}

// recipeName is empty where the command line leaves the choice to the data set.
func (f *runFlags) recipeName(data loader.Info) string {
	switch m := &f.mxnet; {
	case f.recipe != "":
		return f.recipe
	case m.resizedCrop || m.imageNetAugmentation:
		return "train"
	case m.namesData() || m.randomCrop || m.side != [2]int{-1, -1} || f.set.Changed("random-resized-crop"):
		return "crop"
	case data.Recipe == "none" && f.shape != nil:
		return "crop"
	}
	return ""
}

// applyCropFlags sets those of MXNet's crop flags that the recipe has a place for, and returns the others.
func (f *runFlags) applyCropFlags(recipe *decode.Recipe) (skipped []string) {
	m := &f.mxnet
	areaFlags := f.typed("min-random-area", "max-random-area")
	aspectFlags := f.typed("min-random-aspect-ratio", "max-random-aspect-ratio")
	// Without a minimum, MXNet's maximum aspect ratio is a distance from 1.
	aspect := m.aspect
	if !f.set.Changed("min-random-aspect-ratio") {
		aspect = [2]float64{1 - aspect[1], 1 + aspect[1]}
	}
	if recipe.Name == "train" {
		if areaFlags != nil {
			recipe.Area = m.area
		}
		if aspectFlags != nil {
			recipe.Aspect = aspect
		}
	} else {
		if m.resizedCrop {
			skipped = append(skipped, "--random-resized-crop")
		}
		if m.area != [2]float64{1, 1} {
			skipped = append(skipped, areaFlags...)
		}
		if aspect != [2]float64{1, 1} {
			skipped = append(skipped, aspectFlags...)
		}
	}
	if recipe.RandomCrop = recipe.RandomCrop || m.randomCrop; m.randomCrop && recipe.Width == 0 {
		recipe.RandomCrop, skipped = false, append(skipped, "--random-crop")
	}
	if hasSide := m.side != [2]int{-1, -1}; hasSide && recipe.Name == "crop" {
		recipe.Side = m.side
	} else if hasSide {
		skipped = append(skipped, f.typed("min-crop-size", "max-crop-size")...)
	}
	return skipped
}

func perChannel(typed []float32, usual [3]float32) [3]float32 {
	switch len(typed) {
	case 1:
		return [3]float32{typed[0], typed[0], typed[0]}
	case 3:
		return [3]float32(typed)
	}
	return usual
}
