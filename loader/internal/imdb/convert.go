package imdb

import (
	"fmt"
	"math"

	"github.com/iobound/iobound/loader/internal/matfile"
)

// pixelArray is MATLAB's array of all the images, in column-major order.
type pixelArray struct {
	data                            *matfile.Array
	height, width, channels, images int
}

// newPixelArray tells the dimensions apart, with the help of the set numbers if there are any.
func newPixelArray(data *matfile.Array, set *matfile.Numeric) (pixelArray, error) {
	// MATLAB drops trailing dimensions of size 1.
	dims := [4]int{1, 1, 1, 1}
	copy(dims[:], data.Dims)
	a := pixelArray{data: data, height: dims[0], width: dims[1], channels: dims[2], images: dims[3]}
	rank := len(data.Dims)
	switch {
	case rank > 4 || data.Count == 0:
		return a, fmt.Errorf("the pixel array has the dimensions %v, and needs height x width x channels x images", data.Dims)
	case rank == 3 && (set != nil && set.Len() == dims[2] || set == nil && dims[2] != 3):
		// These are grey images, stacked without a dimension for the channel.
		a.channels = 1
		a.images = dims[2]
	case rank == 2 && (set == nil || set.Len() != 1):
		return a, fmt.Errorf("the pixel array is a %dx%d matrix; reshape it to height x width x channels x images", a.height, a.width)
	}
	return a, nil
}

func (a pixelArray) shape() string { return fmt.Sprintf("%dx%dx%d", a.height, a.width, a.channels) }

func (a pixelArray) imageBytes() int { return a.height * a.width * a.channels }

// convert returns the chosen images, whose rows must rise, as lines of interleaved 8-bit values.
// It takes a run of values at a time, so that only the result need fit in memory.
func (a pixelArray) convert(chosen []int32) ([]byte, error) {
	levels, err := findLevels(a.data)
	if err != nil {
		return nil, err
	}
	pixels := make([]byte, len(chosen)*a.imageBytes())
	// Runs may leave zeros out.
	if zero := levels.of(0); zero != 0 {
		for i := range pixels {
			pixels[i] = zero
		}
	}
	// unitAfter has one more than each image's unit, or 0 for an image that is not chosen.
	unitAfter := make([]int32, chosen[len(chosen)-1]+1)
	for unit, image := range chosen {
		unitAfter[image] = int32(unit + 1)
	}
	err = a.data.Runs(func(first int, run *matfile.Numeric) error {
		for i := 0; i < run.Len(); {
			column := (first + i) / a.height
			y := (first + i) % a.height
			x := column % a.width
			channel := column / a.width % a.channels
			image := column / a.width / a.channels
			count := min(a.height-y, run.Len()-i)
			if image < len(unitAfter) && unitAfter[image] > 0 {
				target := pixels[int(unitAfter[image]-1)*a.imageBytes():]
				for k := range count {
					target[((y+k)*a.width+x)*a.channels+channel] = levels.of(run.At(i + k))
				}
			}
			i += count
		}
		return nil
	})
	return pixels, err
}

// levels maps stored values onto 0 to 255.
type levels struct{ offset, scale float64 }

func (l levels) of(value float64) byte {
	level := (value-l.offset)*l.scale + 0.5
	if level > 0 {
		return byte(min(level, 255))
	}
	return 0 // also for NaN
}

// findLevels expects values from 0 to 255, or from 0 to 1. Any other range, such as one with the
// mean subtracted, is stretched to fit.
func findLevels(data *matfile.Array) (levels, error) {
	var low, high float64
	err := data.Runs(func(_ int, run *matfile.Numeric) error {
		for i := range run.Len() {
			value := run.At(i)
			if value < low && !math.IsInf(value, 0) {
				low = value
			} else if value > high && !math.IsInf(value, 0) {
				high = value
			}
		}
		return nil
	})
	switch {
	case low == 0 && high <= 1:
		return levels{scale: 255}, err
	case low == 0 && high <= 255:
		return levels{scale: 1}, err
	}
	return levels{offset: low, scale: 255 / (high - low)}, err
}
