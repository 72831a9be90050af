// Package convention gives the recipe that a data set's own training code uses.
package convention

import (
	"cmp"

	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/loader"
)

// Recipe returns the named recipe or, without a name, the format's own.
func Recipe(name string, data loader.Info) (decode.Recipe, error) {
	recipe, err := decode.NewRecipe(cmp.Or(name, data.Recipe, "train"))
	if recipe.Channels = cmp.Or(data.Channels, recipe.Channels); name == "" && data.CropSide > 0 {
		recipe.Width, recipe.Height, recipe.RandomCrop = data.CropSide, data.CropSide, true
	}
	if recipe.Name == "detect" {
		recipe.ShortSide, recipe.LongSide, recipe.Flip = data.Scale[0], data.Scale[1], data.Flip
	}
	return recipe, err
}
