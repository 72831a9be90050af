package gpuengine

import (
	"bytes"
	"encoding/binary"
	"image"
)

// The markers of ITU T.81, table B.1.
const (
	baselineFrame = 0xc0
	huffmanTables = 0xc4
	firstRestart  = 0xd0
	lastRestart   = 0xd7
	endOfImage    = 0xd9
	startOfScan   = 0xda
	quantTables   = 0xdb
	restartLength = 0xdd
	firstApp      = 0xe0
	adobeApp      = 0xee
	comment       = 0xfe
)

// plainJPEG gives the size of a whole baseline JPEG in grey or YCbCr with one scan. The hardware
// decoder reports no damage and paints over what is missing, so anything else is left to the CPU.
func plainJPEG(data []byte) (size image.Point, plain bool) {
	rest, isJPEG := bytes.CutPrefix(data, []byte{0xff, 0xd8})
	var frame []byte
	var hasHuffman, hasQuant bool
	for isJPEG && len(rest) >= 4 && rest[0] == 0xff {
		marker, end := rest[1], 2+int(binary.BigEndian.Uint16(rest[2:]))
		if end < 4 || end > len(rest) {
			break
		}
		segment := rest[4:end]
		switch rest = rest[end:]; {
		case marker == baselineFrame && frame == nil && plainFrame(segment):
			frame = segment
		case marker == huffmanTables:
			hasHuffman = true
		case marker == quantTables:
			hasQuant = true
		case marker == startOfScan && frame != nil && len(segment) > 0:
			size = image.Pt(int(binary.BigEndian.Uint16(frame[3:])), int(binary.BigEndian.Uint16(frame[1:])))
			return size, hasHuffman && hasQuant && segment[0] == frame[5] && runsToTheEnd(rest)
		case marker == adobeApp && len(segment) >= 12 && bytes.HasPrefix(segment, []byte("Adobe")) && segment[11] != 1:
			return size, false // the components are not YCbCr
		case marker != restartLength && (marker < firstApp || marker > comment):
			return size, false
		}
	}
	return size, false
}

// plainFrame accepts 8 bits of grey, or of 4:4:4, 4:2:2, 4:4:0 or 4:2:0.
func plainFrame(frame []byte) bool {
	const single = 0x11
	switch {
	case len(frame) < 9 || frame[0] != 8 || len(frame) != 6+3*int(frame[5]):
		return false
	case frame[5] == 1:
		return frame[7] == single
	}
	return frame[5] == 3 && frame[6] != 'R' && bytes.IndexByte([]byte{single, 0x21, 0x12, 0x22}, frame[7]) >= 0 && frame[10] == single && frame[13] == single
}

// runsToTheEnd reports whether the first marker in a scan, restarts aside, ends the image.
func runsToTheEnd(scan []byte) bool {
	for {
		at := bytes.IndexByte(scan, 0xff)
		if at < 0 || at+1 == len(scan) {
			return false
		}
		scan = scan[at+1:]
		if next := scan[0]; next != 0 && next != 0xff && (next < firstRestart || next > lastRestart) {
			return next == endOfImage
		}
	}
}
