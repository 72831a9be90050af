// Package dataset works on a whole data set. It profiles the images, verifies that they decode, and packs them.
// It also joins the packages loader and decode, which do not know each other.
package dataset

import (
	"cmp"
	"image"

	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/loader"
)

// Source returns a sample in the form that a decoder takes. It shares the sample's memory.
func Source(s *loader.Sample) decode.Source {
	return decode.Source{Data: s.Data, Width: s.Width, Height: s.Height, Channels: s.Channels}
}

// withPixels decodes a sample, and passes its pixels to use while their memory is still reserved. use must not keep them.
func withPixels(d *decode.Decoder, s *loader.Sample, seed uint64, use func(*image.RGBA) error) (err error) {
	jobs := []decode.Job{{Source: Source(s), Seed: seed, Tensor: &decode.Tensor{}, Use: func(t *decode.Tensor) { err = use(toRGBA(t)) }}}
	d.Submit(jobs, func() {})
	return cmp.Or(jobs[0].Err, err)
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
