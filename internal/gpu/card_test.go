package gpu

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"image/jpeg"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/iobound/iobound/internal/testkit"
)

func TestThePTXIsThatOfItsSource(t *testing.T) {
	header, _, _ := strings.Cut(resizePTX, "\n")
	if !strings.Contains(header, fmt.Sprintf("%x", sha256.Sum256(testkit.Read(t, "resize.cu")))) {
		t.Error("resize.cu has changed: run scripts/make_ptx.sh")
	}
	// A newer PTX would need a newer driver than the docs promise.
	testkit.WantText(t, resizePTX, ".version 8.0\n", fmt.Sprintf("resize_param_1[%d]", unsafe.Sizeof(Format{})), fmt.Sprintf(", %d;", unsafe.Sizeof(kernelImage{})))
}

func TestTheLibraryIsLookedForInPythonsPackagesLast(t *testing.T) {
	want := []string{"site/nvidia/cu13/lib/libnvjpeg.so.13", "site/nvidia/nvjpeg/lib/libnvjpeg.so.12", "site/torchvision.libs/libnvjpeg.36e1.so.13", "lib/libnvjpeg.so.12"}
	files := map[string][]byte{"lib/libnvjpeg2k.so.0": nil, "lib/libnvjpeg_static.a": nil, "cuda/lib64/libnvjpeg.so.12": nil}
	for _, name := range want {
		files[name] = nil
	}
	root := testkit.Files(t, files)
	t.Setenv("CUDA_HOME", filepath.Join(root, "cuda"))
	t.Chdir(root)
	python := testkit.FakePython(t, fmt.Sprintf("for f in . %[1]s/site %[1]s; do echo %s$f; done", root, folderMark))
	for range nvjpegPaths(t.Context(), python) {
		break
	}
	if _, err := os.Stat(python + ".requests"); err == nil {
		t.Error("Python ran though the first library would do")
	}
	var got []string
	for path := range nvjpegPaths(t.Context(), python) {
		got = append(got, strings.TrimPrefix(path, root+"/"))
	}
	if want = slices.Concat([]string{"libnvjpeg.so.13", "libnvjpeg.so.12", "libnvjpeg.so.11", "cuda/lib64/libnvjpeg.so.12"}, want); !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestAMissingLibraryIsNamedWithItsCure(t *testing.T) {
	err := (&card{}).startNVJPEG(slices.Values([]string{filepath.Join(t.TempDir(), "libnvjpeg.so.13")}), backends)
	testkit.WantError(t, err, "libnvjpeg is neither", "--python", "pip install")
}

func TestAMissingDriverIsNamedWithItsCure(t *testing.T) {
	if _, err := loadCUDA(); err == nil {
		t.Skip("there is a driver")
	}
	_, err := OpenCard(t.Context(), 0, "")
	testkit.WantError(t, err, "libcuda.so.1", "--gpus all")
}

func TestEveryBackendAndPythonsLibraryDecodeOnARealCard(t *testing.T) {
	if devices, _ := Installed.Visible(); len(devices) == 0 {
		t.Skip("there is no GPU")
	}
	check := func(t *testing.T, libraries []string, backends []int32) {
		t.Helper()
		c, err := openCard(0, slices.Values(libraries), backends)
		testkit.Check(t, err)
		defer func() { testkit.Check(t, c.Close()) }()
		l, err := c.NewLane(Format{Channels: 1})
		testkit.Check(t, err)
		// nvJPEG's CUDA cores only take part in larger batches.
		images, got := make([]Image, 200), make([]byte, 200)
		tensors, err := c.Allocate(len(got))
		testkit.Check(t, err)
		whole := Axis{Size: 1, Max: 80, Scale: 80}
		for i := range images {
			images[i] = Image{Data: testkit.JPEG(80, 80, byte(i)), Width: 80, Height: 80, X: whole, Y: whole, Tensor: tensors + Address(i)}
		}
		testkit.Check(t, l.Decode(images))
		testkit.Check(t, c.Read(got, tensors))
		for i, level := range got {
			if int(level) != i {
				t.Fatalf("%s: image %d has level %d", c.Library(), i, level)
			}
		}
		progressive := testkit.Read(t, "../../decode/testdata/formats/progressive.jpg")
		if !l.Supports(images[0].Data) || c.Hardware() && l.Supports(progressive) {
			t.Errorf("%s is wrong about what it supports", c.Library())
		}
		t.Log(c.Library())
	}
	everywhere := slices.Collect(nvjpegPaths(t.Context(), ""))
	t.Run("best", func(t *testing.T) { check(t, everywhere, backends) })
	t.Run("after a backend that fails", func(t *testing.T) { check(t, everywhere, []int32{99, coresBackend}) })
	t.Run("python", func(t *testing.T) { check(t, nvjpegOfPython(t.Context(), testkit.Python(t)), backends) })
}

func TestCUDACoresNeedTheBatchThatTheirHeaderNames(t *testing.T) {
	for version, want := range map[[3]int32]int{{11, 9, 0}: 101, {12, 2, 9}: 101, {12, 3, 0}: 51, {13, 0, 4}: 51} {
		if got := minCoresBatch(version); got != want {
			t.Errorf("%v: %d, want %d", version, got, want)
		}
	}
}

// BenchmarkCUDACores shows the batch size from which nvJPEG leaves the CPU.
func BenchmarkCUDACores(b *testing.B) {
	c, err := openCard(0, nvjpegPaths(b.Context(), ""), []int32{coresBackend})
	if err != nil {
		b.Skip(err)
	}
	defer func() { testkit.Check(b, c.Close()) }()
	b.Logf("%s, MinBatch %d", c.Library(), c.MinBatch())
	l, err := c.NewLane(Format{Channels: 1})
	testkit.Check(b, err)
	tensor, err := c.Allocate(1)
	testkit.Check(b, err)
	photo := testkit.Read(b, "../../decode/testdata/waves.jpg")
	size, err := jpeg.DecodeConfig(bytes.NewReader(photo))
	testkit.Check(b, err)
	corner := Axis{Size: 1, Max: 1, Scale: 1}
	one := Image{Data: photo, Width: size.Width, Height: size.Height, X: corner, Y: corner, Tensor: tensor}
	for _, count := range []int{16, 50, 51, 100, 101, 280} {
		images := slices.Repeat([]Image{one}, count)
		testkit.Check(b, l.Decode(images)) // this allocates
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				testkit.Check(b, l.Decode(images))
			}
			b.ReportMetric(float64(b.N*count)/b.Elapsed().Seconds(), "img/s")
		})
	}
}
