package decode

import (
	"bytes"
	"image"
	"image/png"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/libjpeg"
	"github.com/iobound/iobound/internal/testkit"
)

func engines() []string {
	if libjpeg.Version() == "" {
		return []string{"go"}
	}
	return []string{"go", "turbo", "fast"}
}

// newDecoder makes a decoder to uint8, after any edits to its options.
func newDecoder(tb testing.TB, engine, recipe string, edits ...func(*Options)) *Decoder {
	tb.Helper()
	r, err := NewRecipe(recipe)
	testkit.Check(tb, err)
	options := Options{Engine: engine, Recipe: r, Pixels: "uint8"}
	for _, edit := range edits {
		edit(&options)
	}
	d, err := New(options)
	testkit.Check(tb, err)
	tb.Cleanup(d.Close)
	return d
}

func sized(width, height int) func(*Options) {
	return func(o *Options) { o.Recipe.Width, o.Recipe.Height = width, height }
}

func mustDecode(tb testing.TB, d *Decoder, data []byte, seed uint64) *Tensor {
	tb.Helper()
	var tensor Tensor
	testkit.Check(tb, d.Decode(Source{Data: data}, seed, &tensor))
	return &tensor
}

func readRGB(tb testing.TB, path string) (pixels []byte) {
	tb.Helper()
	img, err := png.Decode(bytes.NewReader(testkit.Read(tb, path)))
	testkit.Check(tb, err)
	for y := range img.Bounds().Dy() {
		for x := range img.Bounds().Dx() {
			r, g, b, _ := img.At(x, y).RGBA()
			pixels = append(pixels, byte(r>>8), byte(g>>8), byte(b>>8))
		}
	}
	return pixels
}

func meanDifference(a, b []byte) (mean float64) {
	if len(a) != len(b) {
		return math.Inf(1)
	}
	for i := range a {
		mean += math.Abs(float64(a[i])-float64(b[i])) / float64(len(a))
	}
	return mean
}

func glob(tb testing.TB, pattern string) []string {
	tb.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		tb.Fatalf("nothing matches %s: %v", pattern, err)
	}
	return paths
}

func TestEveryFormatDecodesAsPillowDoes(t *testing.T) {
	for _, engine := range engines() {
		d := newDecoder(t, engine, "none")
		for _, path := range glob(t, "testdata/formats/*") {
			limit := 0.0
			if name := filepath.Base(path); name == "lossy.webp" || name == "alpha.webp" || engine == "go" && strings.HasSuffix(name, ".jpg") {
				limit = 2.5 // Go repeats chroma where libjpeg and libwebp interpolate it
			}
			got, want := mustDecode(t, d, testkit.Read(t, path), 0), readRGB(t, "testdata/pillow/"+filepath.Base(path)+".png")
			if off := meanDifference(got.Data, want); off > limit {
				t.Errorf("%s on %s is %.2f levels from Pillow", path, engine, off)
			}
		}
	}
}

func TestValRecipeMatchesTorchvision(t *testing.T) {
	for _, engine := range engines() {
		got := mustDecode(t, newDecoder(t, engine, "val", sized(56, 56)), testkit.Read(t, "testdata/waves.jpg"), 0)
		if off := meanDifference(got.Data, readRGB(t, "testdata/waves_val56.png")); off > 0.5 {
			t.Errorf("%s is %.2f levels from torchvision", engine, off)
		}
	}
}

func TestTurboAgreesWithTheReference(t *testing.T) {
	if libjpeg.Version() == "" {
		t.Skip("this build has no engine turbo")
	}
	compare := func(t *testing.T, paths []string, seeds uint64, limit float64, edits ...func(*Options)) {
		t.Helper()
		for _, recipe := range []string{"train", "val", "crop", "detect"} {
			turbo, reference := newDecoder(t, "turbo", recipe, edits...), newDecoder(t, "go", recipe, edits...)
			for _, path := range paths {
				for seed := range seeds {
					data := testkit.Read(t, path)
					if off := meanDifference(mustDecode(t, turbo, data, seed).Data, mustDecode(t, reference, data, seed).Data); off > limit {
						t.Errorf("%s, %s, seed %d: the engines are %.2f levels apart", path, recipe, seed, off)
					}
				}
			}
		}
	}
	t.Run("formats", func(t *testing.T) { compare(t, glob(t, "testdata/formats/*"), 1, 2) })
	t.Run("fine detail", func(t *testing.T) {
		compare(t, []string{"testdata/waves.jpg"}, 8, 0.6, func(o *Options) {
			if o.Recipe.Flip = true; o.Recipe.Width > 0 {
				o.Recipe.Width, o.Recipe.Height, o.Recipe.RandomCrop = 77, 45, true
			}
		})
	})
	t.Run("photographs", func(t *testing.T) { compare(t, glob(t, testkit.Shared(t, "photos/n01[4-7]*/*")), 1, 1.5) })
}

func TestReducedDecodingStaysInPlace(t *testing.T) {
	// On a steep ramp, a crop that is off by a pixel of the output is off by several levels.
	const width, height = 1003, 777
	ramp := make([]byte, 4*width*height)
	for i := range width * height {
		ramp[4*i], ramp[4*i+1] = byte(i%width*255/width), byte(i/width*255/height)
	}
	data, err := libjpeg.Encode(ramp, width, height, 98, false)
	if libjpeg.Version() == "" {
		t.Skip("this build has no engine turbo")
	}
	testkit.Check(t, err)
	for _, side := range []int{16, 40, 80} {
		turbo, reference := newDecoder(t, "turbo", "train", sized(side, side)), newDecoder(t, "go", "train", sized(side, side))
		for seed := range uint64(4) {
			if off := meanDifference(mustDecode(t, turbo, data, seed).Data, mustDecode(t, reference, data, seed).Data); off > 0.5 {
				t.Errorf("side %d, seed %d: %.2f levels from the reference", side, seed, off)
			}
			if turbo.pixels.Height > 7*side {
				t.Errorf("side %d, seed %d: %d rows were decoded, so the image was not reduced", side, seed, turbo.pixels.Height)
			}
		}
	}
}

func TestFloat32IsNormalisedAndPlanar(t *testing.T) {
	data := testkit.Read(t, "testdata/waves.jpg")
	for _, engine := range engines() {
		plain := mustDecode(t, newDecoder(t, engine, "train"), data, 3)
		d := newDecoder(t, engine, "train", func(o *Options) { o.Pixels = "float32" })
		values := mustDecode(t, d, data, 3).Float32()
		mean, std := []float64{0.485, 0.456, 0.406}, []float64{0.229, 0.224, 0.225}
		for i, level := range plain.Data {
			c := i % 3
			if got, want := values[c*224*224+i/3], (float64(level)/255-mean[c])/std[c]; math.Abs(float64(got)-want) > 1e-5 {
				t.Fatalf("%s: value %d is %v, want %v", engine, i, got, want)
			}
		}
	}
}

func TestOneChannelIsLuminance(t *testing.T) {
	for _, engine := range engines() {
		d := newDecoder(t, engine, "none", func(o *Options) { o.Recipe.Channels = 1 })
		var want []byte
		for rgb := readRGB(t, "testdata/pillow/grey.png.png"); len(rgb) > 0; rgb = rgb[3:] {
			want = append(want, rgb[0])
		}
		for _, name := range []string{"444.jpg", "cmyk.jpg", "grey.jpg", "alpha.png"} {
			if off := meanDifference(mustDecode(t, d, testkit.Read(t, "testdata/formats/"+name), 0).Data, want); off > 1 {
				t.Errorf("%s on %s is %.2f levels from Pillow's grey", name, engine, off)
			}
		}
	}
}

func TestRawPixelsFlipAndLandInTheGivenMemory(t *testing.T) {
	for _, engine := range engines() {
		d := newDecoder(t, engine, "none", func(o *Options) { o.Recipe.Flip = true })
		seen := map[string]int{}
		for seed := range uint64(200) {
			slot := make([]byte, 6)
			testkit.Check(t, d.Decode(Source{Data: []byte("abcdef"), Width: 2, Height: 1, Channels: 3}, seed, &Tensor{Data: slot}))
			seen[string(slot)]++
		}
		if len(seen) != 2 || seen["abcdef"] < 75 || seen["defabc"] < 75 {
			t.Errorf("%s gave %v, want the image and its mirror about equally often", engine, seen)
		}
	}
}

func TestSliversDecode(t *testing.T) {
	for _, engine := range engines() {
		for _, recipe := range []string{"train", "val", "crop", "detect", "none"} {
			d := newDecoder(t, engine, recipe)
			for _, size := range []image.Point{{1, 1}, {1, 9000}, {9000, 2}} {
				got := mustDecode(t, d, testkit.JPEG(size.X, size.Y, 90), 1)
				if len(got.Data) != 3*got.Width*got.Height || bytes.Count(got.Data, []byte{90}) != len(got.Data) {
					t.Errorf("%s, %s: a flat image of %v did not stay flat", engine, recipe, size)
				}
			}
		}
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for want, edit := range map[string]func(*Options){
		"unknown engine":     func(o *Options) { o.Engine = "quick" },
		"unknown pixel type": func(o *Options) { o.Pixels = "half" },
		"unknown recipe":     func(o *Options) { o.Recipe.Name = "test" },
		"1 or 3 channels":    func(o *Options) { o.Recipe.Channels = 224 },
		"out of range":       sized(0, 224),
		"crop area":          func(o *Options) { o.Recipe.Area[1] = math.NaN() },
		"aspect ratio":       func(o *Options) { o.Recipe.Aspect[0] = 0 },
		"crop size":          func(o *Options) { o.Recipe.Side = [2]int{-1, 30} },
		"deviation":          func(o *Options) { o.Recipe.Std[2] = 0 },
	} {
		options, err := Options{}.Complete()
		testkit.Check(t, err)
		edit(&options)
		_, err = New(options)
		testkit.WantError(t, err, want)
	}
}
