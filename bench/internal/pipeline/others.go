package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/loader"
)

// othersDecoder decodes the further images of one worker's samples, such as their masks. That is done
// on a CPU with every engine, and their pixels are in no batch.
type othersDecoder struct {
	options decode.Options
	// dropsOutgrown is as in Stream.
	dropsOutgrown bool
	// Each decoder is made when it is first needed.
	photos, masks *decode.Decoder
	tensor        decode.Tensor
}

// othersOutcome is what a sample's further images add to the job of its first. The fields are as in decode.Job.
type othersOutcome struct {
	err                            error
	goTime, resizeTime, memoryWait time.Duration
}

func (o othersOutcome) addTo(job *decode.Job) {
	job.Err = cmp.Or(job.Err, o.err)
	job.GoTime += o.goTime
	job.ResizeTime += o.resizeTime
	job.MemoryWait += o.memoryWait
}

// decode takes the seed of the sample's first image, so that images of one size get the same crop.
func (d *othersDecoder) decode(ctx context.Context, images []loader.Image, seed uint64) (o othersOutcome) {
	for _, image := range images {
		decoder, err := d.decoderFor(image)
		if err != nil {
			o.err = err
			return o
		}
		jobs := [1]decode.Job{{Source: decode.Source{Data: image.Data}, Seed: seed, Tensor: &d.tensor, Context: ctx}}
		job := &jobs[0]
		if d.dropsOutgrown {
			job.Use = func(*decode.Tensor) {}
		}
		decoder.Submit(jobs[:], func() {})
		o.goTime += job.GoTime
		o.resizeTime += job.ResizeTime
		o.memoryWait += job.MemoryWait
		if job.Err != nil {
			o.err = fmt.Errorf("%w (in %s, which belongs to it)", job.Err, image.Name)
			return o
		}
	}
	return o
}

// decoderFor keeps a mask as one byte per pixel, as training does.
func (d *othersDecoder) decoderFor(image loader.Image) (_ *decode.Decoder, err error) {
	decoder, options := &d.photos, d.options
	if image.IsMask {
		decoder = &d.masks
		options.Pixels = "uint8"
		options.Recipe.Channels = 1
	}
	if *decoder == nil {
		*decoder, err = decode.New(options)
	}
	return *decoder, err
}

func (d *othersDecoder) close() {
	for _, decoder := range []*decode.Decoder{d.photos, d.masks} {
		if decoder != nil {
			decoder.Close()
		}
	}
}
