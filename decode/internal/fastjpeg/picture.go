package fastjpeg

import (
	"image"
	"slices"

	"github.com/iobound/iobound/decode/internal/kernel"
)

// plane is one component's samples. Each row has a spare sample on both sides, for upsampling at the image's edge.
type plane struct {
	samples      []byte
	bounds       image.Rectangle
	stride       int
	quantisation kernel.Block
}

// from returns the samples from a place in the image on.
func (p *plane) from(x, y int) []byte {
	return p.samples[(y-p.bounds.Min.Y)*p.stride+x-p.bounds.Min.X+1:]
}

// Picture is a decoded crop, still in YCbCr.
type Picture struct {
	crop   *Crop
	planes [3]plane
	// chroma has a row of each chroma component, at full width.
	chroma [2][]byte
}

func (p *Picture) reset(c *Crop) {
	p.crop = c
	for component := range c.planes() {
		plane := &p.planes[component]
		plane.bounds = c.planeBounds(component)
		plane.stride = plane.bounds.Dx() + 2
		plane.samples = resized(plane.samples, plane.stride*plane.bounds.Dy())
		for i, step := range c.header.quantisation[component] {
			plane.quantisation[zigzag[i]] = int16(step)
		}
	}
}

func resized(s []byte, size int) []byte { return slices.Grow(s[:0], size+kernel.Slack)[:size] }

// transform turns a stored span into samples, and zeroes its blocks. It reports whether libjpeg would give the same ones.
func (p *Picture) transform(blocks []kernel.Block, firstMCU, count int) bool {
	c, h := p.crop, &p.crop.header
	column, row := firstMCU%c.across, firstMCU/c.across
	run := kernel.Blocks{Count: count, Step: h.blocks()}
	ok := true
	for component := range c.planes() {
		plane := &p.planes[component]
		across, down := 1, 1
		run.Size, run.Quantisation = c.chromaSide, &plane.quantisation
		if component == 0 {
			across, down, run.Size = h.lumaAcross, h.lumaDown, c.lumaSide
		}
		for y := range down {
			for x := range across {
				run.Coefficients, blocks = blocks, blocks[1:]
				dst := plane.from((column*across+x)*run.Size, (row*down+y)*run.Size)
				ok = kernel.InverseDCT(dst, plane.stride, across*run.Size, run) && ok
			}
		}
	}
	if c.planes() < h.components {
		clear(blocks)
	}
	return ok
}

// ToRGBX writes the crop's pixels.
func (p *Picture) ToRGBX(dst *kernel.Image) {
	r := p.crop.request
	dst.Reset(r.Width, r.Height)
	p.prepareChroma()
	for i := range r.Height {
		y := r.Y + i
		kernel.ToRGBX(dst.Row(i), p.planes[0].from(r.X, y), p.chromaRow(0, y), p.chromaRow(1, y))
	}
}

func (p *Picture) prepareChroma() {
	c := p.crop
	for i := range p.chroma {
		// Upsampling starts and ends at an even column.
		p.chroma[i] = resized(p.chroma[i], (c.request.X%2+c.request.Width+1)/2*2)
		switch {
		case c.planes() == 1:
			repeat(p.chroma[i], 128)
		case c.wide:
			p.planes[1+i].repeatEdges(divideUp(c.size.X, 2))
		}
	}
}

// repeatEdges gives the first and the last column a neighbour like itself. Only those at the image's edge are ever used.
func (p *plane) repeatEdges(imageWidth int) {
	width := min(p.bounds.Max.X, imageWidth) - p.bounds.Min.X
	for row := range slices.Chunk(p.samples, p.stride) {
		row[0], row[width+1] = row[1], row[width]
	}
}

// chromaRow returns Cb or Cr for a row of the crop.
func (p *Picture) chromaRow(which, y int) []byte {
	c, plane, row := p.crop, &p.planes[1+which], p.chroma[which]
	x := c.request.X
	switch {
	case c.planes() == 1:
		return row
	case !c.wide:
		return plane.from(x, y)
	case !c.tall:
		samples := plane.from(x/2-1, y)
		kernel.Upsample(row, samples, samples, kernel.RoundingAcross)
	default:
		far := min(max(y/2+y%2*2-1, 0), divideUp(c.size.Y, 2)-1)
		kernel.Upsample(row, plane.from(x/2-1, y/2), plane.from(x/2-1, far), kernel.RoundingBothWays)
	}
	return row[x%2:]
}
