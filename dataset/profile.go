package dataset

import (
	"bytes"
	"cmp"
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
	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/internal/memory"
	"github.com/iobound/iobound/loader"
)

// Profile reads at most about this much, with this many readers.
const (
	profileImages  = 512
	profileBytes   = 256 << 20
	profileReaders = 16
)

// header is what an image says of itself.
type header struct {
	codec                string
	width, height, bytes int
	cmyk                 bool
}

// readHeader gives no width if the header cannot be read. Package decode registers the codecs with package image.
func readHeader(s *loader.Sample) header {
	if s.Width > 0 {
		return header{codec: "raw pixels", width: s.Width, height: s.Height, bytes: len(s.Data)}
	}
	config, _, _ := image.DecodeConfig(bytes.NewReader(s.Data))
	return header{
		codec: codec.Sniff(s.Data), width: config.Width, height: config.Height, bytes: len(s.Data),
		cmyk: config.ColorModel == color.CMYKModel,
	}
}

// A Profiler collects the codecs, dimensions and sizes of images from their headers. It keeps a count of
// each value, and no image. The zero value is ready to use. It is not safe for concurrent use.
type Profiler struct {
	count                  int
	codecs                 map[string]int
	widths, heights, sizes histogram
}

// Add counts a sample's first image, unless that is none.
func (p *Profiler) Add(s *loader.Sample) { p.add(readHeader(s)) }

func (p *Profiler) add(h header) {
	if h.width == 0 {
		return
	}
	if p.count == 0 {
		*p = Profiler{codecs: map[string]int{}, widths: histogram{}, heights: histogram{}, sizes: histogram{}}
	}
	p.count++
	p.codecs[h.codec]++
	p.widths[h.width]++
	p.heights[h.height]++
	p.sizes[h.bytes]++
}

// Profile describes the images so far. It is nil if there are none.
func (p *Profiler) Profile() *result.Profile {
	if p.count == 0 {
		return nil
	}
	return &result.Profile{
		Sampled: p.count,
		Codecs:  maps.Clone(p.codecs),
		Width:   p.widths.spread(p.count),
		Height:  p.heights.spread(p.count),
		Bytes:   p.sizes.spread(p.count),
	}
}

// histogram counts how often each value occurs.
type histogram map[int]int

// spread returns the minimum, the median and the maximum. total is the sum of the counts.
func (h histogram) spread(total int) [3]int {
	values := slices.Sorted(maps.Keys(h))
	median := 0
	for seen := h[values[0]]; seen <= total/2; seen += h[values[median]] {
		median++
	}
	return [3]int{values[0], values[median], values[len(values)-1]}
}

// Profile describes a few hundred images from all over a data set, or all images of a smaller one.
// The profile is nil if none can be read, as when the images of an index are absent.
func Profile(ctx context.Context, data *loader.Dataset) (*result.Profile, error) {
	plan := planStrata(data)
	var profiler Profiler
	var mu sync.Mutex
	add := func(s *loader.Sample) {
		h := readHeader(s)
		mu.Lock()
		defer mu.Unlock()
		profiler.add(h)
	}
	var readers errgroup.Group
	imageBytes := data.Info().Bytes / int64(max(data.Info().Images, 1))
	readers.SetLimit(int(min(profileReaders, 1+memory.ReadAhead()/(2*imageBytes+1))))
	for first := range min(plan.count, profileReaders) {
		reader, err := data.NewReaderContext(ctx, loader.ReadOptions{})
		if err != nil {
			break // the data set's contents say why
		}
		readers.Go(func() error {
			defer reader.Close()
			plan.read(ctx, reader, first, add)
			return nil
		})
	}
	_ = readers.Wait() // none fails
	return profiler.Profile(), cmp.Or(ctx.Err(), data.Err())
}

// strata divides a data set's units into equal runs, from each of which one unit is read.
type strata struct {
	count, units  int
	imagesPerUnit int // at most
}

func planStrata(data *loader.Dataset) strata {
	info, units := data.Info(), data.Units()
	affordable := profileBytes * int64(info.Images) / max(info.Bytes, 1)
	images := int(max(profileReaders, min(profileImages, affordable)))
	plan := strata{count: min(units, images), units: units, imagesPerUnit: images}
	switch {
	case info.Images <= images:
		plan.count = units
	case info.Streams:
		plan.count = min(units, profileReaders)
		plan.imagesPerUnit = images / plan.count
	}
	return plan
}

// read visits one reader's share of the strata, from the given one on.
func (s strata) read(ctx context.Context, reader *loader.Reader, first int, visit func(*loader.Sample)) {
	// Even steps could keep in time with a pattern in the data, such as a mask after each image.
	rng := rand.New(rand.NewPCG(uint64(first), 0))
	var sample loader.Sample
	for stratum := first; stratum < s.count && ctx.Err() == nil; stratum += profileReaders {
		start := stratum * s.units / s.count
		end := (stratum + 1) * s.units / s.count
		unit := start + rng.IntN(end-start)
		reader.Select(unit, unit+1)
		for range s.imagesPerUnit {
			err := reader.Next(&sample)
			if errors.Is(err, io.EOF) {
				break
			}
			if err == nil {
				visit(&sample)
			}
		}
	}
}
