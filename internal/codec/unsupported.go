package codec

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
)

// signatures are of the formats that iobound knows and cannot decode.
var signatures = []struct {
	offset      int
	magic, name string
}{
	{0, "\xff\x0a", "JPEG XL"},
	{0, "\x00\x00\x00\x0cJXL \r\n\x87\n", "JPEG XL"},
	{0, "\xff\x4f\xff\x51", "JPEG 2000"},
	{0, "\x00\x00\x00\x0cjP  \r\n\x87\n", "JPEG 2000"},
	{0, "II\xbc\x01", "JPEG XR"},
	{0, "II+\x00", "BigTIFF"},
	{0, "MM\x00+", "BigTIFF"},
	{0, "v/1\x01", "OpenEXR"},
	{0, "#?RADIANCE", "Radiance HDR"},
	{0, "#?RGBE", "Radiance HDR"},
	{0, "8BPS", "Photoshop PSD"},
	{0, "qoif", "QOI"},
	{0, "DDS |", "DDS"},
	{0, "icns", "ICNS"},
	{0, "\x59\xa6\x6a\x95", "Sun raster"},
	{0, "\x01\xda\x00", "SGI"},
	{0, "\x01\xda\x01", "SGI"},
	{0, "\x0a\x05\x01", "PCX"},
	{0, "SIMPLE  =", "FITS"},
	{0, "\x93NUMPY", "NumPy array"},
	{8, "\x00\x00\x00\x04CgBI", "Apple's CgBI PNG"},
	{128, "DICM", "DICOM"},
}

var (
	netpbm = regexp.MustCompile(`^(P[1-6Ff]\s+[\d#]|P7\s+[A-Z#])`)
	// An icon starts with its type and a small count of images.
	icon = regexp.MustCompile(`^\x00\x00\x01\x00[\x01-\x20]\x00`)
)

// Unsupported names the codec of an image that Go's decoders cannot read for that reason alone, or returns "".
// It goes by the header, and so cannot tell whether the rest is whole.
func Unsupported(data []byte) string {
	switch Sniff(data) {
	case "JPEG":
		return jpegVariant(data)
	case "TIFF":
		return tiffVariant(data)
	case "BMP":
		return bmpVariant(data)
	}
	for _, s := range signatures {
		if len(data) > s.offset && bytes.HasPrefix(data[s.offset:], []byte(s.magic)) {
			return s.name
		}
	}
	switch head := data[:min(len(data), SniffBytes)]; {
	case netpbm.Match(head):
		return "PNM"
	case icon.Match(head):
		return "ICO"
	case bytes.HasSuffix(data, []byte("TRUEVISION-XFILE.\x00")):
		return "TGA"
	}
	return heifVariant(data)
}

// UnsupportedError is the failure of an image in a codec that Unsupported named.
func UnsupportedError(name string) error {
	return fmt.Errorf("unsupported codec: %s; convert the image to plain JPEG or PNG", name)
}

// heifVariant goes by the brands in the first box. Videos have that box too, with other brands.
func heifVariant(data []byte) string {
	if len(data) < 12 || string(data[4:8]) != "ftyp" {
		return ""
	}
	const longestBox = 256
	end := min(len(data), int(min(binary.BigEndian.Uint32(data), longestBox)))
	hasBrand := func(brands ...string) bool {
		for at := 8; at+4 <= end; at += 4 {
			if slices.Contains(brands, string(data[at:at+4])) {
				return true
			}
		}
		return false
	}
	switch {
	case hasBrand("avif", "avis"):
		return "AVIF"
	case hasBrand("heic", "heix", "heim", "heis", "hevc", "hevx"):
		return "HEIC"
	case hasBrand("mif1", "msf1"):
		return "HEIF"
	}
	return ""
}

func bmpVariant(data []byte) string {
	const os2Header = 12
	if binary.LittleEndian.Uint32(data[14:]) == os2Header {
		return "OS/2 BMP"
	}
	if len(data) < 34 {
		return ""
	}
	switch bits, compression := binary.LittleEndian.Uint16(data[28:]), binary.LittleEndian.Uint32(data[30:]); {
	case compression == 1 || compression == 2:
		return "BMP with RLE compression"
	case bits == 16:
		return "16-bit BMP"
	}
	return ""
}
