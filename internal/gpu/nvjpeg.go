package gpu

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"slices"
)

const (
	// coresBackend is NVJPEG_BACKEND_GPU_HYBRID, which every card has.
	coresBackend    = 2
	hardwareBackend = 3
	interleavedRGB  = 5
	// createFlags is NVJPEG_FLAGS_HW_DECODE_NO_PIPELINE. The lanes do the overlapping, and beside training that is half as fast again.
	createFlags = 1

	allocatorFailure = 5
	testImageSide    = 64
)

// These are Card.MinBatch without a hardware decoder, as nvjpeg.h gives it from 12.3 on and in older versions.
const (
	RecentMinBatch = 51
	OlderMinBatch  = 101
)

// backends are in the order of preference.
var backends = []int32{hardwareBackend, coresBackend}

// nvjpegImage is nvjpegImage_t. Interleaved pixels use only the first channel.
type nvjpegImage struct {
	channel [4]Address
	pitch   [4]uint64
}

// nvjpeg is the part of the library that decodes batches.
type nvjpeg struct {
	property      func(kind int32, value *int32) int32
	create        func(backend int32, deviceAllocator, pinnedAllocator uintptr, flags uint32, handle *uintptr) int32
	destroy       func(handle uintptr) int32
	createState   func(handle uintptr, state *uintptr) int32
	destroyState  func(state uintptr) int32
	createHeader  func(handle uintptr, header *uintptr) int32
	destroyHeader func(header uintptr) int32
	parseHeader   func(handle uintptr, data *byte, length uint64, header uintptr) int32
	supported     func(handle, header uintptr, unsupported *int32) int32
	startBatches  func(handle, state uintptr, size, threads, format int32) int32
	decodeBatch   func(handle, state uintptr, data **byte, lengths *uint64, to *nvjpegImage, stream uintptr) int32
}

func loadNVJPEG(path string) (*nvjpeg, error) {
	l, err := openLibrary(path)
	if err != nil {
		return nil, err
	}
	n := &nvjpeg{}
	l.required(&n.property, "nvjpegGetProperty")
	l.required(&n.create, "nvjpegCreateEx")
	l.required(&n.destroy, "nvjpegDestroy")
	l.required(&n.createState, "nvjpegJpegStateCreate")
	l.required(&n.destroyState, "nvjpegJpegStateDestroy")
	l.required(&n.createHeader, "nvjpegJpegStreamCreate")
	l.required(&n.destroyHeader, "nvjpegJpegStreamDestroy")
	l.required(&n.parseHeader, "nvjpegJpegStreamParseHeader")
	l.required(&n.supported, "nvjpegDecodeBatchedSupported")
	l.required(&n.startBatches, "nvjpegDecodeBatchedInitialize")
	l.required(&n.decodeBatch, "nvjpegDecodeBatched")
	if l.err != nil {
		return nil, l.err
	}
	return n, nil
}

func (n *nvjpeg) version() (version [3]int32) {
	for part := range version {
		n.property(int32(part), &version[part])
	}
	return version
}

func minCoresBatch(version [3]int32) int {
	if slices.Compare(version[:], []int32{12, 3}) >= 0 {
		return RecentMinBatch
	}
	return OlderMinBatch
}

func (n *nvjpeg) name() string {
	version := n.version()
	return fmt.Sprintf("nvJPEG %d.%d.%d", version[0], version[1], version[2])
}

// nvjpegStatus is an nvjpegStatus_t other than success.
type nvjpegStatus int32

func (s nvjpegStatus) Error() string {
	names := map[nvjpegStatus]string{
		1: "not initialised", 2: "invalid parameter", 3: "bad JPEG", 4: "JPEG not supported", allocatorFailure: "out of memory",
		6: "execution failed", 7: "not for this GPU", 8: "internal error", 9: "not implemented", 10: "incomplete bitstream",
	}
	return fmt.Sprintf("nvJPEG gives status %d (%s)", int32(s), names[s])
}

// call is do for nvJPEG's functions, which have codes of their own.
func (c *card) call(calls ...func() int32) error {
	var status int32
	err := c.do(func() int32 {
		for i := 0; status == 0 && i < len(calls); i++ {
			status = calls[i]()
		}
		return 0
	})
	if status != 0 {
		return nvjpegStatus(status)
	}
	return err
}

func (c *card) tryNVJPEG(library *nvjpeg, backend int32) error {
	c.nvjpeg, c.backend = library, backend
	err := c.call(func() int32 { return library.create(backend, 0, 0, createFlags, &c.handle) })
	if err != nil {
		c.handle = 0
	} else if err = c.decodeTestImage(); err != nil {
		err = errors.Join(err, c.stopNVJPEG())
	}
	return err
}

// decodeTestImage leaves its lane idle, for NewLane to hand out: a decoder's state takes long to make.
func (c *card) decodeTestImage() error {
	var data bytes.Buffer
	if err := jpeg.Encode(&data, image.NewRGBA(image.Rect(0, 0, testImageSide, testImageSide)), nil); err != nil {
		return err
	}
	l, err := c.NewLane(Format{Channels: 1})
	if err != nil {
		return err
	}
	tensor, err := c.Allocate(1)
	if err != nil {
		return err
	}
	corner := Axis{Size: 1, Max: 1, Scale: 1}
	c.lanes[0].spare = true
	return l.Decode([]Image{{Data: data.Bytes(), Width: testImageSide, Height: testImageSide, X: corner, Y: corner, Tensor: tensor}})
}

func (c *card) stopNVJPEG() (err error) {
	destroy := func(function func(uintptr) int32, object uintptr) {
		if object != 0 {
			err = errors.Join(err, c.call(func() int32 { return function(object) }))
		}
	}
	if c.handle == 0 {
		return nil
	}
	for _, l := range c.lanes {
		destroy(c.nvjpeg.destroyHeader, l.header)
		destroy(c.nvjpeg.destroyState, l.state)
	}
	destroy(c.nvjpeg.destroy, c.handle)
	c.lanes, c.handle = nil, 0
	return err
}
