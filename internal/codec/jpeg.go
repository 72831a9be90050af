package codec

import (
	"encoding/binary"
	"fmt"
)

// ArithmeticJPEG is the one name from Unsupported that most builds of libjpeg can decode.
const ArithmeticJPEG = "arithmetic-coded JPEG"

// Markers, from table B.1 of ITU-T T.81. The last is from T.87.
const (
	markerSOF0  = 0xc0
	markerDHT   = 0xc4
	markerJPG   = 0xc8
	markerDAC   = 0xcc
	markerSOF15 = 0xcf
	markerSOS   = 0xda
	markerSOF55 = 0xf7
)

// jpegFrame is what a JPEG's frame header says.
type jpegFrame struct {
	marker, bits, components byte
}

// The low bits of a frame's marker say how it is coded.
const (
	processMask  = 3
	progressive  = 2
	lossless     = 3
	hierarchical = 4
	arithmetic   = 8
)

// IsProgressiveJPEG reports whether a decoder must keep the whole image's coefficients from scan to scan.
func IsProgressiveJPEG(data []byte) bool {
	frame, found := readJPEGFrame(data)
	return found && frame.marker&processMask == progressive
}

// readJPEGFrame finds the frame header, if there is a whole one before the first scan.
func readJPEGFrame(data []byte) (frame jpegFrame, found bool) {
	for at := 2; at+4 <= len(data); {
		marker := data[at+1]
		if data[at] != 0xff || marker == 0xff || marker == 0 {
			at++ // decoders pass over stray bytes
			continue
		}
		end := at + 2 + int(binary.BigEndian.Uint16(data[at+2:]))
		if marker == markerSOS || end > len(data) || end < at+4 {
			break
		}
		if startsFrame(marker) {
			return parseFrame(marker, data[at+4:end])
		}
		at = end
	}
	return jpegFrame{}, false
}

func startsFrame(marker byte) bool {
	return marker == markerSOF55 || marker >= markerSOF0 && marker <= markerSOF15 && marker != markerDHT && marker != markerJPG && marker != markerDAC
}

func parseFrame(marker byte, segment []byte) (frame jpegFrame, found bool) {
	const componentsAt, componentBytes = 6, 3
	if len(segment) <= componentsAt || len(segment) != componentsAt+componentBytes*int(segment[componentsAt-1]) {
		return frame, false
	}
	return jpegFrame{marker: marker, bits: segment[0], components: segment[componentsAt-1]}, true
}

func jpegVariant(data []byte) string {
	f, found := readJPEGFrame(data)
	switch {
	case !found:
		return ""
	case f.marker == markerSOF55:
		return "JPEG-LS"
	case f.marker&processMask == lossless:
		return "lossless JPEG"
	case f.marker&hierarchical != 0:
		return "hierarchical JPEG"
	case f.bits == 12:
		return "12-bit JPEG"
	case f.components == 2 || f.components > 4:
		return fmt.Sprintf("JPEG with %d channels", f.components)
	case f.marker&arithmetic != 0:
		return ArithmeticJPEG
	}
	return ""
}
