package codec

import (
	"path/filepath"
	"strings"
)

var endings = []struct{ ending, format string }{
	{".jpg", "JPEG"}, {".jpeg", "JPEG"}, {".png", "PNG"}, {".webp", "WebP"}, {".bmp", "BMP"},
	{".tif", "TIFF"}, {".tiff", "TIFF"}, {".gif", "GIF"}, {".jpe", "JPEG"}, {".jfif", "JPEG"},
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
