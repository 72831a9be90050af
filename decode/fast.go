package decode

import (
	"cmp"
	"image"
	"slices"
	"time"

	"github.com/iobound/iobound/decode/internal/fastjpeg"
)

// fastEngine is what engine fast has beside the parts of engine turbo.
type fastEngine struct {
	decoder *fastjpeg.Decoder
	jobs    []fastJob
	// order has the jobs that take longest first, so that the lanes end at about the same time. crops has their crops.
	order []*fastJob
	crops []*fastjpeg.Crop
}

// fastJob is a job that package fastjpeg may be able to decode.
type fastJob struct {
	*Job
	part jpegPart
	crop fastjpeg.Crop
}

// IsFlawless is engine fast's quick proof that a JPEG decodes to its end without a warning.
// False proves nothing, and is all that other engines say.
func (d *Decoder) IsFlawless(data []byte) bool {
	return d.fast != nil && d.fast.decoder.IsFlawless(data)
}

// interleave decodes the ordinary JPEGs together, and all else as engine turbo does.
func (d *Decoder) interleave(jobs []Job) {
	f := d.fast
	for i := range jobs {
		if job, ok := d.prepareFast(&jobs[i]); ok {
			f.jobs = append(f.jobs, job)
		} else {
			d.fallBack(&jobs[i])
		}
	}
	for i := range f.jobs {
		f.order = append(f.order, &f.jobs[i])
	}
	slices.SortFunc(f.order, func(a, b *fastJob) int { return cmp.Compare(b.crop.Effort(), a.crop.Effort()) })
	for _, job := range f.order {
		f.crops = append(f.crops, &job.crop)
	}
	f.decoder.Decode(f.crops, func(i int, picture *fastjpeg.Picture) {
		job := f.order[i]
		if picture == nil {
			d.fallBack(job.Job)
			return
		}
		d.run(job.Job, func(*Job) error { return d.finishFast(job, picture) })
	})
	clear(f.jobs)
	f.jobs, f.order, f.crops = f.jobs[:0], f.order[:0], f.crops[:0]
}

// prepareFast reports false for a job that is left to engine turbo, which also words any error.
func (d *Decoder) prepareFast(job *Job) (f fastJob, ok bool) {
	if job.Source.Width != 0 {
		return f, false
	}
	header, ok := fastjpeg.Parse(job.Source.Data)
	if !ok {
		return f, false
	}
	part, err := d.planJPEG(image.Pt(header.Width, header.Height), job.Seed)
	if err != nil {
		return f, false
	}
	crop, ok := header.Crop(part.request)
	// Lanes never wait for memory, so each keeps to a share of what the decoder has to itself.
	return fastJob{job, part, crop}, ok && d.memory.Owns(2*fastjpeg.Lanes*crop.Bytes())
}

func (d *Decoder) fallBack(job *Job) {
	job.FellBack = true
	d.run(job, d.decode)
}

func (d *Decoder) finishFast(job *fastJob, picture *fastjpeg.Picture) error {
	part := &job.part
	if err := d.reserve(job.Job, part.plan, rgbxBytes(image.Pt(part.request.Width, part.request.Height))); err != nil {
		return err
	}
	picture.ToRGBX(&d.pixels)
	defer job.timeResize(time.Now())
	d.resize(part.x.Shift(part.x.Min), part.y.Shift(part.y.Min), part.plan.Flip, job.Tensor)
	return nil
}
