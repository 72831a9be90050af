// Package survey says what a data set's images are like: the spread of their sizes and codecs, and which are bad.
package survey

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/color"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/iobound/iobound/bench/result"
	_ "github.com/iobound/iobound/decode" // registers the formats with package image
	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/loader"
)

const (
	sampleImages  = 512
	sampleBytes   = 256 << 20
	sampleReaders = 16
)

// header is what an image says of itself.
type header struct {
	codec                string
	width, height, bytes int
	cmyk                 bool
}

// readHeader gives no width if the header cannot be read.
func readHeader(s *loader.Sample) header {
	if s.Width > 0 {
		return header{codec: "raw pixels", width: s.Width, height: s.Height, bytes: len(s.Data)}
	}
	config, _, _ := image.DecodeConfig(bytes.NewReader(s.Data))
	return header{codec.Sniff(s.Data), config.Width, config.Height, len(s.Data), config.ColorModel == color.CMYKModel}
}

// Tally collects a profile. It counts each value, so its memory does not grow with the images.
type Tally struct {
	count                  int
	codecs                 map[string]int
	widths, heights, sizes map[int]int
}

// Add leaves out a sample that is no image.
func (t *Tally) Add(s *loader.Sample) { t.add(readHeader(s)) }

func (t *Tally) add(h header) {
	if h.width == 0 {
		return
	}
	if t.count++; t.count == 1 {
		t.codecs, t.widths, t.heights, t.sizes = map[string]int{}, map[int]int{}, map[int]int{}, map[int]int{}
	}
	t.codecs[h.codec]++
	t.widths[h.width]++
	t.heights[h.height]++
	t.sizes[h.bytes]++
}

// Profile is nil without any image.
func (t *Tally) Profile() *result.Profile {
	if t.count == 0 {
		return nil
	}
	return &result.Profile{Sampled: t.count, Codecs: t.codecs, Width: t.spread(t.widths), Height: t.spread(t.heights), Bytes: t.spread(t.sizes)}
}

func (t *Tally) spread(counts map[int]int) [3]int {
	values, median := slices.Sorted(maps.Keys(counts)), 0
	for below := counts[values[0]]; below <= t.count/2; below += counts[values[median]] {
		median++
	}
	return [3]int{values[0], values[median], values[len(values)-1]}
}

// Sample profiles some hundred images from all over a data set, and all of a smaller one. It is nil if they cannot be read.
func Sample(ctx context.Context, data *loader.Dataset) (*result.Profile, error) {
	info, units := data.Info(), data.Units()
	images := int(max(sampleReaders, min(sampleImages, sampleBytes*int64(info.Images)/max(info.Bytes, 1))))
	places, eachAtMost := min(units, images), images
	if info.Images <= images {
		places = units
	} else if info.Streams {
		places = min(units, sampleReaders)
		eachAtMost = images / places
	}
	var tally Tally
	var mu sync.Mutex
	var group errgroup.Group
	for first := range min(places, sampleReaders) {
		reader, err := data.NewReader()
		if err != nil {
			break // the contents say why
		}
		group.Go(func() error {
			var s loader.Sample
			// Even steps could keep in time with a pattern in the data, such as a mask after each image.
			rng := rand.New(rand.NewPCG(uint64(first), 0))
			for place := first; place < places && ctx.Err() == nil; place += sampleReaders {
				unit := place * units / places
				unit += rng.IntN((place+1)*units/places - unit)
				reader.Select(unit, unit+1)
				for range eachAtMost {
					if err := reader.Next(&s); errors.Is(err, io.EOF) {
						break
					} else if err == nil {
						h := readHeader(&s)
						mu.Lock()
						tally.add(h)
						mu.Unlock()
					}
				}
			}
			return ctx.Err()
		})
	}
	err := group.Wait()
	return tally.Profile(), err
}
