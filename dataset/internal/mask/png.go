package mask

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"hash/crc32"
	"image"
)

const (
	signatureBytes = 8
	// A chunk has its length and its type before its data, and a checksum after.
	chunkHead, chunkTail = 8, 4
	// These lie in the chunk IHDR.
	depthAt, colourAt = 16, 17
)

// PNG's colour types.
const (
	grey      = 0
	rgb       = 2
	indexed   = 3
	greyAlpha = 4
	rgbAlpha  = 6
)

// storedChannels are, for each colour type, the channels of the decoded image that the file holds.
var storedChannels = map[byte][]int{grey: {0}, rgb: {0, 1, 2}, indexed: {0}, greyAlpha: {0, 3}, rgbAlpha: {0, 1, 2, 3}}

// encodeLike writes an image that came from a valid PNG in that file's own depth and colour type. Package png
// picks those itself: it would turn a 1-bit mask's ones into 255, and drop an opaque alpha channel.
func encodeLike(out *bytes.Buffer, img image.Image, original []byte) error {
	var depth, colour byte
	out.Write(original[:signatureBytes])
	for rest := original[signatureBytes:]; string(rest[4:chunkHead]) != "IDAT"; {
		length := chunkHead + int(binary.BigEndian.Uint32(rest)) + chunkTail
		switch string(rest[4:chunkHead]) {
		case "IHDR":
			depth, colour = rest[depthAt], rest[colourAt]
			header := binary.BigEndian.AppendUint32(nil, uint32(img.Bounds().Dx()))
			header = binary.BigEndian.AppendUint32(header, uint32(img.Bounds().Dy()))
			writeChunk(out, "IHDR", append(header, depth, colour, 0, 0, 0))
		case "PLTE", "tRNS":
			out.Write(rest[:length])
		}
		rest = rest[length:]
	}
	var rows bytes.Buffer
	deflater := zlib.NewWriter(&rows)
	var row []byte
	for y := range img.Bounds().Dy() {
		const unfiltered = 0
		row = appendRow(append(row[:0], unfiltered), img, y, int(depth), colour)
		if _, err := deflater.Write(row); err != nil {
			return err
		}
	}
	err := deflater.Close()
	writeChunk(out, "IDAT", rows.Bytes())
	writeChunk(out, "IEND", nil)
	return err
}

func appendRow(row []byte, img image.Image, y, depth int, colour byte) []byte {
	pixels, stride, pixelBytes := storage(img)
	channels, sampleBytes := storedChannels[colour], depth/8
	for x := range img.Bounds().Dx() {
		pixel := pixels[y*stride+x*pixelBytes:]
		if depth >= 8 {
			for _, channel := range channels {
				row = append(row, pixel[channel*sampleBytes:][:sampleBytes]...)
			}
			continue
		}
		// Decoding stretches grey to 8 bits by repeating its bits, so the low ones are the stored value.
		value := pixel[0] & (1<<depth - 1)
		used := x * depth % 8
		if used == 0 {
			row = append(row, 0)
		}
		row[len(row)-1] |= value << (8 - depth - used)
	}
	return row
}

func writeChunk(out *bytes.Buffer, kind string, data []byte) {
	out.Write(binary.BigEndian.AppendUint32(nil, uint32(len(data))))
	start := out.Len()
	out.WriteString(kind)
	out.Write(data)
	out.Write(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(out.Bytes()[start:])))
}
