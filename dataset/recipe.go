package dataset

import (
	"cmp"

	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/loader"
)

// Recipe returns the named recipe, with the channels and scales that the data set prescribes.
// Without a name it returns the recipe that the format's own training code uses, or else "train".
func Recipe(name string, info loader.Info) (decode.Recipe, error) {
	recipe, err := decode.NewRecipe(cmp.Or(name, info.Recipe, "train"))
	if err != nil {
		return recipe, err
	}
	recipe.Channels = cmp.Or(info.Channels, recipe.Channels)
	if name == "" && info.CropSide > 0 {
		recipe.Width, recipe.Height = info.CropSide, info.CropSide
		recipe.RandomCrop = true
	}
	if recipe.Name == "detect" {
		recipe.ShortSide, recipe.LongSide = info.Scale[0], info.Scale[1]
		recipe.Flip = info.Flip
	}
	return recipe, nil
}
