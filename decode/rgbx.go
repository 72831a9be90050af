package decode

import (
	"fmt"
	"image"
	"image/color"

	"github.com/iobound/iobound/decode/internal/kernel"
)

// rgbImage is raw pixels of three bytes each, for which the standard library has no type.
type rgbImage struct {
	image.Rectangle
	pix []byte
}

func (d *Decoder) rawImage(s Source) (image.Image, error) {
	if err := d.checkSize(s.Width, s.Height); err != nil {
		return nil, err
	}
	bounds := image.Rect(0, 0, s.Width, s.Height)
	switch {
	case s.Channels != 1 && s.Channels != 3:
		return nil, fmt.Errorf("raw pixels with %d channels: only 1 or 3 can be used", s.Channels)
	case len(s.Data) != s.Width*s.Height*s.Channels:
		return nil, fmt.Errorf("%d bytes are not %dx%d pixels of %d channels", len(s.Data), s.Width, s.Height, s.Channels)
	case s.Channels == 1:
		return &image.Gray{Pix: s.Data, Stride: s.Width, Rect: bounds}, nil
	}
	return &rgbImage{bounds, s.Data}, nil
}

// toRGBX copies part of an image, counted from its corner. Alpha is dropped and the colour
// under it kept, as Pillow's convert("RGB") does; the fourth byte is always 255.
func toRGBX(dst *kernel.Image, img image.Image, part image.Rectangle, grey bool) {
	dst.Reset(part.Dx(), part.Dy())
	part = part.Add(img.Bounds().Min)
	convert := rowConverter(img)
	for y := range dst.Height {
		row := dst.Row(y)
		convert(row, part.Min.X, part.Min.Y+y)
		for i := 0; grey && i < len(row); i += kernel.PixelBytes {
			luma := byte((19595*int(row[i]) + 38470*int(row[i+1]) + 7471*int(row[i+2]) + 1<<15) >> 16)
			put(row[i:], luma, luma, luma)
		}
	}
}

func put(pixel []byte, r, g, b byte) { *(*[4]byte)(pixel) = [4]byte{r, g, b, 255} }

// rowConverter returns a function that fills a row from the pixels that start at x, y.
func rowConverter(img image.Image) func(row []byte, x, y int) {
	switch m := img.(type) {
	case *rgbImage:
		return func(row []byte, x, y int) { interleaved(row, m.pix[(y*m.Dx()+x)*3:], 3, 1) }
	case *image.Gray:
		return func(row []byte, x, y int) { interleaved(row, m.Pix[m.PixOffset(x, y):], 1, 0) }
	case *image.Gray16:
		return func(row []byte, x, y int) { interleaved(row, m.Pix[m.PixOffset(x, y):], 2, 0) }
	case *image.RGBA:
		return func(row []byte, x, y int) { interleaved(row, m.Pix[m.PixOffset(x, y):], 4, 1) }
	case *image.NRGBA:
		return func(row []byte, x, y int) { interleaved(row, m.Pix[m.PixOffset(x, y):], 4, 1) }
	case *image.RGBA64:
		return func(row []byte, x, y int) { interleaved(row, m.Pix[m.PixOffset(x, y):], 8, 2) }
	case *image.NRGBA64:
		return func(row []byte, x, y int) { interleaved(row, m.Pix[m.PixOffset(x, y):], 8, 2) }
	case *image.YCbCr:
		return func(row []byte, x, y int) {
			for ; len(row) > 0; row, x = row[kernel.PixelBytes:], x+1 {
				c := m.COffset(x, y)
				r, g, b := color.YCbCrToRGB(m.Y[m.YOffset(x, y)], m.Cb[c], m.Cr[c])
				put(row, r, g, b)
			}
		}
	case *image.Paletted:
		return palettedRows(m)
	}
	return func(row []byte, x, y int) {
		for ; len(row) > 0; row, x = row[kernel.PixelBytes:], x+1 {
			c := opaque(img.At(x, y))
			put(row, c.R, c.G, c.B)
		}
	}
}

// interleaved reads pixels of the given size whose channels lie the given step apart.
func interleaved(row, src []byte, size, step int) {
	for i := 0; len(row) > 0; row, i = row[kernel.PixelBytes:], i+size {
		put(row, src[i], src[i+step], src[i+2*step])
	}
}

// palettedRows gives black for an index past the end of the palette, where At would panic.
func palettedRows(m *image.Paletted) func(row []byte, x, y int) {
	var palette [256]color.NRGBA
	for i, c := range m.Palette[:min(len(m.Palette), len(palette))] {
		palette[i] = opaque(c)
	}
	return func(row []byte, x, y int) {
		for i, index := range m.Pix[m.PixOffset(x, y):][:len(row)/kernel.PixelBytes] {
			c := palette[index]
			put(row[i*kernel.PixelBytes:], c.R, c.G, c.B)
		}
	}
}

func opaque(c color.Color) color.NRGBA {
	converted, _ := color.NRGBAModel.Convert(c).(color.NRGBA)
	return converted
}
