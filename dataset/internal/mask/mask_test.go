package mask

import (
	"bytes"
	"compress/zlib"
	"image"
	"image/color"
	"image/gif"
	"math/rand/v2"
	"reflect"
	"testing"

	"golang.org/x/image/tiff"

	"github.com/iobound/iobound/internal/testkit"
)

const width, height = 13, 7

// noise is a PNG of random pixels.
func noise(depth, colour byte) []byte {
	rng := rand.NewChaCha8([32]byte{depth, colour})
	random := func(count int) []byte {
		data := make([]byte, count)
		_, _ = rng.Read(data)
		return data
	}
	var rows, file bytes.Buffer
	deflater := zlib.NewWriter(&rows)
	for range height {
		_, _ = deflater.Write(append([]byte{0}, random((width*len(storedChannels[colour])*int(depth)+7)/8)...))
	}
	_ = deflater.Close()
	file.WriteString("\x89PNG\r\n\x1a\n")
	writeChunk(&file, "IHDR", []byte{0, 0, 0, width, 0, 0, 0, height, depth, colour, 0, 0, 0})
	if colour == indexed {
		// All classes share one colour.
		writeChunk(&file, "PLTE", make([]byte, 3<<depth))
		writeChunk(&file, "tRNS", []byte{0})
	}
	writeChunk(&file, "IDAT", rows.Bytes())
	writeChunk(&file, "IEND", nil)
	return file.Bytes()
}

func everyKind(tb testing.TB) (files [][]byte) {
	tb.Helper()
	for colour, depths := range map[byte][]byte{grey: {1, 2, 4, 8, 16}, indexed: {1, 2, 4, 8}, rgb: {8, 16}, greyAlpha: {8, 16}, rgbAlpha: {8, 16}} {
		for _, depth := range depths {
			files = append(files, noise(depth, colour))
		}
	}
	var asTIFF, asGIF bytes.Buffer
	testkit.Check(tb, tiff.Encode(&asTIFF, decoded(tb, noise(16, grey)), nil))
	paletted := decoded(tb, noise(1, indexed)).(*image.Paletted)
	paletted.Palette = color.Palette{color.Black, color.White}
	testkit.Check(tb, gif.Encode(&asGIF, paletted, nil))
	return append(files, asTIFF.Bytes(), asGIF.Bytes())
}

func decoded(tb testing.TB, data []byte) image.Image {
	tb.Helper()
	img, _, err := image.Decode(bytes.NewReader(data))
	testkit.Check(tb, err)
	return img
}

// stored is a pixel's index, or else its colour.
func stored(img image.Image, x, y int) any {
	if paletted, ok := img.(*image.Paletted); ok {
		return paletted.ColorIndexAt(x, y)
	}
	return img.At(x, y)
}

func TestEachPixelIsTheOneUnderItsCentre(t *testing.T) {
	for _, file := range everyKind(t) {
		for _, size := range []image.Point{{width, height}, {5, 3}, {1, 1}, {31, 17}} {
			data, err := Resize(file, size)
			testkit.Check(t, err)
			before, after := decoded(t, file), decoded(t, data)
			if after.Bounds().Size() != size || !reflect.DeepEqual(before.ColorModel(), after.ColorModel()) || file[1] == 'P' && !bytes.Equal(file[24:26], data[24:26]) {
				t.Fatalf("%q became %q", file[:26], data[:26])
			}
			for i := range size.X * size.Y {
				x, y := i%size.X, i/size.X
				oldX, oldY := int((float64(x)+0.5)*width/float64(size.X)), int((float64(y)+0.5)*height/float64(size.Y))
				if stored(after, x, y) != stored(before, oldX, oldY) {
					t.Fatalf("%q at %v: pixel %d, %d differs", file[:26], size, x, y)
				}
			}
		}
	}
}

func FuzzResize(f *testing.F) {
	for _, file := range everyKind(f) {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		header, _, err := image.DecodeConfig(bytes.NewReader(file))
		if err != nil || max(header.Width, header.Height) > 256 || min(header.Width, header.Height) < 1 {
			return
		}
		if data, err := Resize(file, image.Pt(3, 2)); err == nil && decoded(t, data).Bounds().Size() != image.Pt(3, 2) {
			t.Error("the size is wrong")
		}
	})
}
