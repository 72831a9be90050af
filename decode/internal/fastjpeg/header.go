package fastjpeg

import (
	"bytes"
	"encoding/binary"
)

// Markers, from table B.1 of ITU-T T.81.
const (
	markerPrefix = 0xff
	markerSOF0   = 0xc0
	markerSOF1   = 0xc1
	markerDHT    = 0xc4
	markerRST0   = 0xd0
	markerSOI    = 0xd8
	markerEOI    = 0xd9
	markerSOS    = 0xda
	markerDQT    = 0xdb
	markerDRI    = 0xdd
	markerAPP0   = 0xe0
	markerAPP14  = 0xee
	markerAPP15  = 0xef
	markerCOM    = 0xfe
)

const (
	// maxSide is libjpeg's.
	maxSide = 65500
	// tableNumbers is how many tables of one kind a file may define.
	tableNumbers = 4
	maxCodeBits  = 16
)

// Header describes a JPEG that this package can decode. It points into the file's bytes.
type Header struct {
	Width, Height int

	components int
	// lumaAcross and lumaDown count the luma blocks of an MCU. Each chroma component has one block.
	lumaAcross, lumaDown int
	// rowsAtOnce is how many rows of MCUs libjpeg reads together.
	rowsAtOnce int
	// quantisation is by component, in zigzag order.
	quantisation [3][]byte
	// codes is for luma, and then for chroma.
	codes           [2]codePair
	restartInterval int
	// scan runs from the first entropy-coded byte to the end of the file.
	scan []byte
}

// codePair is a component's Huffman codes as the file gives them: a count for each length, and then the symbols.
type codePair struct{ dc, ac []byte }

// parser holds what the segments before the scan have defined.
type parser struct {
	Header
	// frame has three bytes per component: its identifier, sampling factors and quantisation table.
	frame        []byte
	quantisation [tableNumbers][]byte
	dc, ac       [tableNumbers][]byte
	notYCbCr     bool
}

// Parse reads the header of a sequential Huffman-coded JPEG with one scan, in grey or in YCbCr at 4:4:4, 4:2:2 or 4:2:0.
// It refuses any other file, and all that libjpeg would refuse or have to repair.
func Parse(data []byte) (h Header, ok bool) {
	var p parser
	rest, ok := bytes.CutPrefix(data, []byte{markerPrefix, markerSOI})
	for ok && len(rest) >= 4 && rest[0] == markerPrefix {
		marker := rest[1]
		end := 2 + int(binary.BigEndian.Uint16(rest[2:]))
		if end < 4 || end > len(rest) {
			break
		}
		segment := rest[4:end]
		rest = rest[end:]
		if marker == markerSOS {
			p.scan = rest
			ok = p.readScanHeader(segment) && bytes.LastIndex(rest, []byte{markerPrefix, markerEOI}) >= 0
			return p.Header, ok
		}
		ok = p.readSegment(marker, segment)
	}
	return Header{}, false
}

func (p *parser) readSegment(marker byte, segment []byte) bool {
	switch marker {
	case markerSOF0, markerSOF1:
		return p.frame == nil && p.readFrame(segment)
	case markerDHT:
		return p.readCodes(segment)
	case markerDQT:
		return p.readQuantisation(segment)
	case markerDRI:
		if len(segment) != 2 {
			return false
		}
		p.restartInterval = int(binary.BigEndian.Uint16(segment))
	case markerAPP0:
		// libjpeg warns of any other version.
		return !bytes.HasPrefix(segment, []byte("JFIF\x00")) || bytes.HasPrefix(segment, []byte("JFIF\x00\x01"))
	case markerAPP14:
		const transformAt, yCbCr = 11, 1
		if len(segment) > transformAt && bytes.HasPrefix(segment, []byte("Adobe")) {
			p.notYCbCr = segment[transformAt] != yCbCr
		}
	default:
		return marker > markerAPP0 && marker <= markerAPP15 || marker == markerCOM
	}
	return true
}

// readFrame follows section B.2.2.
func (p *parser) readFrame(segment []byte) bool {
	const componentsAt = 6
	if len(segment) < componentsAt || segment[0] != 8 {
		return false
	}
	p.Height = int(binary.BigEndian.Uint16(segment[1:]))
	p.Width = int(binary.BigEndian.Uint16(segment[3:]))
	p.components = int(segment[5])
	p.frame = segment[componentsAt:]
	if min(p.Width, p.Height) < 1 || max(p.Width, p.Height) > maxSide || p.components == 0 || len(p.frame) != 3*p.components {
		return false
	}
	across, down := int(p.frame[1]>>4), int(p.frame[1]&15)
	switch p.components {
	case 1:
		// A scan of one component has one block in each MCU, whatever its sampling factors.
		p.lumaAcross, p.lumaDown, p.rowsAtOnce = 1, 1, down
		return min(across, down) >= 1 && max(across, down) <= 2
	case 3:
		p.lumaAcross, p.lumaDown, p.rowsAtOnce = across, down, 1
		luma, cb, cr := p.frame[0], p.frame[3], p.frame[6]
		distinct := luma != cb && luma != cr && cb != cr
		return distinct && luma != 'R' && down >= 1 && down <= across && across <= 2 && p.frame[4] == 0x11 && p.frame[7] == 0x11
	}
	return false
}

// readQuantisation follows section B.2.4.1, for steps of 8 bits.
func (p *parser) readQuantisation(segment []byte) bool {
	const tableBytes = 1 + 64
	for ; len(segment) >= tableBytes && segment[0] < tableNumbers; segment = segment[tableBytes:] {
		p.quantisation[segment[0]] = segment[1:tableBytes]
	}
	return len(segment) == 0
}

// readCodes follows section B.2.4.2.
func (p *parser) readCodes(segment []byte) bool {
	for len(segment) > maxCodeBits {
		class, number := segment[0]>>4, segment[0]&15
		symbols := 0
		for _, count := range segment[1:][:maxCodeBits] {
			symbols += int(count)
		}
		end := 1 + maxCodeBits + symbols
		if class > 1 || number >= tableNumbers || symbols > 256 || end > len(segment) {
			return false
		}
		if class == 0 {
			p.dc[number] = segment[1:end]
		} else {
			p.ac[number] = segment[1:end]
		}
		segment = segment[end:]
	}
	return len(segment) == 0
}

// readScanHeader follows section B.2.3.
func (p *parser) readScanHeader(segment []byte) bool {
	const allCoefficients = "\x00\x3f\x00"
	if p.frame == nil || len(segment) != 4+2*p.components || int(segment[0]) != p.components || !bytes.HasSuffix(segment, []byte(allCoefficients)) {
		return false
	}
	for c := range p.components {
		identifier, steps := p.frame[3*c], p.frame[3*c+2]
		dc, ac := segment[2+2*c]>>4, segment[2+2*c]&15
		if segment[1+2*c] != identifier || max(steps, dc, ac) >= tableNumbers || p.quantisation[steps] == nil || p.dc[dc] == nil || p.ac[ac] == nil {
			return false
		}
		p.Header.quantisation[c] = p.quantisation[steps]
		codes := codePair{p.dc[dc], p.ac[ac]}
		if c == 2 && !codes.equal(p.codes[1]) {
			return false
		}
		p.codes[min(c, 1)] = codes
	}
	return p.components == 1 || !p.notYCbCr
}

func (c codePair) equal(other codePair) bool {
	return bytes.Equal(c.dc, other.dc) && bytes.Equal(c.ac, other.ac)
}

// blocks counts those of an MCU.
func (h *Header) blocks() int { return h.lumaAcross*h.lumaDown + h.components - 1 }
