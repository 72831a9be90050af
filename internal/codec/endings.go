package codec

import (
	"path/filepath"
	"strings"
)

var endings = []struct{ ending, format string }{
	{".jpg", "JPEG"}, {".jpeg", "JPEG"}, {".png", "PNG"}, {".webp", "WebP"}, {".bmp", "BMP"},
	{".tif", "TIFF"}, {".tiff", "TIFF"}, {".gif", "GIF"}, {".jpe", "JPEG"}, {".jfif", "JPEG"},
	// These cannot be decoded. They count as images so that each fails by name, and none goes missing unseen.
	{".avif", "AVIF"}, {".heic", "HEIC"}, {".heif", "HEIF"}, {".jxl", "JPEG XL"}, {".jp2", "JPEG 2000"}, {".j2k", "JPEG 2000"},
	{".ppm", "PNM"}, {".pgm", "PNM"}, {".pbm", "PNM"}, {".pnm", "PNM"},
}

// Named returns the format that a name's ending claims, in any case, or "".
func Named(name string) string {
	ending := filepath.Ext(name)
	for _, known := range endings {
		if len(ending) == len(known.ending) && strings.EqualFold(ending, known.ending) {
			return known.format
		}
	}
	return ""
}

// HasEnding reports whether a name ends as an image's does.
func HasEnding(name string) bool { return Named(name) != "" }

// IsClutter matches what file managers and archivers leave behind, such as ._photo.jpg.
func IsClutter(name string) bool {
	return strings.HasPrefix(name, ".") || name == "__MACOSX" || len(name) == len("Thumbs.db") && strings.EqualFold(name, "Thumbs.db")
}
