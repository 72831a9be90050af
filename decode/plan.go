package decode

import (
	"image"
	"math"
	"math/rand/v2"

	"github.com/iobound/iobound/decode/internal/kernel"
)

// Plan is a recipe applied to one image. Every engine follows the same steps: cut out
// Source, resize that to Resized, keep the part Keep, and flip it.
type Plan struct {
	Source  image.Rectangle
	Resized image.Point
	Keep    image.Rectangle
	Flip    bool
}

func (r *Recipe) plan(size image.Point, rng *rand.Rand) Plan {
	p := Plan{Source: image.Rectangle{Max: size}, Resized: size, Flip: r.Flip && rng.IntN(2) == 1}
	out := image.Pt(r.Width, r.Height)
	switch {
	case r.Name == "train":
		p.Source, p.Resized = r.randomResizedCrop(size, rng), out
	case r.Name == "val":
		p.Resized = cover(size, scaled(out, valResize))
	case r.Name == "crop" && r.Side[0] > 0:
		side := min(r.Side[0]+rng.IntN(r.Side[1]-r.Side[0]+1), size.X, size.Y)
		p.Source, p.Resized = place(image.Pt(side, side), size, r.RandomCrop, rng), out
	case r.Name == "crop" && (size.X < out.X || size.Y < out.Y):
		p.Resized = cover(size, out)
	case r.Name == "detect" && r.ShortSide > 0 && r.LongSide == 0:
		p.Resized = cover(size, image.Pt(r.ShortSide, r.ShortSide))
	case r.Name == "detect":
		short, long := float64(min(size.X, size.Y)), float64(max(size.X, size.Y))
		scale := [2]float64{detectShortSide, detectLongSide}
		if r.ShortSide > 0 {
			scale = [2]float64{float64(r.ShortSide), float64(r.LongSide)}
		}
		p.Resized = scaled(size, min(scale[0]/short, scale[1]/long))
	}
	if !r.fixedSize() {
		out = p.Resized
	}
	p.Keep = place(out, p.Resized, r.RandomCrop, rng)
	return p
}

// randomResizedCrop draws from the same distribution as torchvision's RandomResizedCrop.
func (r *Recipe) randomResizedCrop(size image.Point, rng *rand.Rand) image.Rectangle {
	for range 10 {
		area := float64(size.X*size.Y) * (r.Area[0] + rng.Float64()*(r.Area[1]-r.Area[0]))
		aspect := r.Aspect[0] * math.Pow(r.Aspect[1]/r.Aspect[0], rng.Float64())
		crop := image.Pt(round(math.Sqrt(area*aspect)), round(math.Sqrt(area/aspect)))
		if crop.X > 0 && crop.Y > 0 && crop.X <= size.X && crop.Y <= size.Y {
			return place(crop, size, true, rng)
		}
	}
	// Nothing fitted, so take the largest centred crop with an allowed aspect ratio.
	crop := image.Pt(
		max(1, round(min(float64(size.X), float64(size.Y)*r.Aspect[1]))),
		max(1, round(min(float64(size.Y), float64(size.X)/r.Aspect[0]))))
	corner := size.Sub(crop).Div(2) // here, unlike in CenterCrop, torchvision rounds down
	return image.Rectangle{Min: corner, Max: corner.Add(crop)}
}

// cover scales size until it just holds target, rounding down as torchvision's Resize does.
func cover(size, target image.Point) image.Point {
	if size.X*target.Y >= size.Y*target.X {
		return image.Pt(target.Y*size.X/size.Y, target.Y)
	}
	return image.Pt(target.X, target.X*size.Y/size.X)
}

func scaled(size image.Point, factor float64) image.Point {
	return image.Pt(max(1, round(float64(size.X)*factor)), max(1, round(float64(size.Y)*factor)))
}

// place puts a crop at random or in the centre of an image that holds it.
func place(crop, within image.Point, random bool, rng *rand.Rand) image.Rectangle {
	spare := within.Sub(crop)
	corner := image.Pt(round(float64(spare.X)/2), round(float64(spare.Y)/2))
	if random {
		corner = image.Pt(rng.IntN(spare.X+1), rng.IntN(spare.Y+1))
	}
	return image.Rectangle{Min: corner, Max: corner.Add(crop)}
}

// round takes halves to the even number, as Python does; otherwise a centre crop would sit
// a pixel away from torchvision's.
func round(x float64) int { return int(math.RoundToEven(x)) }

// axes folds the plan's cut, resize and crop into one mapping a direction.
func (p Plan) axes() (x, y kernel.Axis) {
	axis := func(from, to, resized, keepFrom, keepTo int) kernel.Axis {
		scale := float64(to-from) / float64(resized)
		return kernel.Axis{Size: keepTo - keepFrom, Offset: float64(from) + float64(keepFrom)*scale, Scale: scale, Min: from, Max: to}
	}
	return axis(p.Source.Min.X, p.Source.Max.X, p.Resized.X, p.Keep.Min.X, p.Keep.Max.X),
		axis(p.Source.Min.Y, p.Source.Max.Y, p.Resized.Y, p.Keep.Min.Y, p.Keep.Max.Y)
}
