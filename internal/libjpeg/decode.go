package libjpeg

// #cgo CFLAGS: -O2
// #cgo nocallback bridge_open
// #cgo nocallback bridge_decode
// #include "bridge.h"
import "C"

import (
	"bytes"
	"errors"
	"runtime"
	"unsafe"

	"github.com/iobound/iobound/internal/codec"
)

// errTruncated means that the data ended before the image did.
var errTruncated = errors.New("truncated JPEG: the data ends before the image does")

var endOfImage = []byte{0xff, 0xd9}

// Version is that of the libjpeg-turbo headers which this program was built with.
func Version() string { return C.GoString(C.bridge_version()) }

// Decoder decodes one image at a time, in two cgo calls: Open, then Decode.
type Decoder struct {
	c      *C.bridge_decoder
	pinned runtime.Pinner // libjpeg points into the data from Open until Decode
	data   []byte
}

// NewDecoder returns a decoder, which must be closed.
func NewDecoder() (*Decoder, error) {
	d := &Decoder{c: (*C.bridge_decoder)(C.calloc(1, C.sizeof_bridge_decoder))}
	if d.c == nil {
		return nil, errors.New("libjpeg: out of memory")
	}
	if C.bridge_init(d.c) != C.BRIDGE_OK {
		defer d.Close()
		return nil, errors.New("libjpeg: " + message(&d.c.errors))
	}
	return d, nil
}

// Open reads the header. The data must not change until Decode has returned.
func (d *Decoder) Open(data []byte) (width, height int, err error) {
	d.pinned.Unpin()
	if len(data) == 0 {
		return 0, 0, errTruncated
	}
	d.pinned.Pin(&data[0])
	d.data = data
	if err := d.check(C.bridge_open(d.c, (*C.uchar)(&data[0]), C.size_t(len(data)))); err != nil {
		return 0, 0, err
	}
	// Decoding stops at the foot of the crop, so it would miss a cut below that.
	if bytes.LastIndex(data[d.c.header_bytes:], endOfImage) < 0 {
		return 0, 0, errTruncated
	}
	return int(d.c.jpeg.image_width), int(d.c.jpeg.image_height), nil
}

// BufferBytes is what libjpeg will allocate for the opened image beside a few rows: for a progressive one, all its coefficients.
func (d *Decoder) BufferBytes() int64 { return int64(d.c.buffer_bytes) }

// Decode writes a crop of the opened image as rows of RGBX, stride bytes apart. It widens
// the crop by up to MaxWidening columns, and returns the first one that it wrote.
func (d *Decoder) Decode(r Request, pixels []byte, stride int) (left int, err error) {
	defer d.pinned.Unpin()
	pixels = pixels[:r.Height*stride]
	err = d.check(C.bridge_decode(d.c, C.int(r.Reduce), flag(r.Grey),
		C.JDIMENSION(r.X), C.JDIMENSION(r.Y), C.JDIMENSION(r.Width), C.JDIMENSION(r.Height),
		(*C.uchar)(unsafe.SliceData(pixels)), C.size_t(stride)))
	return int(d.c.x), err
}

// Check reads the opened image to its end, in place of Decode. It fails on damage that Decode
// would paint over, and returns any milder warning.
func (d *Decoder) Check() (warning string, err error) {
	defer d.pinned.Unpin()
	status := C.bridge_check(d.c)
	if status == C.BRIDGE_WARNED {
		return message(&d.c.errors), nil
	}
	return "", d.check(status)
}

// Close frees the decoder.
func (d *Decoder) Close() {
	d.pinned.Unpin()
	C.jpeg_destroy_decompress(&d.c.jpeg)
	C.free(unsafe.Pointer(d.c))
}

func (d *Decoder) check(status C.int) error {
	if status == C.BRIDGE_OK {
		return nil
	}
	defer C.jpeg_destroy_decompress(&d.c.jpeg) // its buffers may be large, and Open makes a new one
	switch name := codec.Unsupported(d.data); {
	case name != "" && (name != codec.ArithmeticJPEG || C.BRIDGE_ARITHMETIC == 0):
		return codec.UnsupportedError(name)
	case status == C.BRIDGE_TRUNCATED:
		return errTruncated
	case d.c.errors.manager.msg_code == C.JERR_FRACT_SAMPLE_NOTIMPL:
		return codec.UnsupportedError("JPEG with fractional subsampling")
	}
	return errors.New("corrupt JPEG: " + message(&d.c.errors))
}

func message(e *C.bridge_errors) string { return C.GoString(&e.message[0]) }

func flag(on bool) C.int {
	if on {
		return 1
	}
	return 0
}
