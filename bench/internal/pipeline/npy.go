package pipeline

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"github.com/iobound/iobound/decode"
)

// writeNPY writes tensors as one array of NumPy's format 1.0: NCHW for float32 and NHWC for
// uint8. Smaller images are padded with zeros on the right and below, as detectors batch them.
func writeNPY(to io.Writer, tensors []decode.Tensor, pixels string) error {
	channels, height, width := tensors[0].Channels, 0, 0
	for _, t := range tensors {
		height = max(height, t.Height)
		width = max(width, t.Width)
	}
	dtype, shape, planes, pixelBytes := "|u1", []any{len(tensors), height, width, channels}, 1, channels
	if pixels == "float32" {
		dtype, shape, planes, pixelBytes = "=f4", []any{len(tensors), channels, height, width}, channels, 4
		if binary.NativeEndian.Uint16([]byte{1, 0}) == 1 {
			dtype = "<f4"
		}
	}
	const magic = "\x93NUMPY\x01\x00"
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': %s, }", dtype, fmt.Sprintf("(%d, %d, %d, %d)", shape...))
	header += strings.Repeat(" ", 63-(len(magic)+2+len(header))%64) + "\n"

	// A bufio.Writer keeps its first error for Flush.
	w := bufio.NewWriter(to)
	_, _ = w.Write(append(binary.LittleEndian.AppendUint16([]byte(magic), uint16(len(header))), header...))
	row := make([]byte, width*pixelBytes)
	for _, t := range tensors {
		for plane := range planes {
			for y := range height {
				clear(row)
				if y < t.Height {
					copy(row, t.Data[(plane*t.Height+y)*t.Width*pixelBytes:][:t.Width*pixelBytes])
				}
				_, _ = w.Write(row)
			}
		}
	}
	return w.Flush()
}
