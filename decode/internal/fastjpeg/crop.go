package fastjpeg

import (
	"image"

	"github.com/iobound/iobound/internal/libjpeg"
)

// Crop is the part of a JPEG to decode.
type Crop struct {
	header  Header
	request libjpeg.Request
	// size is the image's, once reduced.
	size image.Point
	// lumaSide and chromaSide are those of a block, in samples.
	lumaSide, chromaSide int
	// wide and tall are set if the chroma needs upsampling in that direction.
	wide, tall bool
	// across counts the MCUs in a row of the image.
	across int
	// stored is the MCUs that the pixels come from.
	stored image.Rectangle
	// total counts the MCUs to read. libjpeg reads no more, so it finds no damage that this package would miss.
	total int
}

// Crop prepares a request, or reports false if it is one of the few that libjpeg upsamples in another way.
func (h *Header) Crop(r libjpeg.Request) (c Crop, ok bool) {
	c = Crop{header: *h, request: r, size: image.Pt(divideUp(h.Width, r.Reduce), divideUp(h.Height, r.Reduce)), lumaSide: 8 / r.Reduce}
	c.chromaSide = c.lumaSide
	switch {
	case r.Grey:
	case h.lumaDown == 2 && r.Reduce > 1:
		c.chromaSide *= 2 // reducing the chroma less takes the place of upsampling it
	default:
		c.wide, c.tall = h.lumaAcross == 2, h.lumaDown == 2
	}
	whole := image.Rectangle{Max: c.size}
	pixels := image.Rect(r.X, r.Y, r.X+r.Width, r.Y+r.Height)
	const narrowest = 5
	if pixels.Empty() || !pixels.In(whole) || c.wide && (r.Width < narrowest || c.lumaSide == 1) {
		return c, false
	}

	mcu := image.Pt(h.lumaAcross*c.lumaSide, h.lumaDown*c.lumaSide)
	c.across = divideUp(c.size.X, mcu.X)
	// For upsampling, libjpeg reads up to two rows ahead.
	foot := pixels.Max.Y
	var margin image.Point
	if c.wide {
		margin.X = 1
	}
	if c.tall {
		margin.Y = 1
		foot += 2
	}
	rows := divideUp(foot, mcu.Y*h.rowsAtOnce) * h.rowsAtOnce
	c.total = c.across * min(rows, divideUp(c.size.Y, mcu.Y))
	used := image.Rectangle{Min: pixels.Min.Sub(margin), Max: pixels.Max.Add(margin)}.Intersect(whole)
	c.stored = image.Rect(used.Min.X/mcu.X, used.Min.Y/mcu.Y, divideUp(used.Max.X, mcu.X), divideUp(used.Max.Y, mcu.Y))
	return c, true
}

// check is a crop without pixels, for which the whole scan is read.
func (h *Header) check() Crop {
	across := divideUp(h.Width, 8*h.lumaAcross)
	return Crop{header: *h, across: across, total: across * divideUp(h.Height, 8*h.lumaDown)}
}

func (c *Crop) onlyChecks() bool { return c.stored.Empty() }

// Bytes is the memory that the crop's samples take in a lane.
func (c *Crop) Bytes() (bytes int64) {
	for component := range c.planes() {
		size := c.planeBounds(component).Size()
		bytes += int64(size.X) * int64(size.Y)
	}
	return bytes
}

// Effort is in proportion to the time that entropy decoding will take. Skipping takes about half as long as storing.
func (c *Crop) Effort() int { return c.scanBytes(c.total + c.storedMCUs()) }

func (c *Crop) storedMCUs() int { return c.stored.Dx() * c.stored.Dy() }

// scanBytes estimates the size of so many MCUs.
func (c *Crop) scanBytes(mcus int) int {
	all := c.across * divideUp(c.header.Height, 8*c.header.lumaDown)
	return int(int64(len(c.header.scan)) * int64(mcus) / int64(all))
}

// planes counts the components that the pixels are made from.
func (c *Crop) planes() int {
	if c.request.Grey {
		return 1
	}
	return c.header.components
}

// planeBounds is a component's samples in the stored MCUs.
func (c *Crop) planeBounds(component int) image.Rectangle {
	mcu := image.Pt(c.chromaSide, c.chromaSide)
	if component == 0 {
		mcu = image.Pt(c.header.lumaAcross, c.header.lumaDown).Mul(c.lumaSide)
	}
	return image.Rect(c.stored.Min.X*mcu.X, c.stored.Min.Y*mcu.Y, c.stored.Max.X*mcu.X, c.stored.Max.Y*mcu.Y)
}

// span returns how many MCUs from the given one on are all stored, or all skipped. Stored ones are in one row.
func (c *Crop) span(mcu int) (count int, stored bool) {
	at := image.Pt(mcu%c.across, mcu/c.across)
	if at.In(c.stored) {
		return c.stored.Max.X - at.X, true
	}
	if at.X >= c.stored.Max.X {
		at.Y++
	}
	if at.Y >= c.stored.Max.Y {
		return c.total - mcu, false
	}
	return max(at.Y, c.stored.Min.Y)*c.across + c.stored.Min.X - mcu, false
}

func divideUp(n, by int) int { return (n + by - 1) / by }
