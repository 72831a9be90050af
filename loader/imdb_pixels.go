package loader

import (
	"context"
	"fmt"
	"math"

	"github.com/iobound/iobound/loader/internal/matfile"
)

// pixelIMDB is an imdb that holds its pixels. Like MatConvNet, it keeps them all in memory.
type pixelIMDB struct {
	*imdb
	height, width, channels int
	// pixels are the chosen images, as rows of interleaved 8-bit values.
	pixels []byte
}

func openPixelIMDB(data *matfile.Numeric, fields matfile.Struct, info *Info) (format, error) {
	if len(data.Dims) > 4 || data.Len() == 0 {
		return nil, fmt.Errorf("the pixel array has the dimensions %v, and needs height x width x channels x images", data.Dims)
	}
	// MATLAB drops trailing dimensions of size 1.
	dims := [4]int{1, 1, 1, 1}
	copy(dims[:], data.Dims)
	if set, ok := fields["set"].(*matfile.Numeric); len(data.Dims) == 3 && (ok && set.Len() == dims[2] || !ok && dims[2] != 3) {
		dims[2], dims[3] = 1, dims[2] // grey images, stacked without a dimension for the channel
	}
	if len(data.Dims) == 2 {
		if set, ok := fields["set"].(*matfile.Numeric); !ok || set.Len() != 1 {
			return nil, fmt.Errorf("the pixel array is a %dx%d matrix; reshape it to height x width x channels x images", dims[0], dims[1])
		}
	}
	shared, err := newIMDB(fields, dims[3], info)
	if err != nil {
		return nil, err
	}
	p := &pixelIMDB{imdb: shared, height: dims[0], width: dims[1], channels: dims[2]}
	p.convert(data)
	info.Layout += fmt.Sprintf(" of %dx%dx%d pixels", p.height, p.width, p.channels)
	info.Bytes, info.InMemory, info.Recipe = int64(len(p.pixels)), true, "none"
	if p.channels == 1 {
		info.Channels = 1
	}
	return p, nil
}

func (p *pixelIMDB) imageBytes() int { return p.height * p.width * p.channels }

// convert reorders MATLAB's column-major planes into rows.
func (p *pixelIMDB) convert(data *matfile.Numeric) {
	offset, scale := levelMapping(data)
	p.pixels = make([]byte, p.units()*p.imageBytes())
	for unit, image := range p.chosen {
		from, to := int(image)*p.imageBytes(), p.pixels[unit*p.imageBytes():]
		for c := range p.channels {
			for x := range p.width {
				for y := range p.height {
					if level := (data.At(from)-offset)*scale + 0.5; level > 0 {
						to[(y*p.width+x)*p.channels+c] = byte(min(level, 255))
					}
					from++
				}
			}
		}
	}
}

// levelMapping maps stored values onto 0 to 255. They are usually that already, or 0 to 1;
// any other range, such as one with the mean subtracted, is stretched to fit.
func levelMapping(data *matfile.Numeric) (offset, scale float64) {
	low, high := 0.0, 0.0
	for i := range data.Len() {
		if value := data.At(i); value < low && !math.IsInf(value, 0) {
			low = value
		} else if value > high && !math.IsInf(value, 0) {
			high = value
		}
	}
	switch {
	case low == 0 && high <= 1:
		return 0, 255
	case low == 0 && high <= 255:
		return 0, 1
	}
	return low, 255 / (high - low)
}

// storedName counts from 1, as MATLAB does.
func (p *pixelIMDB) storedName(unit int) string { return fmt.Sprintf("image %d", p.chosen[unit]+1) }

func (p *pixelIMDB) name(unit int64) string { return p.storedName(int(unit)) }

func (p *pixelIMDB) close() error { return nil }

func (p *pixelIMDB) contents(context.Context) (Contents, error) {
	c := catalogueContents(p)
	c.Sets = p.sets
	return c, nil
}

func (p *pixelIMDB) cursor(ReadOptions) (cursor, error) {
	return &itemCursor{read: func(unit int, s *Sample) error {
		s.origin, s.position, s.Label = p, int64(unit), p.appendLabel(s.Label, unit)
		s.buffer = append(s.buffer[:0], p.pixels[unit*p.imageBytes():][:p.imageBytes()]...)
		s.Data, s.Width, s.Height, s.Channels = s.buffer, p.width, p.height, p.channels
		return nil
	}}, nil
}
