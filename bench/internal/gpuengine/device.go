package gpuengine

import (
	"errors"
	"fmt"

	"github.com/iobound/iobound/internal/gpu"
)

// device is one GPU's queues and lanes.
type device struct {
	engine         *Engine
	id             int
	card           gpu.Card
	minBatch       int
	jpegs, uploads *queue
	spare          spareBlocks
}

func newDevice(e *Engine, id int, card gpu.Card) *device {
	d := &device{engine: e, id: id, card: card, minBatch: card.MinBatch()}
	chunk := e.config.chunk(d.minBatch)
	d.jpegs = newQueue(chunk)
	d.uploads = newQueue(chunk)
	if chunk >= d.minBatch {
		d.jpegs.wanted = d.minBatch
	}
	return d
}

func (d *device) start() error {
	for n := range decodeLanes + 1 {
		lane, err := d.card.NewLane(d.engine.format())
		if err != nil {
			return d.blame(err)
		}
		from, run := d.jpegs, d.decode
		if n == decodeLanes {
			from, run = d.uploads, d.upload
		}
		d.engine.lanes.Go(func() {
			for chunk := from.gather(nil); len(chunk) > 0; chunk = from.gather(chunk[:0]) {
				run(lane, chunk)
			}
		})
	}
	return nil
}

func (d *device) upload(lane gpu.Lane, chunk []*task) { d.finish(chunk, d.write(chunk, lane.Upload)) }

// decode finds the images that spoil a chunk by their headers or, failing that, by halving it.
func (d *device) decode(lane gpu.Lane, chunk []*task) {
	err := d.write(chunk, lane.Decode)
	if err == nil && len(chunk) < d.minBatch {
		d.engine.huffmanOnCPU.Add(int64(len(chunk)))
	}
	if !errors.Is(err, gpu.ErrRefused) {
		d.finish(chunk, err)
		return
	}
	var rest []*task
	for _, t := range chunk {
		if len(chunk) > 1 && lane.Supports(t.image.Data) {
			rest = append(rest, t)
		} else {
			d.engine.rescue(t)
		}
	}
	if len(rest) == len(chunk) {
		d.decode(lane, rest[:len(rest)/2])
		rest = rest[len(rest)/2:]
	}
	if len(rest) > 0 {
		d.decode(lane, rest)
	}
}

// write shapes a chunk's tensors, makes room for them, and has a lane fill them.
func (d *device) write(chunk []*task, fill func([]gpu.Image) error) error {
	images := make([]gpu.Image, len(chunk))
	for i, t := range chunk {
		tensor := t.job.Tensor
		tensor.Channels, tensor.Height, tensor.Width = d.engine.config.Options.Recipe.Channels, int(t.image.Y.Size), int(t.image.X.Size)
		if err := t.place.fit(d.engine.tensorBytes(tensor)); err != nil {
			return err
		}
		images[i] = t.image
		images[i].Tensor = t.place.address()
	}
	return fill(images)
}

func (d *device) finish(chunk []*task, err error) {
	if err != nil {
		err = d.blame(err)
	}
	for _, t := range chunk {
		d.engine.finish(t, err)
	}
}

func (d *device) blame(err error) error { return fmt.Errorf("%w (GPU %d): %w", ErrGPU, d.id, err) }
