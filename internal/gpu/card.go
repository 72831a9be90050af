package gpu

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"iter"
	"runtime"

	"github.com/iobound/iobound/internal/human"
)

//go:embed resize.ptx
var resizePTX string

// sleepWhileWaiting is CU_CTX_SCHED_BLOCKING_SYNC. By default a waiting thread spins, on a CPU that could decode.
const sleepWhileWaiting = 4

// ErrRefused means that nvJPEG would not decode one of some images. The GPU is still usable.
var ErrRefused = errors.New("nvJPEG refused an image")

// Address is a place in a GPU's memory.
type Address uint64

// Card is a GPU that has been opened for decoding, or a stand-in for one.
type Card interface {
	// Library names the decoder and its backend.
	Library() string
	// Hardware reports whether that is the card's JPEG decoder, and not its CUDA cores.
	Hardware() bool
	// MinBatch is the fewest JPEGs that Decode must get at once, or it decodes their Huffman code on the calling CPU.
	MinBatch() int
	// Allocate gives memory that lasts until Close.
	Allocate(bytes int) (Address, error)
	Read(to []byte, from Address) error
	NewLane(Format) (Lane, error)
	// Close frees everything, the lanes included. They must be idle.
	Close() error
}

// Lane turns images into tensors for one goroutine. Lanes overlap, and each call returns once its tensors are written.
type Lane interface {
	// Decode takes JPEGs. After ErrRefused no tensor is of any use.
	Decode([]Image) error
	// Upload takes rows of interleaved pixels, with the format's number of channels.
	Upload([]Image) error
	// Supports reports whether a JPEG's header is of a kind that Decode takes.
	Supports(jpeg []byte) bool
}

// Axis maps one direction of a tensor onto its image: output pixel i covers the source from
// Offset+i*Scale to Offset+(i+1)*Scale. Only source pixels in [Min, Max) are used.
type Axis struct {
	Size, Min, Max int32
	Offset, Scale  float32
}

// Image is the bytes of one image, and what to make of them.
type Image struct {
	Data          []byte
	Width, Height int
	X, Y          Axis
	Flip          bool
	Tensor        Address
}

// Format says how tensors are stored: as planes of float32, each level times Scale plus Bias, if
// AsFloat is 1, or else as interleaved bytes.
type Format struct {
	Channels, AsFloat int32
	Scale, Bias       [3]float32
}

// card has a context of its own, since destroying that frees all that it and nvJPEG ever allocated.
type card struct {
	cuda            *cuda
	context, kernel uintptr

	nvjpeg  *nvjpeg
	handle  uintptr
	backend int32
	lanes   []*lane
}

// OpenCard prepares a GPU for decoding. If the system has no libnvjpeg that works, it looks in a Python's packages. Tests replace it.
var OpenCard = func(ctx context.Context, cudaID int, python string) (Card, error) {
	return patiently(ctx, func() (Card, error) { return openCard(cudaID, nvjpegPaths(ctx, python), backends) })
}

func openCard(cudaID int, libraries iter.Seq[string], backends []int32) (Card, error) {
	driver, err := loadCUDA()
	switch {
	case errors.Is(err, ErrNoDriver):
		return nil, fmt.Errorf("%w; run on a machine with an NVIDIA GPU, or start the container with its GPUs (docker run --gpus all)", err)
	case err != nil:
		return nil, fmt.Errorf("CUDA does not start: %w; check it with nvidia-smi", err)
	case driver.none:
		return nil, errors.New("CUDA sees no GPU; iobound gpus lists what is installed")
	}
	c := &card{cuda: driver}
	if err := c.createContext(cudaID); err != nil {
		return nil, fmt.Errorf("GPU %d cannot be opened: %w; see iobound gpus", cudaID, err)
	}
	var module uintptr
	if err = c.do(
		func() int32 { return driver.loadModule(&module, resizePTX) },
		func() int32 { return driver.function(&c.kernel, module, "resize") },
	); err != nil {
		err = fmt.Errorf("GPU %d cannot load the resize kernel: %w; it needs a driver for CUDA 12 or later", cudaID, err)
	} else {
		err = c.startNVJPEG(libraries, backends)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *card) createContext(cudaID int) error {
	var device int32
	if err := c.cuda.check(c.cuda.device(&device, int32(cudaID))); err != nil {
		return err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer c.cuda.setContext(0)
	return c.cuda.check(c.cuda.createContext(&c.context, sleepWhileWaiting, device))
}

// startNVJPEG takes the first library and backend that decode an image. One may load and yet be
// too new for the driver, and a card may have a hardware decoder that its container hides.
func (c *card) startNVJPEG(libraries iter.Seq[string], backends []int32) error {
	var failure error
	for path := range libraries {
		library, err := loadNVJPEG(path)
		if errors.Is(err, ErrNoDriver) {
			continue
		}
		for i := 0; library != nil && i < len(backends); i++ {
			if err = c.tryNVJPEG(library, backends[i]); err == nil {
				return nil
			}
		}
		failure = cmp.Or(failure, fmt.Errorf("%s does not work here: %w; %s", path, err, howToGetNVJPEG))
	}
	return cmp.Or(failure, errors.New("libnvjpeg is neither on the library path nor among Python's packages; "+howToGetNVJPEG))
}

func (c *card) do(calls ...func() int32) error { return c.cuda.inContext(c.context, calls...) }

func (c *card) Hardware() bool { return c.backend == hardwareBackend }

func (c *card) MinBatch() int {
	if c.Hardware() {
		return 1
	}
	return minCoresBatch(c.nvjpeg.version())
}

func (c *card) Library() string {
	if c.Hardware() {
		return c.nvjpeg.name() + " on the hardware decoder"
	}
	return c.nvjpeg.name() + " on CUDA cores"
}

func (c *card) Allocate(bytes int) (Address, error) {
	var address uint64
	if err := c.do(func() int32 { return c.cuda.allocate(&address, uint64(bytes)) }); err != nil {
		return 0, fmt.Errorf("no %s of GPU memory: %w; lower --batch-size, use --pixels uint8, or free the GPU", human.Bytes(int64(bytes)), err)
	}
	return Address(address), nil
}

func (c *card) Read(to []byte, from Address) error {
	return c.do(func() int32 { return c.cuda.copyToHost(&to[0], uint64(from), uint64(len(to))) })
}

func (c *card) Close() error {
	return errors.Join(c.stopNVJPEG(), c.cuda.check(c.cuda.destroyContext(c.context)))
}
