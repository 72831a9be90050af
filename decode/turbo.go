package decode

import (
	"image"
	"time"

	"github.com/iobound/iobound/decode/internal/kernel"
	"github.com/iobound/iobound/internal/libjpeg"
)

// minScaleAfterReducing keeps some shrinking for the resize filter. libjpeg's reduction is a
// box filter, and on its own would leave pixels visibly unlike a bilinear resize.
const minScaleAfterReducing = 2

// runLibjpeg decodes only the pixels that the resize will touch.
func (d *Decoder) runLibjpeg(job *Job) error {
	width, height, err := d.jpeg.Open(job.Source.Data)
	if err != nil {
		return err
	}
	p, err := d.Plan(image.Pt(width, height), job.Seed)
	if err != nil {
		return err
	}
	x, y := p.axes()
	reduce := 1
	for reduce < 8 && min(x.Scale, y.Scale) >= float64(2*reduce*minScaleAfterReducing) {
		reduce *= 2
	}
	x, y = x.Reduced(reduce).Reach(), y.Reduced(reduce).Reach()

	request := libjpeg.Request{Reduce: reduce, X: x.Min, Y: y.Min, Width: x.Max - x.Min, Height: y.Max - y.Min, Grey: d.grey()}
	decoded := image.Pt(request.Width+libjpeg.MaxWidening, request.Height)
	if err := d.reserve(job, p, rgbxBytes(decoded)+d.jpeg.BufferBytes()); err != nil {
		return err
	}
	d.pixels.Reset(decoded.X, decoded.Y)
	left, err := d.jpeg.Decode(request, d.pixels.Pix, d.pixels.Stride)
	if err != nil {
		return err
	}
	defer job.timeResize(time.Now())
	d.resize(x.Shift(left), y.Shift(y.Min), p.Flip, job.Tensor)
	return nil
}

// runKernels is engine turbo for images that are not JPEG.
func (d *Decoder) runKernels(img image.Image, p Plan, t *Tensor) {
	x, y := p.axes()
	x, y = x.Reach(), y.Reach()
	toRGBX(&d.pixels, img, image.Rect(x.Min, y.Min, x.Max, y.Max), d.grey())
	d.resize(x.Shift(x.Min), y.Shift(y.Min), p.Flip, t)
}

func (d *Decoder) resize(x, y kernel.Axis, flip bool, t *Tensor) {
	d.resizer.Prepare(&d.pixels, x, y)
	d.store(t, image.Pt(x.Size, y.Size), flip, d.resizer.Row)
}
