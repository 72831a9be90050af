package gputest

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/iobound/iobound/internal/gpu"
)

// An address is an allocation's number above this many bits of offset.
const offsetBits = 40

// Cards stand in for GPUs that decode, with Go's decoder and the kernel's arithmetic.
type Cards struct {
	// Before, if set, sees each chunk of JPEGs, and may fail or delay it.
	Before func(cudaID int, chunk []gpu.Image) error
	// Unsupported, if set, picks out JPEGs that spoil their chunk and can be told by their header.
	Unsupported func(jpeg []byte) bool
	// MemoryBytes, if set, is the most that a card has.
	MemoryBytes int
	// CoresBatch, if set, makes them cards without a hardware decoder, and is their MinBatch.
	CoresBatch int

	mu     sync.Mutex
	opened []int
	open   int
}

// Install puts the cards in the place of the real ones for one test, which fails if it leaves one open.
func (c *Cards) Install(t *testing.T) {
	t.Helper()
	before := gpu.OpenCard
	gpu.OpenCard = func(_ context.Context, cudaID int, _ string) (gpu.Card, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.opened, c.open = append(c.opened, cudaID), c.open+1
		return &card{Cards: c, id: cudaID}, nil
	}
	t.Cleanup(func() {
		gpu.OpenCard = before
		// A pipeline that failed frees its memory in the background.
		for start := time.Now(); c.Open() > 0; time.Sleep(time.Millisecond) {
			if time.Since(start) > 10*time.Second {
				t.Fatalf("%d cards were left open", c.Open())
			}
		}
	})
}

// Open counts the cards that hold memory.
func (c *Cards) Open() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.open
}

// Used gives the CUDA ids that were ever opened.
func (c *Cards) Used() []int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(c.opened)))
}

type card struct {
	*Cards
	id          int
	allocations [][]byte
	allocated   int
}

func (*card) Library() string { return "a made-up decoder" }

func (c *card) Hardware() bool { return c.CoresBatch == 0 }

func (c *card) MinBatch() int { return max(1, c.CoresBatch) }

func (c *card) Allocate(size int) (gpu.Address, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.allocated += size; c.MemoryBytes > 0 && c.allocated > c.MemoryBytes {
		return 0, errors.New("out of memory")
	}
	c.allocations = append(c.allocations, make([]byte, size))
	return gpu.Address(len(c.allocations)) << offsetBits, nil
}

// at makes any use past the end of an allocation, or after Close, panic.
func (c *card) at(address gpu.Address) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.allocations[address>>offsetBits-1][address&(1<<offsetBits-1):]
}

func (c *card) Read(to []byte, from gpu.Address) error {
	copy(to, c.at(from)[:len(to)])
	return nil
}

func (c *card) NewLane(format gpu.Format) (gpu.Lane, error) { return lane{c, format}, nil }

func (c *card) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.allocations, c.open = nil, c.open-1
	return nil
}

type lane struct {
	*card
	format gpu.Format
}

func (l lane) Supports(data []byte) bool { return l.Unsupported == nil || !l.Unsupported(data) }

func (l lane) Decode(images []gpu.Image) error {
	if l.Before != nil {
		if err := l.Before(l.id, images); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(images, func(m gpu.Image) bool { return !l.Supports(m.Data) }) {
		return gpu.ErrRefused
	}
	for _, m := range images {
		decoded, err := jpeg.Decode(bytes.NewReader(m.Data))
		if err != nil {
			return gpu.ErrRefused
		}
		rgba := image.NewRGBA(decoded.Bounds())
		draw.Draw(rgba, rgba.Rect, decoded, image.Point{}, draw.Src)
		l.resize(m, rgba.RGBAAt)
	}
	return nil
}

func (l lane) Upload(images []gpu.Image) error {
	channels := int(l.format.Channels)
	for _, m := range images {
		l.resize(m, func(x, y int) color.RGBA {
			pixel := m.Data[(y*m.Width+x)*channels:]
			return color.RGBA{R: pixel[0], G: pixel[channels/2], B: pixel[channels-1]}
		})
	}
	return nil
}

func (l lane) resize(m gpu.Image, pixel func(x, y int) color.RGBA) {
	tensor, width, count, channels := l.at(m.Tensor), int(m.X.Size), int(m.X.Size*m.Y.Size), int(l.format.Channels)
	rows, columns := taps(m.Y), taps(m.X)
	if m.Flip {
		slices.Reverse(columns)
	}
	for i := range count {
		var sum [3]float64
		var total float64
		for _, y := range rows[i/width] {
			for _, x := range columns[i%width] {
				p, weight := pixel(x.at, y.at), y.weight*x.weight
				sum[0] += weight * float64(p.R)
				sum[1] += weight * float64(p.G)
				sum[2] += weight * float64(p.B)
				total += weight
			}
		}
		if channels == 1 {
			sum[0] = 0.299*sum[0] + 0.587*sum[1] + 0.114*sum[2]
		}
		for c := range channels {
			if level := float32(math.Round(sum[c] / total)); l.format.AsFloat == 1 {
				binary.NativeEndian.PutUint32(tensor[4*(c*count+i):], math.Float32bits(float32(level*l.format.Scale[c])+l.format.Bias[c]))
			} else {
				tensor[i*channels+c] = byte(level)
			}
		}
	}
}

// tap is a source pixel's part in an output pixel.
type tap struct {
	at     int
	weight float64
}

// taps gives those of a triangle filter, for each output pixel along an axis.
func taps(a gpu.Axis) [][]tap {
	all := make([][]tap, a.Size)
	radius := float64(max(a.Scale, 1))
	for i := range all {
		centre := float64(a.Offset) + (float64(i)+0.5)*float64(a.Scale) - 0.5
		for at := max(int(a.Min), int(centre-radius)); at < min(int(a.Max), int(centre+radius)+1); at++ {
			if weight := radius - math.Abs(float64(at)-centre); weight > 0 {
				all[i] = append(all[i], tap{at, weight})
			}
		}
	}
	return all
}

// NeedCard skips a test on a machine without a GPU.
func NeedCard(t *testing.T) {
	t.Helper()
	if devices, _ := gpu.Installed.Visible(); len(devices) == 0 {
		t.Skip("there is no GPU")
	}
}
