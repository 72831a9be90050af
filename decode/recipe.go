package decode

import (
	"errors"
	"fmt"
	"math"
)

// Recipe says how an image becomes a tensor. Start from NewRecipe and change its fields.
type Recipe struct {
	// Name is one of:
	//
	//	train   a random part of the image, resized to Width x Height
	//	val     the image resized to 256/224 of Width x Height, and its centre
	//	crop    Width x Height pixels as they are; a smaller image is enlarged first
	//	detect  the whole image with a short side of 600 and a long side of 1000 at most
	//	none    the whole image
	Name string
	// Width and Height are zero for detect and none, whose tensors vary in size.
	Width, Height int
	// Channels is 3 for RGB or 1 for grey.
	Channels int
	// Flip mirrors half of the images.
	Flip bool
	// RandomCrop makes val and crop take their pixels from anywhere, not from the centre.
	RandomCrop bool
	// Area (a share of the image) and Aspect are the ranges that train draws a crop from.
	Area, Aspect [2]float64
	// Side, if set, makes crop take a square with a side in this range and resize it.
	Side [2]int
	// ShortSide, if set, makes detect scale the short side to this, however long the other gets.
	ShortSide int
	// LongSide, if set with ShortSide, is the most that the other side gets.
	LongSide int
	// Mean and Std normalise float32 pixels, on the scale 0 to 255.
	Mean, Std [3]float32
}

const (
	valResize       = 256.0 / 224
	detectShortSide = 600
	detectLongSide  = 1000
	maxOutputSide   = 16384
)

// NewRecipe returns the named recipe with ImageNet's usual settings.
func NewRecipe(name string) (Recipe, error) {
	r := Recipe{
		Name:     name,
		Channels: 3,
		Mean:     [3]float32{123.675, 116.28, 103.53},
		Std:      [3]float32{58.395, 57.12, 57.375},
	}
	if r.fixedSize() {
		r.Width, r.Height = 224, 224
	}
	if name == "train" {
		r.Flip, r.Area, r.Aspect = true, [2]float64{0.08, 1}, [2]float64{3.0 / 4, 4.0 / 3}
	}
	return r, r.check()
}

func (r *Recipe) fixedSize() bool { return r.Name == "train" || r.Name == "val" || r.Name == "crop" }

func (r *Recipe) check() error {
	switch {
	case !r.fixedSize() && r.Name != "detect" && r.Name != "none":
		return fmt.Errorf("unknown recipe %q: use train, val, crop, detect or none", r.Name)
	case r.Channels != 1 && r.Channels != 3:
		return fmt.Errorf("an image shape has 1 or 3 channels, not %d: give it as channels,height,width", r.Channels)
	case r.fixedSize() && (min(r.Width, r.Height) < 1 || max(r.Width, r.Height) > maxOutputSide):
		return fmt.Errorf("an image shape of %dx%d is out of range: each side must be 1 to %d", r.Height, r.Width, maxOutputSide)
	case !r.fixedSize() && (r.Width != 0 || r.Height != 0):
		return fmt.Errorf("recipe %s takes no width or height: use train, val or crop for a fixed size", r.Name)
	case r.Name == "train" && (!positiveRange(r.Area) || r.Area[1] > 1):
		return fmt.Errorf("a crop area of %g to %g is not a rising range above 0 and up to 1", r.Area[0], r.Area[1])
	case r.Name == "train" && !positiveRange(r.Aspect):
		return fmt.Errorf("a crop aspect ratio of %g to %g is not a rising range above 0", r.Aspect[0], r.Aspect[1])
	case r.ShortSide < 0 || r.ShortSide > maxOutputSide:
		return fmt.Errorf("a short side of %d is out of range: it must be 1 to %d", r.ShortSide, maxOutputSide)
	case r.LongSide != 0 && (r.LongSide < r.ShortSide || r.LongSide > maxOutputSide):
		return fmt.Errorf("a long side of %d is out of range: it must be %d to %d", r.LongSide, r.ShortSide, maxOutputSide)
	case r.Side != [2]int{} && (r.Side[0] < 1 || r.Side[1] < r.Side[0]):
		return fmt.Errorf("a crop size of %d to %d is not a rising range above 0", r.Side[0], r.Side[1])
	}
	for c := range r.Channels {
		if sum := float64(r.Mean[c] + r.Std[c]); r.Std[c] <= 0 || math.IsNaN(sum) || math.IsInf(sum, 0) {
			return errors.New("the mean must be finite and the standard deviation above 0")
		}
	}
	return nil
}

func positiveRange(r [2]float64) bool { return r[0] > 0 && r[1] >= r[0] && !math.IsInf(r[1], 0) }
