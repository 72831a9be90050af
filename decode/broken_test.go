package decode

import (
	"bytes"
	"image"
	"image/color"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

func TestBrokenImagesAreErrorsThatNameTheCause(t *testing.T) {
	whole := testkit.Read(t, "testdata/waves.jpg")
	tables, frame := bytes.Index(whole, []byte{0xff, 0xdb}), bytes.Index(whole, []byte{0xff, 0xc0})
	huge := slices.Clone(whole)
	copy(huge[frame+5:], []byte{0xf0, 0, 0xf0, 0})
	cases := []struct {
		want string
		data []byte
	}{
		{"empty", nil},
		{"not a JPEG", []byte("<html>404</html>")},
		{"truncated", whole[:100]},
		{"truncated", whole[:len(whole)/2]},
		{"truncated", whole[:len(whole)-30]}, // below the centre crop
		{"JPEG", append(slices.Clone(whole[:len(whole)/3]), 0xff, 0xd9)},
		{"truncated", testkit.Read(t, "testdata/formats/alpha.png")[:20]},
		{"61440x61440", huge},
		{"animated", testkit.Read(t, "testdata/animated.webp")},
	}
	for _, engine := range engines() {
		d := newDecoder(t, engine, "crop", sized(20, 20))
		want := mustDecode(t, d, whole, 0).Data
		for _, c := range cases {
			testkit.WantError(t, d.Decode(Source{Data: c.data}, 0, &Tensor{}), c.want)
			if !bytes.Equal(mustDecode(t, d, whole, 0).Data, want) {
				t.Errorf("%s decodes wrongly after a %s image", engine, c.want)
			}
		}
		if engine != "go" {
			noTables := slices.Concat(whole[:tables], whole[frame:])
			testkit.WantError(t, d.Decode(Source{Data: noTables}, 0, &Tensor{}), "corrupt JPEG", "Quantization table")
		}
	}
}

func TestHarmlessOdditiesAreTolerated(t *testing.T) {
	whole := testkit.Read(t, "testdata/waves.jpg")
	at := bytes.Index(whole, []byte{0xff, 0xc0})
	for _, engine := range engines() {
		d := newDecoder(t, engine, "none")
		for name, data := range map[string][]byte{
			"stray bytes before a marker": slices.Concat(whole[:at], []byte{1, 2, 3}, whole[at:]),
			"bytes after the end":         slices.Concat(whole, bytes.Repeat([]byte("padding"), 99)),
		} {
			if !bytes.Equal(mustDecode(t, d, data, 0).Data, mustDecode(t, d, whole, 0).Data) {
				t.Errorf("%s changed the pixels on %s", name, engine)
			}
		}
	}
}

// libjpeg writes to the C library's stderr, which only another process can capture.
func TestLibjpegPrintsNothing(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "BrokenImages|HarmlessOddities")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil || stderr.Len() > 0 {
		t.Errorf("error %v, and on stderr: %s", err, &stderr)
	}
}

func TestAnIndexPastThePaletteIsBlack(t *testing.T) {
	img := image.NewPaletted(image.Rect(0, 0, 40, 40), color.Palette{color.White})
	for i := range img.Pix {
		img.Pix[i] = 200
	}
	d := newDecoder(t, "go", "train")
	var tensor Tensor
	d.runImaging(img, d.options.Recipe.plan(img.Rect.Size(), d.rng), &tensor)
	if want := make([]byte, 3*224*224); !bytes.Equal(tensor.Data, want) {
		t.Error("the image is not black")
	}
}

// checkAnyBytes holds for every input: an error, or a tensor of the recipe's shape.
func checkAnyBytes(t *testing.T, d *Decoder, data []byte, seed uint64) {
	t.Helper()
	var tensor Tensor
	if err := d.Decode(Source{Data: data}, seed, &tensor); err == nil && len(tensor.Data) != 3*9*7 {
		t.Fatalf("a tensor of %d bytes from %x", len(tensor.Data), data)
	}
}

func TestDamagedImagesNeverCrash(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	for _, engine := range engines() {
		d := newDecoder(t, engine, "train", sized(9, 7))
		for _, path := range glob(t, "testdata/formats/*") {
			whole := testkit.Read(t, path)
			for range 60 {
				data := slices.Clone(whole)
				for range 1 + rng.IntN(3) {
					data[rng.IntN(len(data))] ^= 1 << rng.IntN(8)
				}
				checkAnyBytes(t, d, data, rng.Uint64())
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, path := range glob(f, "testdata/formats/*") {
		f.Add(testkit.Read(f, path), uint64(1))
	}
	f.Fuzz(func(t *testing.T, data []byte, seed uint64) {
		checkAnyBytes(t, newDecoder(t, "", "train", sized(9, 7)), data, seed)
	})
}
