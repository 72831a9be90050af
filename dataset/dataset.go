// Package dataset works on a whole data set. It profiles the images, verifies that they decode, and packs them.
// It also joins the packages loader and decode, which do not know each other.
package dataset

import (
	"image"

	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/loader"
)

// Source returns a sample in the form that a decoder takes. It shares the sample's memory.
func Source(s *loader.Sample) decode.Source {
	return decode.Source{Data: s.Data, Width: s.Width, Height: s.Height, Channels: s.Channels}
}

// toRGBA copies a tensor of uint8 with one or three channels.
func toRGBA(t *decode.Tensor) *image.RGBA {
	img := image.NewRGBA(image.Rect(0, 0, t.Width, t.Height))
	for i := range t.Width * t.Height {
		from := t.Data[i*t.Channels:][:t.Channels]
		to := img.Pix[4*i:][:4]
		to[0], to[1], to[2], to[3] = from[0], from[1%t.Channels], from[2%t.Channels], 0xff
	}
	return img
}
