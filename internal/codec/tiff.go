package codec

import (
	"encoding/binary"
	"fmt"
)

// Tags, from TIFF 6.0.
const (
	tagBitsPerSample   = 258
	tagCompression     = 259
	tagPhotometric     = 262
	tagFillOrder       = 266
	tagSamplesPerPixel = 277
	tagPlanar          = 284
	tagT4Options       = 292
	tagExtraSamples    = 338
	tagSampleFormat    = 339
)

// These name the values that Go's decoder lacks.
var (
	tiffCompressions = map[uint32]string{
		2: "CCITT RLE", 6: "old JPEG", 7: "JPEG", 32809: "ThunderScan", 32909: "PixarLog", 33003: "JPEG 2000", 33005: "JPEG 2000",
		34661: "JBIG", 34676: "SGILog", 34677: "SGILog", 34712: "JPEG 2000", 34887: "LERC", 34892: "JPEG", 34925: "LZMA",
		50000: "Zstandard", 50001: "WebP", 50002: "JPEG XL", 52546: "JPEG XL",
	}
	tiffColours = map[uint32]string{5: "CMYK", 6: "YCbCr", 8: "Lab", 9: "Lab", 10: "Lab", 32803: "camera raw", 34892: "camera raw"}
	tiffSamples = map[uint32]string{2: "signed", 3: "floating-point"}
)

func tiffVariant(data []byte) string {
	const rgb, group3, group4 = 2, 3, 4
	tags := tiffTags(data)
	compression, bits, channels := tags[tagCompression], tags[tagBitsPerSample], tags[tagSamplesPerPixel]
	isRGB := tags[tagPhotometric] == rgb
	hasAlpha := isRGB && channels == 4 && tags[tagExtraSamples] != 0
	switch {
	case tiffCompressions[compression] != "":
		return "TIFF with " + tiffCompressions[compression] + " compression"
	case compression == group3 && tags[tagT4Options] != 0:
		return "TIFF with 2D or padded CCITT Group 3 compression"
	case tiffColours[tags[tagPhotometric]] != "":
		return tiffColours[tags[tagPhotometric]] + " TIFF"
	case tiffSamples[tags[tagSampleFormat]] != "":
		return "TIFF of " + tiffSamples[tags[tagSampleFormat]] + " values"
	case bits > 1 && bits <= 64 && bits != 8 && bits != 16:
		return fmt.Sprintf("%d-bit TIFF", bits)
	case channels > 1 && tags[tagPlanar] == 2:
		return "TIFF with separate planes"
	case channels > 1 && !hasAlpha && (!isRGB || channels != 3):
		return fmt.Sprintf("TIFF with %d channels", channels)
	case tags[tagFillOrder] == 2 && compression != group3 && compression != group4:
		return "TIFF with reversed bits"
	}
	return ""
}

// tiffTags has the first value of each of the first image's numeric tags, as far as they can be read.
func tiffTags(data []byte) map[uint16]uint32 {
	const entryBytes, typeShort, typeLong = 12, 3, 4
	var order binary.ByteOrder = binary.LittleEndian
	if data[0] == 'M' {
		order = binary.BigEndian
	}
	// Past the end there are zeros.
	at := func(offset int64) []byte {
		var four [4]byte
		copy(four[:], data[min(offset, int64(len(data))):])
		return four[:]
	}
	tags := map[uint16]uint32{}
	directory := int64(order.Uint32(at(4)))
	for i := range int64(order.Uint16(at(directory))) {
		entry := directory + 2 + i*entryBytes
		tag, kind, count := order.Uint16(at(entry)), order.Uint16(at(entry+2)), order.Uint32(at(entry+4))
		value := at(entry + 8)
		switch {
		case kind == typeShort && count > 2:
			tags[tag] = uint32(order.Uint16(at(int64(order.Uint32(value)))))
		case kind == typeShort:
			tags[tag] = uint32(order.Uint16(value))
		case kind == typeLong && count == 1:
			tags[tag] = order.Uint32(value)
		}
	}
	return tags
}
