package bench

import (
	"context"
	"fmt"

	"github.com/iobound/iobound/bench/internal/warnings"
	"github.com/iobound/iobound/dataset"
	"github.com/iobound/iobound/decode"
)

// chooseRecipe applies the settings' changes to a named recipe, or to the data set's own.
func (r *run) chooseRecipe(context.Context) error {
	s, info := r.settings, r.source.data.Info()
	name := s.Recipe.Name
	if shape := s.Recipe.Shape; shape != nil && len(shape) != 3 {
		return fmt.Errorf("the image shape %v is not channels, height and width", shape)
	} else if shape != nil && name == "" && info.Recipe == "none" {
		name = "crop"
	}
	recipe, err := dataset.Recipe(name, info)
	if err != nil {
		return err
	}
	warnings.AddAll(r.out, s.Recipe.apply(&recipe))
	r.harness.Decode = decode.Options{Engine: s.Engine, Recipe: recipe, Pixels: s.Pixels, MaxPixels: s.MaxPixels}
	return nil
}

// apply returns warnings about the changes that the recipe has no place for.
func (c Recipe) apply(recipe *decode.Recipe) (warnings []string) {
	skip := func(what string) {
		warnings = append(warnings, fmt.Sprintf("Not applied, since recipe %s has no place for it: %s.", recipe.Name, what))
	}
	if c.Shape != nil {
		recipe.Channels = c.Shape[0]
		if recipe.Width > 0 {
			recipe.Height, recipe.Width = c.Shape[1], c.Shape[2]
		} else {
			warnings = append(warnings, fmt.Sprintf("Recipe %s sets its own sizes, so --image-shape gives only the channels.", recipe.Name))
		}
	}
	override(&recipe.Flip, c.Flip)
	override(&recipe.Mean, c.Mean)
	override(&recipe.Std, c.Std)
	if recipe.Name == "train" {
		override(&recipe.Area, c.Area)
		override(&recipe.Aspect, c.Aspect)
	} else if c.Area != nil || c.Aspect != nil {
		skip("the crop's area and aspect ratio")
	}
	if recipe.Name == "crop" {
		override(&recipe.Side, c.Side)
	} else if c.Side != nil {
		skip("the crop's size")
	}
	if recipe.Width > 0 {
		recipe.RandomCrop = recipe.RandomCrop || c.RandomCrop
	} else if c.RandomCrop {
		skip("a random crop")
	}
	return warnings
}

func override[T any](value, change *T) {
	if change != nil {
		*value = *change
	}
}
