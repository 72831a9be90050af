package loader_test

import (
	"encoding/json"
	"math"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
	"github.com/iobound/iobound/loader/internal/loadertest"
)

func TestTheKindComesFromTheContent(t *testing.T) {
	rec, _ := testkit.RecordIO(testkit.ImageRecord(loadertest.TinyJPEG, 1))
	folder := testkit.Files(t, map[string][]byte{"a.mat": rec, "b.rec": testkit.Read(t, "testdata/pixels_v7.mat"), "c.rec": loadertest.TinyJPEG})
	for name, want := range map[string]string{"a.mat": "recordio", "b.rec": "imdb", "c.rec": "folder"} {
		if got := loadertest.Open(t, loader.Options{}, filepath.Join(folder, name)).Info().Kind; got != want {
			t.Errorf("%s is taken for %s, want %s", name, got, want)
		}
	}
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{}, folder+"/a.mat", folder+"/b.rec"), "cannot be read as one")
}

func TestUnusableInputNamesTheFileAndTheCause(t *testing.T) {
	notImages, notImagesIndex := testkit.RecordIO(testkit.ImageRecord([]byte("raw pixels of no known shape"), 1))
	noHeader, _ := testkit.RecordIO([]byte("a protobuf message, say, of some length"))
	labelsOnly, _ := testkit.RecordIO(testkit.ImageRecord(nil, 1, 2))
	v73 := testkit.MAT(nil, false)
	v73[125] = 2
	folder := testkit.Files(t, map[string][]byte{
		"empty.rec": nil, "lfs/train.rec": []byte("version https://git-lfs.github.com/spec/v1\n"), "notes.txt": []byte("hello"),
		"raw.lst": []byte("0\t1\ta.jpg"), "property": []byte("3,112,112"), "a.zip": []byte("PK\x03\x04"), "docs/readme.md": nil, "raw.rec": notImages, "indexed.rec": notImages, "indexed.idx": notImagesIndex,
		"proto.rec": noHeader, "labels.rec": labelsOnly, "v73.mat": v73, "net.mat": testkit.MAT(map[string]any{"layers": "x"}, true),
	})
	testkit.Check(t, unix.Mkfifo(filepath.Join(folder, "pipe"), 0o600))
	for name, want := range map[string]string{
		"absent": "no such file", "empty.rec": "is empty", "lfs/train.rec": "git lfs pull", "lfs": "git lfs pull", "notes.txt": "not a data set",
		"raw.lst": "give the .rec", "property": "not a data set", "a.zip": "zip archive", "docs": "no images here", "raw.rec": "not a JPEG", "indexed.rec": "not a JPEG", "proto.rec": "not an image record",
		"labels.rec": "no payload", "v73.mat": "v7.3", "net.mat": "variables [layers]", "pipe": "not a regular file",
	} {
		path := filepath.Join(folder, name)
		testkit.WantError(t, loadertest.OpenError(t, loader.Options{}, path), path, want)
	}
}

func TestLabelsThatAreNotFiniteSurviveJSON(t *testing.T) {
	got, err := json.Marshal([]loader.Entry{{Name: "a", Label: []float64{0.5, math.NaN()}}, {Name: "b"}})
	if want := `[{"name":"a","label":[0.5,null]},{"name":"b","label":[]}]`; err != nil || string(got) != want {
		t.Errorf("%s, %v", got, err)
	}
}

// FuzzOpen holds that any file gives an error, or a data set that can be read to its end.
func FuzzOpen(f *testing.F) {
	rec, idx := testkit.RecordIO(testkit.ImageRecord(loadertest.TinyJPEG[:20], 1), testkit.ImageRecord(loadertest.TinyJPEG[:40], 1, 2))
	f.Add(rec, idx)
	f.Add(rec, []byte{})
	f.Add(testkit.Read(f, "testdata/paths_v6.mat"), []byte{})
	f.Add(testkit.Read(f, "testdata/pixels_v73.mat"), []byte{})
	pixels := testkit.Doubles{Dims: []int{1, 2, 1, 2}, Values: []float64{1, 2, 3, 4}}
	f.Add(testkit.MAT(map[string]any{"images": pixels, "labels": testkit.Row(1, 2), "set": testkit.Row(1, 1)}, false), []byte{})
	f.Fuzz(func(t *testing.T, data, index []byte) {
		folder := testkit.Files(t, map[string][]byte{"data.rec": data, "data.idx": index})
		// The root keeps names that the fuzzer makes up inside the test's own folder.
		d, err := loader.Open(t.Context(), []string{folder + "/data.rec"}, loader.Options{Root: folder, MaxInflatedBytes: 1 << 24})
		if err != nil {
			return
		}
		defer d.Close()
		loadertest.Inspect(t, d)
		if d.Info().Images < 1 || d.Units() < 1 {
			t.Fatalf("an empty data set was opened: %+v", d.Info())
		}
		if _, err := d.NewReader(); err == nil && (d.Info().Packed || d.Info().InMemory) {
			loadertest.ReadAll(t, d, 2)
		}
	})
}
