package tar_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
	"github.com/iobound/iobound/loader/internal/loadertest"
)

var compressions = []string{"plain", "gzip", "zstd"}

func noise(rng *rand.Rand, size int) []byte {
	data := make([]byte, 0, size+8)
	for len(data) < size {
		data = binary.LittleEndian.AppendUint64(data, rng.Uint64())
	}
	return data[:size]
}

// describeAll gives each sample's name, label and size.
func describeAll(samples []loader.Sample) (lines []string) {
	for _, s := range samples {
		lines = append(lines, fmt.Sprint(s.StoredName(), s.Label, len(s.Data)))
	}
	return lines
}

func TestAShardFromWebDataset(t *testing.T) {
	d := loadertest.Open(t, loader.Options{}, "../../testdata/webdataset.tar.gz")
	c, info := loadertest.Inspect(t, d), d.Info()
	if c.Images != 3 || c.Classes != 3 || c.First.Name != "part/000.jpg" || c.Last.Label[0] != 7 || info.Order != "chunk" || !info.Streams || info.Estimated {
		t.Errorf("%+v, %+v", c, info)
	}
	if samples, _ := loadertest.ReadAll(t, d, 1); !bytes.Equal(samples[2].Data, testkit.Read(t, "../../../decode/testdata/formats/420.jpg")) {
		t.Error("the image's bytes changed")
	}
}

func TestSpansOfAShardHoldEverySampleOnceWithItsLabel(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	for round := range 30 {
		var members []testkit.Member
		var want []string
		for i := range 1 + rng.IntN(25) {
			key := fmt.Sprintf("%s猫/cat.%d", strings.Repeat("long/", rng.IntN(2)*40), i)
			image := testkit.Member{Name: key + ".JPG", Data: noise(rng, 1+rng.IntN(3000)*rng.IntN(4))}
			sample := []testkit.Member{image, {Name: key + ".cls", Data: fmt.Append(nil, i)}, {Name: key + ".npy", Data: make([]byte, rng.IntN(9000))}, {Name: "._x.jpg"}}
			rng.Shuffle(len(sample), func(a, b int) { sample[a], sample[b] = sample[b], sample[a] })
			members, want = append(members, sample...), append(want, fmt.Sprint(image.Name, []int{i}, len(image.Data)))
		}
		archive := testkit.Tar(members...)
		if round%5 == 0 {
			archive = testkit.Tar(testkit.Member{Name: "n01440764.tar", Data: archive})
		}
		d := loadertest.Open(t, loader.Options{}, testkit.Files(t, map[string][]byte{"shard": testkit.Compress(archive, compressions[round%3])})+"/shard")
		for _, span := range []int{1, 2, 7, 100} {
			if samples, failures := loadertest.ReadAll(t, d, span); !slices.Equal(describeAll(samples), want) || failures != nil {
				t.Fatalf("round %d, spans of %d: %v, failures %v, want %v", round, span, describeAll(samples), failures, want)
			}
		}
		if c := loadertest.Inspect(t, d); c.Images != len(want) || d.Info().Images != len(want) {
			t.Fatalf("%+v, want %d images", c, len(want))
		}
	}
}

func numberedShard(rng *rand.Rand, images, size int) []byte {
	var members []testkit.Member
	for i := range images {
		members = append(members, testkit.Member{Name: fmt.Sprintf("%d.jpg", i), Data: noise(rng, size)})
	}
	return testkit.Tar(members...)
}

func TestDamageInAShardIsReportedOnceAndPassed(t *testing.T) {
	const memberBytes = 3*512 + 1024
	whole := numberedShard(rand.New(rand.NewPCG(1, 1)), 10, 1000)
	for _, c := range []struct {
		change  func(shard []byte) []byte
		images  int
		failure string
	}{
		{func(s []byte) []byte { s[4*memberBytes+1024]++; return s }, 9, "damaged"},
		{func(s []byte) []byte { s[0]++; return s }, 10, "at byte 0: damaged"},
		{func(s []byte) []byte { return s[:9*memberBytes+2000] }, 9, "9.jpg in"},
		{func(s []byte) []byte { return s[:9*memberBytes+100] }, 9, "truncated"},
	} {
		d := loadertest.Open(t, loader.Options{}, testkit.Files(t, map[string][]byte{"a.tar": c.change(slices.Clone(whole))})+"/a.tar")
		for _, span := range []int{1, 3, 100} {
			if samples, failures := loadertest.ReadAll(t, d, span); len(samples) != c.images || len(failures) != 1 || !strings.Contains(failures[0], c.failure) {
				t.Errorf("spans of %d: %d images and %v, want %d and %q", span, len(samples), failures, c.images, c.failure)
			}
		}
	}
	for _, how := range compressions[1:] {
		packed := testkit.Compress(numberedShard(rand.New(rand.NewPCG(1, 1)), 100, 10_000), how)
		flipped := slices.Clone(packed)
		flipped[len(flipped)/2]++
		for want, data := range map[string][]byte{"truncated": packed[:len(packed)/2], "damaged": flipped} {
			_, failures := loadertest.ReadAll(t, loadertest.Open(t, loader.Options{}, testkit.Files(t, map[string][]byte{"a": data})+"/a"), 1)
			if len(failures) == 0 || want == "truncated" && len(failures) > 1 || !strings.Contains(failures[0], want) {
				t.Errorf("%s: %v, want %q", how, failures, want)
			}
		}
	}
}

func TestLargeShardsAreEstimatedAndInspectedExactly(t *testing.T) {
	shard := numberedShard(rand.New(rand.NewPCG(2, 2)), 600, 20_000)
	for _, how := range compressions {
		data := testkit.Compress(shard, how)
		d := loadertest.Open(t, loader.Options{}, testkit.Files(t, map[string][]byte{"0.tar": data, "1.tar": data, "2.tar": data}))
		if info := d.Info(); !info.Estimated || info.Images < 1700 || info.Images > 1900 || loadertest.Inspect(t, d).Images != 1800 {
			t.Errorf("%s: %+v", how, info)
		}
	}
}

func TestShardsAreFoundByRangeGlobAndFolder(t *testing.T) {
	shard := testkit.Tar(testkit.Member{Name: "a.jpg", Data: loadertest.TinyJPEG})
	folder := testkit.Files(t, map[string][]byte{
		"flat/train-008.tar": shard, "flat/train-009.tar": shard, "flat/train-010.tar": shard, "flat/val-000.tar": shard, "flat/._val-000.tar": {1},
		"flat/preview.jpg": loadertest.TinyJPEG, "deep/train/0.tar": shard, "deep/train/1.tar": shard, "deep/val/0.tar": shard, "deep/val/1.tar": nil,
		"text.tar": testkit.Tar(testkit.Member{Name: "a.txt"}), "list.gz": testkit.Compress([]byte("a.jpg 1"), "gzip"),
	})
	t.Chdir(folder)
	for pattern, want := range map[string]int{
		"flat/train-{008..010}.tar": 3, "flat/*.tar": 4, "flat/{train-008,val-000}.tar": 2, "flat/train-008.tar::deep/*/0.tar": 3, "deep/{train,val}/{0..0}.tar": 2, "flat": 4, "deep": 3,
	} {
		if info := loadertest.Open(t, loader.Options{}, pattern).Info(); info.Images != want || info.Kind != "tar" {
			t.Errorf("%s: %+v, want %d images", pattern, info, want)
		}
	}
	for pattern, want := range map[string]int{"flat": 3, "deep": 2, "flat/*.tar": 3} {
		if info := loadertest.Open(t, loader.Options{Set: "train"}, pattern).Info(); info.Images != want {
			t.Errorf("set train of %s: %+v, want %d images", pattern, info, want)
		}
	}
	testkit.WantText(t, loadertest.Warnings(loadertest.Open(t, loader.Options{}, "deep")), "val/1.tar: the file is empty")
	for pattern, want := range map[string]string{
		"flat/train-{008..011}.tar": "train-011.tar: no such file", "flat/*.tgz": "none that matches", "{9..1}.tar": "rising range", "{0..9999}{0..9999}": "at most",
		"gs://bucket/{0..9}.tar": "mount the bucket", "text.tar": "no member has the ending", "list.gz": "holds no tar archive",
	} {
		testkit.WantError(t, loadertest.OpenError(t, loader.Options{}, pattern), want)
	}
}

func FuzzShard(f *testing.F) {
	shard := testkit.Tar(testkit.Member{Name: "a.cls", Data: []byte("1")}, testkit.Member{Name: "a.jpg", Data: loadertest.TinyJPEG[:9]}, testkit.Member{Name: "a.b.png"}, testkit.Member{Name: "b.png"},
		testkit.Member{Name: "b.json", Data: []byte(`{"label": [1]}`)})
	for _, how := range compressions {
		f.Add(testkit.Compress(shard, how))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		d, err := loader.Open(t.Context(), []string{testkit.Files(t, map[string][]byte{"a.tar": data}) + "/a.tar"}, loader.Options{MaxRecordBytes: 1 << 20})
		if err != nil {
			return
		}
		defer d.Close()
		if d.Info().Kind != "tar" {
			return
		}
		if samples, _ := loadertest.ReadAll(t, d, d.Units()); len(samples) > loadertest.Inspect(t, d).Images {
			t.Fatalf("%d images were read, which is more than were counted", len(samples))
		}
		loadertest.ReadAll(t, d, 1)
	})
}

func TestTarFilesAreDealtWholeUnlessTheyAreTooFew(t *testing.T) {
	rng := rand.New(rand.NewPCG(8, 2))
	for round := range 24 {
		compression, files := compressions[round%3], map[string][]byte{}
		for file := range 1 + rng.IntN(6) {
			files[fmt.Sprint(file, ".tar")] = testkit.Compress(numberedShard(rng, 12+rng.IntN(9), 1+rng.IntN(3000)), compression)
		}
		d, count := loadertest.Open(t, loader.Options{}, testkit.Files(t, files)+"/*.tar"), 1+rng.IntN(5)
		if d.Info().Streams && len(files) < count {
			_, err := d.Shard(t.Context(), 0, count)
			testkit.WantError(t, err, "*.tar", "write more shards")
			continue
		}
		for index, shard := range loadertest.WantCover(t, d, count) {
			for _, extent := range shard.Extents(0, shard.Units()) {
				if file, _ := strconv.Atoi(filepath.Base(extent.Path)[:1]); len(files) >= count && file%count != index {
					t.Errorf("rank %d of %d reads %s", index, count, extent.Path)
				}
			}
		}
	}
}
