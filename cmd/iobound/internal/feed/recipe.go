package feed

import (
	"fmt"
	"slices"

	"github.com/iobound/iobound/decode"
)

// recipeSettings change a recipe where they are set.
type recipeSettings struct {
	Recipe string
	// Size is the height and the width.
	Size         *[2]int
	Scale, Ratio *[2]float64
	Flip         *bool
	RandomCrop   bool `json:"random_crop"`
	// Mean and Std are on the scale 0 to 1, as torchvision's are.
	Mean, Std [3]float32
	Pixels    string
}

func (s recipeSettings) options() (decode.Options, error) {
	if !slices.Contains([]string{"train", "val", "crop"}, s.Recipe) {
		return decode.Options{}, fmt.Errorf("unknown recipe %q: use train, val or crop", s.Recipe)
	}
	if s.Recipe != "train" && (s.Scale != nil || s.Ratio != nil) {
		return decode.Options{}, fmt.Errorf("recipe %s takes no scale and no ratio; leave them out, or use train", s.Recipe)
	}
	r, err := decode.NewRecipe(s.Recipe)
	if err != nil {
		return decode.Options{}, err
	}
	if s.Size != nil {
		r.Height, r.Width = s.Size[0], s.Size[1]
	}
	replace(&r.Area, s.Scale)
	replace(&r.Aspect, s.Ratio)
	replace(&r.Flip, s.Flip)
	r.RandomCrop = s.RandomCrop && s.Recipe != "train"
	for c := range r.Mean {
		r.Mean[c] = 255 * s.Mean[c]
		r.Std[c] = 255 * s.Std[c]
	}
	return decode.Options{Engine: decode.FastestEngine(), Recipe: r, Pixels: s.Pixels}.Complete()
}

func replace[T any](value, with *T) {
	if with != nil {
		*value = *with
	}
}

func tensorBytes(o decode.Options) int {
	values := o.Recipe.Channels * o.Recipe.Height * o.Recipe.Width
	if o.Pixels == "float32" {
		return 4 * values
	}
	return values
}
