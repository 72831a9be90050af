package decode

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

// Pillow, cjpeg, djpeg and tiffcp wrote these files from waves.jpg.
func TestValidImagesOfOtherCodecsAreNamed(t *testing.T) {
	names := map[string]string{
		"a.ppm": "PNM", "a.jp2": "JPEG 2000", "os2.bmp": "OS/2 BMP", "big.tif": "BigTIFF", "zstd.tif": "TIFF with Zstandard compression",
		"float.tif": "TIFF of floating-point values", "cmyk.tif": "CMYK TIFF", "four.tif": "TIFF with 4 channels", "planar.tif": "TIFF with separate planes",
		"12bit.jpg": "12-bit JPEG", "lossless.jpg": "lossless JPEG", "arithmetic.jpg": "arithmetic-coded JPEG",
	}
	for _, engine := range engines() {
		d := newDecoder(t, engine, "train", sized(4, 4))
		for file, name := range names {
			err := d.Decode(Source{Data: testkit.Read(t, filepath.Join("testdata/unsupported", file))}, 0, &Tensor{})
			// What libjpeg can decode depends on its version and its build.
			if err != nil || engine == "go" || !strings.HasSuffix(file, ".jpg") {
				testkit.WantError(t, err, "unsupported codec: "+name+";")
			}
		}
	}
}

func TestDamageIsNotTakenForAnotherCodec(t *testing.T) {
	oddPrecision := testkit.Read(t, "testdata/waves.jpg")
	oddPrecision[bytes.Index(oddPrecision, []byte{0xff, 0xc0})+4] = 77
	tiff := testkit.Read(t, "testdata/formats/lzw.tiff")
	for _, engine := range engines() {
		d := newDecoder(t, engine, "none")
		for _, data := range [][]byte{oddPrecision, tiff[:len(tiff)/2], []byte("P6 is some text")} {
			if err := d.Decode(Source{Data: data}, 0, &Tensor{}); err == nil || strings.Contains(err.Error(), "unsupported codec") {
				t.Errorf("%s: %.12q: %v", engine, data, err)
			}
		}
	}
}
