// Package decode turns an image's bytes into a tensor: it decodes, crops, resizes, flips and
// normalises. It knows nothing of data sets.
package decode

import (
	"context"
	"fmt"
	"image"
	"math/rand/v2"
	"time"

	"github.com/iobound/iobound/decode/internal/fastjpeg"
	"github.com/iobound/iobound/decode/internal/kernel"
	"github.com/iobound/iobound/internal/libjpeg"
	"github.com/iobound/iobound/internal/memory"
)

// Options configure a Decoder. The zero value is the train recipe, to float32, on engine
// turbo, or on engine go in a build without it.
type Options struct {
	// Engine is "turbo" (libjpeg-turbo and vector code), "fast" (the same pixels from iobound's own
	// JPEG decoder, which works on several jobs at once) or "go" (the portable reference).
	Engine string
	Recipe Recipe
	// Pixels is "float32" (normalised, a plane a channel) or "uint8" (channels interleaved).
	Pixels string
	// MaxPixels refuses a larger image before any room is made for it. The default is 180 million.
	MaxPixels int
}

// Source is one image to decode.
type Source struct {
	// Data is an image file's bytes or, if Width is set, rows of interleaved 8-bit pixels.
	Data                    []byte
	Width, Height, Channels int
}

// Job is one image on its way through Submit.
type Job struct {
	Source Source
	// Seed decides the crop and the flip, the same way on every engine.
	Seed uint64
	// Tensor gets the pixels.
	Tensor *Tensor
	// Use, if set, is called with the finished tensor while the image's memory is still reserved, which leaves room for
	// an RGBA copy. Pixels that did not fit the tensor's Data are dropped after it.
	Use func(*Tensor)
	// Context, if set, can end a wait for memory.
	Context context.Context
	// Err is the outcome.
	Err error
	// GoTime is how long the image spent in one of Go's decoders, which are slower than
	// those of training frameworks.
	GoTime time.Duration
	// ResizeTime is how long it took to resize, flip and normalise the decoded pixels.
	ResizeTime time.Duration
	// MemoryWait is how long the image waited until others had left it enough memory.
	MemoryWait time.Duration
	// FellBack is set if engine fast left the image to engine turbo.
	FellBack bool
}

// Decoder holds one goroutine's buffers. It is not safe for concurrent use.
//
// All decoders of a process share a bound on memory, so very large images may wait for each other.
type Decoder struct {
	options Options
	jpeg    *libjpeg.Decoder // nil on engine go
	fast    *fastEngine      // nil on other engines
	memory  *memory.Account
	seed    rand.PCG
	rng     *rand.Rand
	pixels  kernel.Image
	resizer kernel.Resizer
	flipped kernel.Image
}

// New returns a decoder, which must be closed.
func New(options Options) (*Decoder, error) {
	options, err := options.Complete()
	if err != nil {
		return nil, err
	}
	d := &Decoder{options: options}
	d.rng = rand.New(&d.seed)
	if options.Engine == "fast" {
		d.fast = &fastEngine{decoder: fastjpeg.NewDecoder()}
	}
	if options.Engine != "go" {
		if d.jpeg, err = libjpeg.NewDecoder(); err != nil {
			return nil, err
		}
	}
	d.memory = memory.Open()
	return d, nil
}

// Complete fills in the defaults and checks the options.
func (o Options) Complete() (Options, error) {
	hasTurbo := libjpeg.Version() != ""
	switch {
	case o.Engine == "" && hasTurbo:
		o.Engine = "turbo"
	case o.Engine == "":
		o.Engine = "go"
	case o.Engine != "turbo" && o.Engine != "fast" && o.Engine != "go":
		return o, fmt.Errorf("unknown engine %q: use turbo, fast or go", o.Engine)
	case o.Engine != "go" && !hasTurbo:
		return o, fmt.Errorf("this build has only engine go; for engine %s, %s", o.Engine, libjpeg.HowToGet)
	}
	switch o.Pixels {
	case "":
		o.Pixels = "float32"
	case "float32", "uint8":
	default:
		return o, fmt.Errorf("unknown pixel type %q: use float32 or uint8", o.Pixels)
	}
	if o.Recipe == (Recipe{}) {
		var err error
		o.Recipe, err = NewRecipe("train")
		return o, err
	}
	return o, o.Recipe.check()
}

// Library names the code behind an engine of this build, with its version.
func Library(engine string) string {
	switch engine {
	case "turbo":
		return fmt.Sprintf("libjpeg-turbo %s, %s", libjpeg.Version(), kernel.Name())
	case "fast":
		return "iobound's JPEG decoder, " + Library("turbo")
	}
	return "image/jpeg, imaging"
}

// FastestEngine names the quickest engine of this build on this CPU.
func FastestEngine() string {
	switch {
	case libjpeg.Version() == "":
		return "go"
	case fastjpeg.Accelerated():
		return "fast"
	}
	return "turbo"
}

// Close frees the decoder.
func (d *Decoder) Close() {
	if d.jpeg != nil {
		d.jpeg.Close()
		d.jpeg = nil
	}
	d.memory.Close()
}

// Submit decodes a group of images and calls done once every job has its outcome. An engine
// may call done after Submit has returned, from another goroutine; until then the jobs are its own.
//
// Engine fast works on four jobs at a time, in any order, and reaches its full speed with about 16.
func (d *Decoder) Submit(jobs []Job, done func()) {
	for i := range jobs {
		jobs[i].GoTime, jobs[i].ResizeTime, jobs[i].MemoryWait, jobs[i].FellBack = 0, 0, 0, false
	}
	if d.fast != nil {
		d.interleave(jobs)
	} else {
		for i := range jobs {
			d.run(&jobs[i], d.decode)
		}
	}
	done()
}

// Decode decodes one image into the tensor.
func (d *Decoder) Decode(source Source, seed uint64, tensor *Tensor) error {
	jobs := []Job{{Source: source, Seed: seed, Tensor: tensor}}
	d.Submit(jobs, func() {})
	return jobs[0].Err
}

func (d *Decoder) decode(job *Job) error {
	if d.jpeg != nil && job.Source.Width == 0 && isJPEG(job.Source.Data) {
		return d.runLibjpeg(job)
	}
	img, err := d.open(job)
	if err != nil {
		return err
	}
	p, err := d.Plan(img.Bounds().Size(), job.Seed)
	if err != nil {
		return err
	}
	defer job.timeResize(time.Now())
	if d.jpeg == nil {
		d.runImaging(img, p, job.Tensor)
	} else {
		d.runKernels(img, p, job.Tensor)
	}
	return nil
}

func (j *Job) timeResize(start time.Time) { j.ResizeTime = time.Since(start) }

// Plan says what decoding does to an image of a size, or why it would refuse one.
func (d *Decoder) Plan(size image.Point, seed uint64) (Plan, error) {
	if err := d.checkSize(size.X, size.Y); err != nil {
		return Plan{}, err
	}
	// Seeds are often consecutive, so spread one over both halves of the state.
	d.seed.Seed(seed*0x9e3779b97f4a7c15, seed)
	p := d.options.Recipe.plan(size, d.rng)
	if d.options.Recipe.ShortSide == 0 {
		return p, nil
	}
	return p, d.checkSize(p.Keep.Dx(), p.Keep.Dy()) // a thin image can grow without bound
}

func (d *Decoder) grey() bool { return d.options.Recipe.Channels == 1 }
