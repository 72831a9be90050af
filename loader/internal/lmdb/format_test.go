package lmdb_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
	"github.com/iobound/iobound/loader/internal/loadertest"
)

// database returns one that testdata/make.py wrote with python-lmdb.
func database(tb testing.TB, name string) []byte {
	tb.Helper()
	inflater, err := gzip.NewReader(bytes.NewReader(testkit.Read(tb, "testdata/"+name+".mdb.gz")))
	testkit.Check(tb, err)
	data, err := io.ReadAll(inflater)
	testkit.Check(tb, err)
	return data
}

// expected has, for each database, every sample's label and the checksums of its images.
func expected(tb testing.TB) (samples map[string][]string) {
	tb.Helper()
	testkit.Check(tb, json.Unmarshal(testkit.Read(tb, "testdata/expected.json"), &samples))
	return samples
}

func summary(s loader.Sample) (text string) {
	for _, value := range s.Label {
		text += fmt.Sprint(value, " ")
	}
	text += fmt.Sprint(crc32.ChecksumIEEE(s.Data))
	for _, other := range s.Others {
		text += fmt.Sprint(" ", crc32.ChecksumIEEE(other.Data))
	}
	return text
}

func TestEachDialectGivesWhatWasWritten(t *testing.T) {
	for name, want := range expected(t) {
		t.Run(name, func(t *testing.T) {
			d := loadertest.Open(t, loader.Options{}, loadertest.File(t, "any", database(t, name)))
			for _, span := range []int{1, 100} {
				samples, failures := loadertest.ReadAll(t, d, span)
				var got []string
				for _, s := range samples {
					got = append(got, summary(s))
					testkit.Check(t, s.LabelErr)
				}
				if !slices.Equal(got, want) || failures != nil {
					t.Errorf("got %v and the failures %v, want %v", got, failures, want)
				}
			}
			if c := loadertest.Inspect(t, d); c.Images != len(want) || c.Kind != "lmdb" {
				t.Errorf("%+v", c)
			}
			loadertest.WantCover(t, d, 3)
		})
	}
}

func TestCaffesPixelsKeepTheirShapeAndOrder(t *testing.T) {
	d := loadertest.Open(t, loader.Options{}, loadertest.File(t, "data.mdb", database(t, "caffe_raw")))
	if c, info := loadertest.Inspect(t, d), d.Info(); c.Shape != [3]int{3, 4, 6} || c.Classes != 3 || info.Order != "sequential" || info.Recipe != "none" {
		t.Errorf("%+v, %+v", c, info)
	}
}

func TestAMaskIsPartOfItsSampleUnlessFilesAreCounted(t *testing.T) {
	path := loadertest.File(t, "masks.lmdb", database(t, "masks"))
	d := loadertest.Open(t, loader.Options{}, path)
	samples, _ := loadertest.ReadAll(t, d, 2)
	if d.Info().ImagesPerSample != 2 || !samples[0].Others[0].IsMask {
		t.Errorf("%+v, %+v", d.Info(), samples[0].Others)
	}
	d = loadertest.Open(t, loader.Options{Samples: "files"}, path)
	samples, _ = loadertest.ReadAll(t, d, 2)
	if len(samples) != 8 || d.Info().Images != 8 || loadertest.Inspect(t, d).Images != 8 {
		t.Errorf("%d samples, %+v", len(samples), d.Info())
	}
}

func TestAFolderOfDatabasesHasSplits(t *testing.T) {
	folder := testkit.Files(t, map[string][]byte{
		"train_lmdb/data.mdb": database(t, "scene_text"), "train_lmdb/lock.mdb": make([]byte, 64), "val.lmdb": database(t, "pickle"),
	})
	for set, want := range map[string]int{"": 46, "train": 40, "val": 6} {
		if got := loadertest.Inspect(t, loadertest.Open(t, loader.Options{Set: set}, folder)).Images; got != want {
			t.Errorf("the set %q has %d images, want %d", set, got, want)
		}
	}
}

func TestACutDatabaseIsTruncated(t *testing.T) {
	for _, name := range []string{"caffe_encoded", "scene_text", "images"} {
		data := database(t, name)
		for _, end := range []int{0, 10, 100, 4200, 8192, len(data) / 2} {
			loadertest.WantTruncated(t, loadertest.File(t, "data.mdb", data[:end]))
		}
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	path := loadertest.File(t, "data.mdb", database(t, "no_images"))
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{}, path), path, "no image file", "iobound run --")
	path = loadertest.File(t, "data.mdb", database(t, "images"))
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{MaxInflatedBytes: 2000}, path), "--max-inflated-size")
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{MaxRecordBytes: 10}, path), "--max-record-size")
}

func TestDamageGivesErrors(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"images", "scene_text", "pickle_array", "masks", "caffe_raw"} {
		whole := database(t, name)
		for range 40 {
			data := slices.Clone(whole)
			for changed := 0; changed < 6; {
				if at := rng.IntN(len(data)); data[at] != 0 && data[at] != 'x' {
					data[at] = byte(rng.Uint32())
					changed++
				}
			}
			loadertest.ReadAnything(t, "data.mdb", data)
		}
	}
}

func FuzzOpen(f *testing.F) {
	for name := range expected(f) {
		f.Add(database(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) { loadertest.ReadAnything(t, "data.mdb", data) })
}
