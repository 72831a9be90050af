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

// jpegPart is the pixels of a JPEG that a plan's resize will touch.
type jpegPart struct {
	plan    Plan
	request libjpeg.Request
	// x and y map the tensor onto the reduced image.
	x, y kernel.Axis
}

func (d *Decoder) planJPEG(size image.Point, seed uint64) (jpegPart, error) {
	p, err := d.Plan(size, seed)
	if err != nil {
		return jpegPart{}, err
	}
	x, y := p.axes()
	reduce := 1
	for reduce < 8 && min(x.Scale, y.Scale) >= float64(2*reduce*minScaleAfterReducing) {
		reduce *= 2
	}
	x, y = x.Reduced(reduce).Reach(), y.Reduced(reduce).Reach()
	request := libjpeg.Request{Reduce: reduce, X: x.Min, Y: y.Min, Width: x.Max - x.Min, Height: y.Max - y.Min, Grey: d.grey()}
	return jpegPart{plan: p, request: request, x: x, y: y}, nil
}

// runLibjpeg decodes only the pixels that the resize will touch.
func (d *Decoder) runLibjpeg(job *Job) error {
	width, height, err := d.jpeg.Open(job.Source.Data)
	if err != nil {
		return err
	}
	part, err := d.planJPEG(image.Pt(width, height), job.Seed)
	if err != nil {
		return err
	}
	decoded := image.Pt(part.request.Width+libjpeg.MaxWidening, part.request.Height)
	if err := d.reserve(job, part.plan, rgbxBytes(decoded)+d.jpeg.BufferBytes()); err != nil {
		return err
	}
	d.pixels.Reset(decoded.X, decoded.Y)
	left, err := d.jpeg.Decode(part.request, d.pixels.Pix, d.pixels.Stride)
	if err != nil {
		return err
	}
	defer job.timeResize(time.Now())
	d.resize(part.x.Shift(left), part.y.Shift(part.y.Min), part.plan.Flip, job.Tensor)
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
