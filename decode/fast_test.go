package decode

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/iobound/iobound/internal/libjpeg"
	"github.com/iobound/iobound/internal/testkit"
)

func needFast(tb testing.TB) {
	tb.Helper()
	if libjpeg.Version() == "" {
		tb.Skip("this build has no engine fast")
	}
}

func readAll(tb testing.TB, pattern string) (files [][]byte) {
	tb.Helper()
	for _, path := range glob(tb, pattern) {
		files = append(files, testkit.Read(tb, path))
	}
	return files
}

func submitAll(d *Decoder, files [][]byte, seed uint64) []Job {
	jobs := make([]Job, len(files))
	for i, data := range files {
		jobs[i] = Job{Source: Source{Data: data}, Seed: seed + uint64(i), Tensor: &Tensor{}}
	}
	d.Submit(jobs, func() {})
	return jobs
}

// compareWithTurbo wants the same tensor or the same error for each file, and returns engine fast's jobs.
func compareWithTurbo(t *testing.T, fast, turbo *Decoder, files [][]byte, seed uint64) []Job {
	t.Helper()
	got := submitAll(fast, files, seed)
	for i, want := range submitAll(turbo, files, seed) {
		if fmt.Sprint(got[i].Err) != fmt.Sprint(want.Err) || !bytes.Equal(got[i].Tensor.Data, want.Tensor.Data) {
			t.Fatalf("file %d, seed %d, %+v: the engines differ; fast gave error %v, and turbo %v", i, seed, fast.options.Recipe, got[i].Err, want.Err)
		}
	}
	return got
}

func TestFastGivesTurbosTensorsForPhotographs(t *testing.T) {
	needFast(t)
	files := readAll(t, testkit.Shared(t, "photos/n0[1-3]*/*"))
	for recipe, edit := range map[string]func(*Options){
		"train": func(o *Options) { o.Pixels = "float32" },
		"val":   sized(40, 40),
		"crop":  func(o *Options) { o.Recipe.Channels = 1 },
		"none":  func(*Options) {},
	} {
		jobs := compareWithTurbo(t, newDecoder(t, "fast", recipe, edit), newDecoder(t, "turbo", recipe, edit), files, 1)
		// One photograph is 4:4:0, and one of 4:2:2 is large enough to be reduced to an eighth.
		if left := slices.DeleteFunc(jobs, func(job Job) bool { return !job.FellBack }); len(left) > 2 {
			t.Errorf("%s: %d photographs were left to engine turbo", recipe, len(left))
		}
	}
}

func TestFastLeavesOtherKindsToTurboAndSaysSo(t *testing.T) {
	needFast(t)
	paths := glob(t, "testdata/formats/*")
	jobs := compareWithTurbo(t, newDecoder(t, "fast", "none"), newDecoder(t, "turbo", "none"), readAll(t, "testdata/formats/*"), 0)
	var own []string
	for i, job := range jobs {
		if !job.FellBack {
			own = append(own, paths[i][len("testdata/formats/"):])
		}
	}
	if want := []string{"420.jpg", "422.jpg", "444.jpg", "grey.jpg", "restarts.jpg"}; !slices.Equal(own, want) {
		t.Errorf("engine fast decoded %v itself, want %v", own, want)
	}
}

func TestFastFailsAsTurboDoes(t *testing.T) {
	needFast(t)
	rng := rand.New(rand.NewPCG(5, 5))
	fast, turbo := newDecoder(t, "fast", "train", sized(9, 7)), newDecoder(t, "turbo", "train", sized(9, 7))
	failed := 0
	for range 200 {
		files := readAll(t, "testdata/*/*.jpg")
		for i, data := range files {
			at := rng.IntN(len(data))
			data[at] ^= 1 << rng.IntN(8)
			if rng.IntN(4) == 0 {
				files[i] = append(data[:at], 0xff, 0xd9)
			}
		}
		for _, job := range compareWithTurbo(t, fast, turbo, files, rng.Uint64()) {
			if job.Err != nil {
				failed++
			}
		}
	}
	if failed == 0 {
		t.Error("no file failed")
	}
}

func FuzzFastAgainstTurbo(f *testing.F) {
	needFast(f)
	for _, data := range readAll(f, "testdata/formats/*.jpg") {
		f.Add(data, uint64(1))
	}
	small := func(o *Options) { o.MaxPixels = 1 << 22 }
	fast, turbo := newDecoder(f, "fast", "train", sized(9, 7), small), newDecoder(f, "turbo", "train", sized(9, 7), small)
	f.Fuzz(func(t *testing.T, data []byte, seed uint64) {
		compareWithTurbo(t, fast, turbo, [][]byte{data, data, data}, seed)
	})
}

// BenchmarkPhotographs times the train recipe to float32, on files in memory and in groups of each size.
func BenchmarkPhotographs(b *testing.B) {
	needFast(b)
	files := readAll(b, testkit.Shared(b, "photos/*/*"))
	for _, engine := range []string{"turbo", "fast"} {
		for _, size := range []int{1, 4, 8, 16, 32} {
			if engine == "turbo" && size > 1 {
				continue
			}
			b.Run(fmt.Sprint(engine, "/", size), func(b *testing.B) {
				d := newDecoder(b, engine, "train", func(o *Options) { o.Pixels = "float32" })
				jobs, tensors := make([]Job, size), make([]Tensor, size)
				for n := 0; n < b.N; n += size {
					for i := range jobs {
						jobs[i] = Job{Source: Source{Data: files[(n+i)%len(files)]}, Seed: uint64(n + i), Tensor: &tensors[i]}
					}
					d.Submit(jobs, func() {})
				}
			})
		}
	}
}
