// Package mask resizes images whose pixels are classes or distances. Every new pixel is one of the old ones.
package mask

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	"image/png"

	"golang.org/x/image/tiff"

	"github.com/iobound/iobound/internal/codec"
)

// Resize gives each new pixel the old one under its centre, so that the mask stays aligned with an image that is scaled alike.
// A PNG keeps its depth, its channels and its palette, a TIFF stays one, and any other codec becomes PNG.
func Resize(data []byte, size image.Point) ([]byte, error) {
	header, _, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	original, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if original.Bounds() != image.Rect(0, 0, header.Width, header.Height) {
		return nil, errors.New("unsupported: its first frame covers only a part of it")
	}
	resized := nearest(original, size)
	var out bytes.Buffer
	switch codec.Sniff(data) {
	case "PNG":
		err = encodeLike(&out, resized, data)
	case "TIFF":
		err = tiff.Encode(&out, resized, &tiff.Options{Compression: tiff.Deflate})
	default:
		err = png.Encode(&out, resized)
	}
	return out.Bytes(), err
}

// nearest copies the pixels as they are stored. Going through their colours would merge
// the classes that share one in a palette, and those that are transparent.
func nearest(from image.Image, size image.Point) image.Image {
	to := blankLike(from, size)
	old := from.Bounds().Size()
	columns := make([]int, size.X)
	for x := range columns {
		columns[x] = under(x, size.X, old.X)
	}
	source, sourceStride, pixelBytes := storage(from)
	target, targetStride, _ := storage(to)
	for y := range size.Y {
		row := under(y, size.Y, old.Y)
		for x, column := range columns {
			if source == nil {
				to.Set(x, y, from.At(column, row))
			} else {
				copy(target[y*targetStride+x*pixelBytes:][:pixelBytes], source[row*sourceStride+column*pixelBytes:])
			}
		}
	}
	return to
}

// under is the old pixel below the centre of a new one.
func under(at, length, oldLength int) int { return (2*at + 1) * oldLength / (2 * length) }

type canvas interface {
	image.Image
	Set(x, y int, c color.Color)
}

func blankLike(img image.Image, size image.Point) canvas {
	bounds := image.Rectangle{Max: size}
	switch img := img.(type) {
	case *image.Paletted:
		return image.NewPaletted(bounds, img.Palette)
	case *image.Gray:
		return image.NewGray(bounds)
	case *image.Gray16:
		return image.NewGray16(bounds)
	case *image.RGBA:
		return image.NewRGBA(bounds)
	case *image.RGBA64:
		return image.NewRGBA64(bounds)
	case *image.NRGBA64:
		return image.NewNRGBA64(bounds)
	}
	return image.NewNRGBA(bounds)
}

// storage gives no pixels for the lossy codecs' layouts.
func storage(img image.Image) (pixels []byte, stride, pixelBytes int) {
	switch img := img.(type) {
	case *image.Paletted:
		return img.Pix, img.Stride, 1
	case *image.Gray:
		return img.Pix, img.Stride, 1
	case *image.Gray16:
		return img.Pix, img.Stride, 2
	case *image.RGBA:
		return img.Pix, img.Stride, 4
	case *image.NRGBA:
		return img.Pix, img.Stride, 4
	case *image.RGBA64:
		return img.Pix, img.Stride, 8
	case *image.NRGBA64:
		return img.Pix, img.Stride, 8
	}
	return nil, 0, 0
}
