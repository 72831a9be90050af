package dataset

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"

	"github.com/iobound/iobound/dataset/internal/mask"
	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/loader"
)

// encodeOthers returns a sample's further images, scaled by the same factor as its first.
func (e *encoder) encodeOthers(s *loader.Sample) ([]loader.Image, error) {
	var others []loader.Image
	for _, other := range s.Others {
		data, err := e.encodeOther(s, other)
		if err != nil {
			return nil, fmt.Errorf("%w (in %s, which belongs to it)", err, other.Name)
		}
		other.Data = data
		others = append(others, other)
	}
	return others, nil
}

func (e *encoder) encodeOther(s *loader.Sample, other loader.Image) ([]byte, error) {
	alone := &loader.Sample{Data: other.Data}
	if !e.options.recodes() {
		return e.keep(alone)
	}
	config, _, err := image.DecodeConfig(bytes.NewReader(other.Data))
	isMask := other.IsMask || err == nil && looksLikeMask(other.Data, config, s.Data)
	switch {
	case e.options.Resize == 0 && isMask:
		return e.keep(alone)
	case e.options.Resize == 0:
		return e.recode(e.decoder, alone, true)
	}
	first := readHeader(s)
	if err != nil || first.width == 0 {
		return nil, cmp.Or(e.check(alone), errors.New("unsupported: its size, or that of its image, cannot be read"))
	}
	side := max(1, e.options.Resize*min(config.Width, config.Height)/min(first.width, first.height))
	decoder := e.decoder
	if side != e.options.Resize {
		if decoder, err = newResizer(side, e.options.MaxPixels); err != nil {
			return nil, err
		}
		defer decoder.Close()
	}
	if !isMask {
		return e.recode(decoder, alone, true)
	}
	if err := e.check(alone); err != nil {
		return nil, err
	}
	size := image.Pt(config.Width, config.Height)
	plan, err := decoder.Plan(size, 0)
	if err != nil {
		return nil, err
	}
	return e.resizeMask(other.Data, size, plan.Resized)
}

// looksLikeMask is for an image whose name does not tell. Blending a mask ruins it, while picking
// pixels only coarsens a photograph, so what is lossless and unlike a photograph counts as one.
func looksLikeMask(data []byte, config image.Config, first []byte) bool {
	name, model := codec.Sniff(data), config.ColorModel
	if name == "JPEG" || model == color.YCbCrModel {
		return false
	}
	return name != codec.Sniff(first) || model != color.RGBAModel && model != color.NRGBAModel
}

// resizeMask keeps to the bound on memory.
func (e *encoder) resizeMask(data []byte, from, to image.Point) ([]byte, error) {
	// A pixel has at most four channels of 16 bits.
	const pixelBytes = 8
	defer e.memory.Release()
	if _, err := e.memory.Reserve(context.Background(), pixelBytes*(int64(from.X)*int64(from.Y)+int64(to.X)*int64(to.Y))); err != nil {
		return nil, err
	}
	return mask.Resize(data, to)
}
