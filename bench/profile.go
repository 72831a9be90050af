package bench

import (
	"bytes"
	"fmt"
	"image"
	"slices"
	"strings"

	"github.com/disintegration/imaging"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/internal/pack"
	"github.com/iobound/iobound/loader"
)

const (
	thumbnails       = 12
	thumbnailSide    = 112
	thumbnailQuality = 75
	shownLabels      = 4
)

// profile describes the sample, or is nil if none of it is an image.
func (r *runner) profile() *result.Profile {
	p := &result.Profile{Codecs: map[string]int{}}
	var widths, heights, sizes []int
	for _, s := range r.samples {
		format, size := "raw pixels", image.Config{Width: s.Width, Height: s.Height}
		if s.Width == 0 {
			var err error
			format = codec.Sniff(s.Data)
			if size, _, err = image.DecodeConfig(bytes.NewReader(s.Data)); err != nil {
				continue
			}
		}
		p.Codecs[format]++
		widths, heights, sizes = append(widths, size.Width), append(heights, size.Height), append(sizes, len(s.Data))
	}
	if p.Sampled = len(sizes); p.Sampled == 0 {
		return nil
	}
	if p.Width, p.Height, p.Bytes = spread(widths), spread(heights), spread(sizes); !r.config.NoThumbnails {
		p.Thumbnails = r.thumbnails()
	}
	return p
}

func spread(values []int) [3]int {
	slices.Sort(values)
	return [3]int{values[0], values[len(values)/2], values[len(values)-1]}
}

// thumbnails leaves out any image that fails, since the pipeline reports those.
func (r *runner) thumbnails() (made []result.Thumbnail) {
	options := r.config.Decode
	options.Pixels = "uint8"
	decoder, err := decode.New(options)
	if err != nil {
		return nil
	}
	defer decoder.Close()
	var tensor decode.Tensor
	for i := 0; i < len(r.samples) && len(made) < min(thumbnails, r.config.BatchSize); i++ {
		s := &r.samples[i]
		var data bytes.Buffer
		if decoder.Decode(decode.Source{Data: s.Data, Width: s.Width, Height: s.Height, Channels: s.Channels}, r.config.Seed+uint64(i), &tensor) != nil ||
			imaging.Encode(&data, imaging.Fit(pack.Image(&tensor), thumbnailSide, thumbnailSide, imaging.Box), imaging.JPEG, imaging.JPEGQuality(thumbnailQuality)) != nil {
			continue
		}
		made = append(made, result.Thumbnail{Name: s.StoredName(), Label: labelText(s), JPEG: data.Bytes()})
	}
	return made
}

func labelText(s *loader.Sample) string {
	text := strings.Trim(fmt.Sprintf("%.8g", s.Label[:min(len(s.Label), shownLabels)]), "[]")
	if len(s.Label) > shownLabels {
		text += " ..."
	}
	return text
}
