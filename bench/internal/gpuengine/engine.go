// Package gpuengine is the engines nvjpeg and hybrid, whose batches end in GPU memory.
//
// Workers queue JPEGs for a GPU's lanes, which decode them in chunks. What nvJPEG cannot take, and
// on engine hybrid what a full queue has over, a worker decodes itself and queues for upload.
package gpuengine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/internal/gpu"
)

// The engines' names.
const (
	NVJPEG = "nvjpeg"
	Hybrid = "hybrid"
)

const (
	// decodeLanes is two, so that one decodes while the other gathers and resizes. More only take turns.
	decodeLanes = 2
	// feedingCPUs are kept for each hardware decoder's reads and lanes, since a lane that waits for
	// a CPU idles a decoder worth dozens of them. CUDA cores decode slowly, and need only one.
	feedingCPUs = 7
	// minWorkers a GPU keep its queue full, however few the CPUs.
	minWorkers = 2
	// maxChunk is a multiple of the five, seven or eight engines that hardware decoders have.
	maxChunk = 280
	minChunk = 16
	// A chunk's files and its tensors each stay under a size.
	chunkFileBytes   = 48 << 20
	chunkTensorBytes = 256 << 20
	// stretch is how many times its sizes a chunk may take to reach a card's MinBatch.
	stretch = 2
)

// IsEngine reports whether an engine is one of this package's.
func IsEngine(name string) bool { return name == NVJPEG || name == Hybrid }

// ErrGPU marks the failure of a job that is the GPU's fault and not the image's.
var ErrGPU = errors.New("decoding on the GPU failed")

// Config describes an engine.
type Config struct {
	Name string
	// Options are complete, and name the engine for the CPUs.
	Options decode.Options
	// GPUs are CUDA's ids. Each batch is spread over all of them.
	GPUs   []int
	Python string
	// CPUs is how many the process may use.
	CPUs int
	// FileBytes and TensorBytes are those of a usual image.
	FileBytes, TensorBytes int
}

// chunk is the most images that a lane takes at once. It is minBatch or more, unless they are too large for that.
func (c Config) chunk(minBatch int) int {
	fitting := min(chunkFileBytes/max(c.FileBytes, 1), chunkTensorBytes/max(c.TensorBytes, 1))
	if stretch*fitting >= minBatch {
		fitting = max(fitting, minBatch)
	}
	return max(minChunk, min(maxChunk, fitting))
}

// Counts are the images that an engine has finished, by their route.
type Counts struct {
	// OnCPU are those that engine hybrid had no room for on the GPU, and FellBack those that nvJPEG cannot take.
	OnGPU, OnCPU, FellBack int
	// HuffmanOnCPU are those of OnGPU whose chunk was so small that nvJPEG did most of the work on a CPU.
	HuffmanOnCPU int
}

// Engine is some GPUs at work. It must be closed.
type Engine struct {
	config  Config
	devices []*device
	// tasks counts those not finished, and lanes the goroutines.
	tasks, lanes sync.WaitGroup
	// rescuing has room for as many refused images as may be decoded at once.
	rescuing chan struct{}
	// turns has room for as many workers as engine hybrid lets take on jobs.
	turns   chan struct{}
	buffers sync.Pool
	routes  [routes]atomic.Int64
	// huffmanOnCPU is that of Counts.
	huffmanOnCPU atomic.Int64
	// dealt counts the slots of all batches.
	dealt int
}

// Open starts an engine, or says what is missing.
func Open(ctx context.Context, config Config) (*Engine, error) {
	e := &Engine{config: config, rescuing: make(chan struct{}, max(1, config.CPUs))}
	e.buffers.New = func() any { return &decode.Tensor{} }
	e.devices = make([]*device, len(config.GPUs))
	// A card takes about a second.
	var opening errgroup.Group
	for i, id := range config.GPUs {
		opening.Go(func() error {
			card, err := gpu.OpenCard(ctx, id, config.Python)
			if err != nil {
				return err
			}
			e.devices[i] = newDevice(e, id, card)
			return e.devices[i].start()
		})
	}
	if err := opening.Wait(); err != nil {
		return nil, fmt.Errorf("engine %s cannot start: %w", config.Name, errors.Join(err, e.Close()))
	}
	spare := config.CPUs
	for _, d := range e.devices {
		spare -= map[bool]int{true: feedingCPUs, false: 1}[d.card.Hardware()]
	}
	e.turns = make(chan struct{}, max(spare, minWorkers*len(e.devices)))
	return e, nil
}

// Library names the GPUs' decoder.
func (e *Engine) Library() string { return e.devices[0].card.Library() }

// InFlight is how many images the engine can hold. With fewer to hand, its lanes would run short.
func (e *Engine) InFlight() (images int) {
	for _, d := range e.devices {
		images += cap(d.jpegs.tickets) * (decodeLanes + 2)
	}
	return images
}

// Counts may be called at any time.
func (e *Engine) Counts() Counts {
	return Counts{
		OnGPU: int(e.routes[onGPU].Load()), OnCPU: int(e.routes[onCPU].Load()), FellBack: int(e.routes[fellBack].Load()),
		HuffmanOnCPU: int(e.huffmanOnCPU.Load()),
	}
}

// Close finishes what was submitted, and frees all GPU memory. Nothing may be submitted meanwhile.
func (e *Engine) Close() (err error) {
	e.tasks.Wait()
	e.devices = slices.DeleteFunc(e.devices, func(d *device) bool { return d == nil })
	for _, d := range e.devices {
		close(d.jpegs.tickets)
		close(d.uploads.tickets)
	}
	e.lanes.Wait()
	for _, d := range e.devices {
		err = errors.Join(err, d.card.Close())
	}
	return err
}

func (e *Engine) format() gpu.Format {
	recipe := e.config.Options.Recipe
	f := gpu.Format{Channels: int32(recipe.Channels)}
	if e.config.Options.Pixels == "float32" {
		f.AsFloat = 1
	}
	for c := range recipe.Channels {
		f.Scale[c], f.Bias[c] = 1/recipe.Std[c], -recipe.Mean[c]/recipe.Std[c]
	}
	return f
}

func (e *Engine) tensorBytes(t *decode.Tensor) int {
	if e.config.Options.Pixels == "float32" {
		return 4 * t.Channels * t.Height * t.Width
	}
	return t.Channels * t.Height * t.Width
}
