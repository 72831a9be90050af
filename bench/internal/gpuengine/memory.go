package gpuengine

import (
	"math/bits"
	"sync"

	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/internal/gpu"
)

// Place is one slot of a batch, in a GPU's memory.
type Place struct {
	device *device
	slot   gpu.Address
	// A tensor that outgrows the slot borrows a block, until the slot's next image.
	borrowed block
}

// block has 1<<class bytes. Class zero is no block.
type block struct {
	address gpu.Address
	class   int
}

// spareBlocks are kept because freeing GPU memory waits for every lane.
type spareBlocks struct {
	mu      sync.Mutex
	byClass [bits.UintSize][]block
}

// NewBatch makes room for a batch, dealing its slots out to the GPUs.
func (e *Engine) NewBatch(size int) ([]Place, error) {
	places, gpus := make([]Place, size), len(e.devices)
	for first := range min(size, gpus) {
		// Batches smaller than the number of GPUs would otherwise all go to the first few.
		d := e.devices[(e.dealt+first)%gpus]
		address, err := d.card.Allocate((size - first + gpus - 1) / gpus * e.config.TensorBytes)
		if err != nil {
			return nil, d.blame(err)
		}
		for i := first; i < size; i += gpus {
			places[i] = Place{device: d, slot: address + gpu.Address(i/gpus*e.config.TensorBytes)}
		}
	}
	e.dealt += size
	return places, nil
}

// BatchBytes is the size of all the batches' slots.
func (e *Engine) BatchBytes() int { return e.dealt * e.config.TensorBytes }

// Fetch copies a finished tensor to its Data.
func (e *Engine) Fetch(p *Place, t *decode.Tensor) error {
	t.Data = make([]byte, e.tensorBytes(t))
	return p.device.card.Read(t.Data, p.address())
}

func (p *Place) address() gpu.Address {
	if p.borrowed.class != 0 {
		return p.borrowed.address
	}
	return p.slot
}

// fit makes room for a tensor.
func (p *Place) fit(bytes int) error {
	d := p.device
	fits := bytes <= d.engine.config.TensorBytes
	if fits && p.borrowed.class == 0 {
		return nil
	}
	d.spare.mu.Lock()
	defer d.spare.mu.Unlock()
	if old := p.borrowed; old.class != 0 {
		d.spare.byClass[old.class], p.borrowed = append(d.spare.byClass[old.class], old), block{}
	}
	if fits {
		return nil
	}
	class := bits.Len(uint(bytes - 1))
	if spare := d.spare.byClass[class]; len(spare) > 0 {
		p.borrowed, d.spare.byClass[class] = spare[len(spare)-1], spare[:len(spare)-1]
		return nil
	}
	address, err := d.card.Allocate(1 << class)
	if err == nil {
		p.borrowed = block{address, class}
	}
	return err
}
