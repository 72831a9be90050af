package dataset

import (
	"bytes"
	"fmt"
	"image"
	"strings"

	"github.com/disintegration/imaging"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/loader"
)

const (
	thumbnailSide    = 112
	thumbnailQuality = 75
	thumbnailLabels  = 4
)

// Thumbnails returns small JPEGs of the first count samples that decode, as the options' recipe crops and flips them.
// Sample i is decoded with seed+i. There are none if the options are invalid.
func Thumbnails(samples []loader.Sample, options decode.Options, seed uint64, count int) []result.Thumbnail {
	options.Pixels = "uint8"
	decoder, err := decode.New(options)
	if err != nil {
		return nil
	}
	defer decoder.Close()
	var thumbnails []result.Thumbnail
	for i := 0; i < len(samples) && len(thumbnails) < count; i++ {
		sample := &samples[i]
		var jpeg bytes.Buffer
		err := withPixels(decoder, sample, seed+uint64(i), func(img *image.RGBA) error {
			small := imaging.Fit(img, thumbnailSide, thumbnailSide, imaging.Box)
			return imaging.Encode(&jpeg, small, imaging.JPEG, imaging.JPEGQuality(thumbnailQuality))
		})
		if err != nil {
			continue
		}
		thumbnails = append(thumbnails, result.Thumbnail{Name: sample.StoredName(), Label: caption(sample.Label), JPEG: jpeg.Bytes()})
	}
	return thumbnails
}

// caption shows the first values of a label.
func caption(label []float64) string {
	shown := label[:min(len(label), thumbnailLabels)]
	text := strings.Trim(fmt.Sprintf("%.8g", shown), "[]")
	if len(shown) < len(label) {
		text += " ..."
	}
	return text
}
