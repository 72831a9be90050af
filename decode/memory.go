package decode

import (
	"cmp"
	"context"
	"image"
	"image/color"

	"github.com/iobound/iobound/decode/internal/kernel"
	"github.com/iobound/iobound/internal/codec"
)

// run gives a job its outcome, within the process's bound on memory.
func (d *Decoder) run(job *Job, decode func(*Job) error) {
	given := job.Tensor.Data
	job.Err = decode(job)
	if job.Use != nil {
		if job.Err == nil {
			job.Use(job.Tensor)
		}
		if cap(job.Tensor.Data) != cap(given) {
			job.Tensor.Data = given
		}
	}
	if d.memory.Borrowed() {
		d.pixels = kernel.Image{}
	}
	d.memory.Release()
}

// reserve waits for the memory that decoding needs, and for that of the tensor.
func (d *Decoder) reserve(job *Job, p Plan, bytes int64) (err error) {
	tensor := area(p.Keep.Size()) * int64(d.options.Recipe.Channels)
	if d.options.Pixels == "float32" {
		tensor *= 4
	}
	if tensor > int64(cap(job.Tensor.Data)) {
		bytes += tensor
	}
	if job.Use != nil {
		bytes += rgbxBytes(p.Keep.Size())
	}
	job.MemoryWait, err = d.memory.Reserve(cmp.Or(job.Context, context.Background()), bytes)
	return err
}

// reserveWhole is reserve for an image that is first decoded whole, into so many bytes.
func (d *Decoder) reserveWhole(job *Job, size image.Point, decoded int64) error {
	p, err := d.Plan(size, job.Seed)
	if err != nil {
		return err
	}
	if d.jpeg == nil {
		// Each of imaging's steps makes a new image, and it resizes one direction at a time.
		steps := rgbxBytes(p.Source.Size()) + rgbxBytes(p.Keep.Size())
		if p.Resized != p.Source.Size() {
			steps += rgbxBytes(image.Pt(p.Resized.X, p.Source.Dy())) + rgbxBytes(p.Resized)
		}
		return d.reserve(job, p, decoded+steps)
	}
	x, y := p.axes()
	x, y = x.Reach(), y.Reach()
	return d.reserve(job, p, decoded+rgbxBytes(image.Pt(x.Max-x.Min, y.Max-y.Min)))
}

// goDecoderBytes estimates what one of Go's decoders allocates.
func goDecoderBytes(format string, header image.Config, data []byte) int64 {
	// Grey counts as colour, since a PNG turns into that if a later chunk makes some of it transparent.
	bytes := rgbxBytes(image.Pt(header.Width, header.Height))
	if model := header.ColorModel; model == color.RGBA64Model || model == color.NRGBA64Model || model == color.Gray16Model {
		bytes *= 2
	}
	const pngInterlaceAt = 28
	switch {
	case format == "JPEG" && codec.IsProgressiveJPEG(data):
		return 4 * bytes // it keeps three channels of 32-bit coefficients too
	case format == "PNG" && data[pngInterlaceAt] != 0, format == "TIFF", format == "WebP":
		return 2 * bytes // passes, strips and transforms have buffers of their own
	}
	return bytes
}

func rgbxBytes(size image.Point) int64 { return area(size) * kernel.PixelBytes }

func area(size image.Point) int64 { return int64(size.X) * int64(size.Y) }
