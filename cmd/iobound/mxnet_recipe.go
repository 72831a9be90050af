package main

import (
	"slices"
	"strings"
)

// MXNet's defaults subtract a mean and divide by nothing.
var (
	mxnetMean = [3]float32{123.68, 116.779, 103.939}
	mxnetStd  = [3]float32{1, 1, 1}
)

// applyMXNetRecipe turns MXNet's flags into changes to the recipe. Its warnings name what was asked for and is not done.
func (f *runFlags) applyMXNetRecipe() (warnings []string) {
	m, recipe := &f.mxnet, &f.settings.Recipe
	asMXNet := m.namesData() && recipe.Name == ""
	if recipe.Name == "" {
		recipe.Name = f.mxnetRecipeName()
	}
	if f.set.Changed("random-mirror") || asMXNet && !m.imageNetAugmentation {
		recipe.Flip = &m.randomMirror
	}
	if asMXNet || m.mean != nil || m.std != nil {
		recipe.Mean = perChannel(m.mean, mxnetMean)
		recipe.Std = perChannel(m.std, mxnetStd)
	}
	if typed := f.typed("rgb-mean", "rgb-std"); typed != nil && f.settings.Pixels == "uint8" {
		warnings = append(warnings, "Not applied, since uint8 pixels are not normalised: "+strings.Join(typed, ", ")+".")
	}
	skipped := slices.Concat(f.applyResizedCropFlags(), f.applyCropFlags(), f.skippedAugmentations())
	if len(skipped) > 0 {
		warnings = append(warnings, "These were not applied, so your own loader does more work than was measured: "+strings.Join(skipped, ", ")+".")
	}
	return warnings
}

// mxnetRecipeName is empty where MXNet's flags leave the choice to the data set.
func (f *runFlags) mxnetRecipeName() string {
	switch m := &f.mxnet; {
	case m.resizedCrop || m.imageNetAugmentation:
		return "train"
	case m.namesData() || m.randomCrop || m.hasSide() || f.set.Changed("random-resized-crop"):
		return "crop"
	}
	return ""
}

func (m *mxnetFlags) hasSide() bool { return m.side != [2]int{-1, -1} }

// applyResizedCropFlags sets the area and the aspect ratio if the recipe may be train, and otherwise returns their flags.
func (f *runFlags) applyResizedCropFlags() (skipped []string) {
	m, recipe := &f.mxnet, &f.settings.Recipe
	areaFlags := f.typed("min-random-area", "max-random-area")
	aspectFlags := f.typed("min-random-aspect-ratio", "max-random-aspect-ratio")
	// Without a minimum, MXNet's maximum aspect ratio is a distance from 1.
	aspect := m.aspect
	if !f.set.Changed("min-random-aspect-ratio") {
		aspect = [2]float64{1 - aspect[1], 1 + aspect[1]}
	}
	if recipe.Name == "train" || recipe.Name == "" {
		if areaFlags != nil {
			recipe.Area = &m.area
		}
		if aspectFlags != nil {
			recipe.Aspect = &aspect
		}
		return nil
	}
	if m.resizedCrop {
		skipped = append(skipped, "--random-resized-crop")
	}
	if m.area != [2]float64{1, 1} {
		skipped = append(skipped, areaFlags...)
	}
	if aspect != [2]float64{1, 1} {
		skipped = append(skipped, aspectFlags...)
	}
	return skipped
}

// applyCropFlags sets the crop's place and size if the recipe has them, and returns the flags that it has no use for.
func (f *runFlags) applyCropFlags() (skipped []string) {
	m, recipe := &f.mxnet, &f.settings.Recipe
	wholeImages := recipe.Name == "detect" || recipe.Name == "none"
	recipe.RandomCrop = m.randomCrop && !wholeImages
	if m.randomCrop && wholeImages {
		skipped = append(skipped, "--random-crop")
	}
	if m.hasSide() && recipe.Name == "crop" {
		recipe.Side = &m.side
	} else if m.hasSide() {
		skipped = append(skipped, f.typed("min-crop-size", "max-crop-size")...)
	}
	return skipped
}

func perChannel(typed []float32, usual [3]float32) *[3]float32 {
	switch len(typed) {
	case 1:
		return &[3]float32{typed[0], typed[0], typed[0]}
	case 3:
		return (*[3]float32)(typed)
	}
	return &usual
}
