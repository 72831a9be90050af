package huggingface_test

import (
	"cmp"
	"encoding/json"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
	"github.com/iobound/iobound/loader/internal/loadertest"
)

const tables = "testdata/tables/"

func fixture(tb testing.TB, name string) []byte {
	tb.Helper()
	return testkit.Read(tb, tables+name)
}

func want[T any](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if diff := gocmp.Diff(wanted, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

type row struct {
	Images []uint32
	Label  []float64
}

func rowsOf(t *testing.T, d *loader.Dataset, spanUnits int) (rows []row) {
	t.Helper()
	samples, failures := loadertest.ReadAll(t, d, spanUnits)
	want(t, "failures", failures, nil)
	for _, s := range samples {
		r := row{[]uint32{crc32.ChecksumIEEE(s.Data)}, s.Label}
		for _, other := range s.Others {
			r.Images = append(r.Images, crc32.ChecksumIEEE(other.Data))
		}
		testkit.Check(t, s.LabelErr)
		rows = append(rows, r)
	}
	return rows
}

func TestReadsWhatTheLibrariesRead(t *testing.T) {
	folder := cmp.Or(os.Getenv("IOBOUND_TEST_TABLES"), tables)
	var expected map[string][]row
	testkit.Check(t, json.Unmarshal(testkit.Read(t, filepath.Join(folder, "expected.json")), &expected))
	for name, rows := range expected {
		t.Run(name, func(t *testing.T) {
			path, split, _ := strings.Cut(name, " ")
			d := loadertest.Open(t, loader.Options{Set: split}, filepath.Join(folder, path))
			want(t, "warnings", d.Info().Warnings, nil)
			for _, spanUnits := range []int{1, 5, d.Units()} {
				want(t, "rows", rowsOf(t, d, spanUnits), rows)
			}
			c := loadertest.Inspect(t, d)
			want(t, "counts", []int{d.Info().Images, c.Images}, []int{len(rows), len(rows)})
			want(t, "ends", [][]float64{c.First.Label, c.Last.Label}, [][]float64{rows[0].Label, rows[len(rows)-1].Label})
			for _, ranks := range []int{2, 3, 5} {
				if ranks <= len(rows) {
					loadertest.WantCover(t, d, ranks)
				}
			}
		})
	}
}

func TestDescribesLayouts(t *testing.T) {
	for path, layout := range map[string]string{
		"hub":                "parquet chunk: 2 Parquet files, 4 row groups",
		"hub/data/*.parquet": "parquet chunk: 2 Parquet files, 4 row groups",
		"saved":              "arrow shuffle: 2 Arrow files, 2 record batches",
		"cache":              "arrow shuffle: 1 Arrow file, 4 record batches",
	} {
		d := loadertest.Open(t, loader.Options{}, tables+path)
		info, c := d.Info(), loadertest.Inspect(t, d)
		want(t, path, info.Kind+" "+info.Order+": "+info.Layout, layout)
		want(t, path, c.Sets, map[string]int{"train": 12, "validation": 3})
		want(t, path, []any{info.Set, c.Classes, info.ImagesPerSample}, []any{"train", 3, 0.0})
		testkit.WantText(t, info.Understood, `Images are in "image"`, `Labels are in "kind": "cat", "dog", "eel".`)
		for set, images := range map[string]int{"val": 3, "all": 15} {
			want(t, path+" "+set, loadertest.Open(t, loader.Options{Set: set}, tables+path).Info().Images, images)
		}
		testkit.WantError(t, loadertest.OpenError(t, loader.Options{Set: "test"}, tables+path), `"test"`, "train, validation, all")
	}
}

func TestChoosesFilesByTheirNames(t *testing.T) {
	two, three := fixture(t, "hub/extra/train-00000-of-00001.parquet"), fixture(t, "hub/data/validation-00000-of-00001.parquet")
	arrow := fixture(t, "saved/validation/data-00000-of-00001.arrow")
	state := []byte(`{"_data_files": [{"filename": "data-00000-of-00001.arrow"}]}`)
	picture := loadertest.TinyJPEG
	windowsCard := []byte("\ufeff" + strings.ReplaceAll(string(fixture(t, "hub/README.md")), "\n", "\r\n"))
	gallery := testkit.Levels(40)
	gallery["data/train.parquet"] = two
	for name, c := range map[string]struct {
		files   map[string][]byte
		kind    string
		images  int
		warning string
	}{
		"no splits":           {map[string][]byte{"a.parquet": two, "b/c.parquet": three}, "parquet", 5, ""},
		"partitions":          {map[string][]byte{"y=0/train-0.parquet": two, "y=1/train-0.parquet": three}, "parquet", 5, ""},
		"split folders":       {map[string][]byte{"default/train/0000.parquet": two, "default/test/0000.parquet": three}, "parquet", 2, ""},
		"no train":            {map[string][]byte{"a-00000-of-00001.parquet": two, "b-00000-of-00001.parquet": three}, "parquet", 5, "No split is called train"},
		"a stray":             {map[string][]byte{"train.parquet": two, "more.parquet": three}, "parquet", 2, "more.parquet"},
		"configs":             {map[string][]byte{"en/train-00000-of-00001.parquet": two, "fr/train-00000-of-00001.parquet": three}, "parquet", 2, "(en, fr), and en is read"},
		"a lost shard":        {map[string][]byte{"train-00000-of-00003.parquet": two, "train-00002-of-00003.parquet": three}, "parquet", 5, "train-00001-of-00003.parquet: missing"},
		"a pointer":           {map[string][]byte{"0.parquet": two, "1.parquet": []byte("version https://git-lfs.github.com/spec/v1\n")}, "parquet", 2, "git lfs pull"},
		"other columns":       {map[string][]byte{"0.parquet": two, "1.parquet": fixture(t, "binary.parquet")}, "parquet", 2, `lacks the other files' column "image"`},
		"saved twice":         {map[string][]byte{"state.json": state, "data-00000-of-00001.arrow": arrow, "data-00000-of-00002.arrow": arrow}, "arrow", 3, ""},
		"test in a name":      {map[string][]byte{"test_set-train.arrow": arrow, "test_set-test.arrow": arrow, "cache-1.arrow": arrow}, "arrow", 3, ""},
		"the Hub's cache":     {map[string][]byte{"refs/main": nil, "snapshots/1/README.md": fixture(t, "hub/README.md"), "snapshots/1/extra/train-0.parquet": two, "snapshots/1/data/train-0.parquet": three}, "parquet", 3, ""},
		"a card from Windows": {map[string][]byte{"README.md": windowsCard, "data/train-0.parquet": two, "extra/train-0.parquet": three}, "parquet", 2, ""},
		"parts of splits":     {map[string][]byte{"train-a.arrow": arrow, "train-b.arrow": arrow, "test-a.arrow": arrow}, "arrow", 6, ""},
		"a gallery":           {gallery, "parquet", 2, "not the image files beside them"},
		"a side table":        {map[string][]byte{"urls.parquet": fixture(t, "addresses.parquet"), "cat/a.jpg": picture}, "folder", 1, ""},
		"img2dataset":         {map[string][]byte{"0.parquet": fixture(t, "addresses.parquet"), "0.tar": testkit.Tar(testkit.Member{Name: "a.jpg", Data: picture})}, "tar", 1, ""},
	} {
		t.Run(name, func(t *testing.T) {
			d := loadertest.Open(t, loader.Options{}, testkit.Files(t, c.files))
			want(t, "data", []any{d.Info().Kind, d.Info().Images}, []any{c.kind, c.images})
			if c.warning == "" && c.kind != "folder" {
				want(t, "warnings", d.Info().Warnings, nil)
			}
			testkit.WantText(t, loadertest.Warnings(d), c.warning)
		})
	}
}

func TestACloneWithoutItsDataIsNotItsCard(t *testing.T) {
	pointer := []byte("version https://git-lfs.github.com/spec/v1\n")
	clone := testkit.Files(t, map[string][]byte{"card.jpg": loadertest.TinyJPEG, "data/train.parquet": pointer})
	for _, path := range []string{clone, clone + "/data/train.parquet"} {
		testkit.WantError(t, loadertest.OpenError(t, loader.Options{}, path), "train.parquet", "Git LFS pointer", "git lfs pull")
	}
}

func TestSeveralImagesAreOneSample(t *testing.T) {
	for _, ending := range []string{".parquet", ".arrow"} {
		d := loadertest.Open(t, loader.Options{}, tables+"masks"+ending)
		samples, _ := loadertest.ReadAll(t, d, 1)
		mask := samples[0].Others[0]
		want(t, ending, []any{d.Info().ImagesPerSample, mask.Name, mask.IsMask}, []any{2.0, "annotation", true})
		testkit.WantText(t, d.Info().Understood, `masks in "annotation"`, "--samples files")

		path := tables + "binary" + ending
		d = loadertest.Open(t, loader.Options{}, path)
		want(t, ending, []any{d.Info().ImagesPerSample, loadertest.Inspect(t, d).Boxes}, []any{3.0, 6})
		var each []row
		for _, r := range rowsOf(t, d, 1) {
			for image := range slices.Chunk(r.Images, 1) {
				each = append(each, row{image, r.Label})
			}
		}
		d = loadertest.Open(t, loader.Options{Samples: "files"}, path)
		want(t, ending, rowsOf(t, d, 3), each)
		want(t, ending, []any{d.Info().Images, loadertest.Inspect(t, d).Images, d.Info().ImagesPerSample}, []any{12, 12, 0.0})
	}
}

func TestColumnOption(t *testing.T) {
	path := tables + "binary.parquet"
	all := rowsOf(t, loadertest.Open(t, loader.Options{}, path), 1)[0].Images
	for option, images := range map[string][]uint32{"jpg": all[:1], "3": all[1:], "frames,jpg": {all[1], all[2], all[0]}} {
		want(t, option, rowsOf(t, loadertest.Open(t, loader.Options{Column: option}, path), 1)[0].Images, images)
	}
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{Column: "png"}, path), `no column "png"`, `"hash", "jpg", "frames"`)
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{Column: "labels"}, path), "neither images nor their paths")
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{}, tables+"views.arrow"), `unsupported: the column "image"`)
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{}, tables+"addresses.parquet"), `"url" holds web addresses`)
}

func TestFindsTheImagesOfPaths(t *testing.T) {
	folder := testkit.Files(t, map[string][]byte{"a/b/c/d/t.parquet": fixture(t, "paths/train.parquet"), "moved/0.png": loadertest.TinyJPEG})
	path := folder + "/a/b/c/d/t.parquet"
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{}, path), `"images/0.png"`, "--root")
	samples, failures := loadertest.ReadAll(t, loadertest.Open(t, loader.Options{Root: folder + "/moved"}, path), 1)
	want(t, "counts", []int{len(samples), len(failures)}, []int{1, 1})
	testkit.WantText(t, failures[0], "t.parquet row 1: missing", "images/1.png")
}

func TestRanksGetEachNthRowOfArrow(t *testing.T) {
	d := loadertest.Open(t, loader.Options{}, tables+"saved")
	all := rowsOf(t, d, 1)
	want(t, "rows", rowsOf(t, loadertest.WantCover(t, d, 5)[1], 3), []row{all[1], all[6], all[11]})
	_, err := d.Shard(t.Context(), 12, 13)
	testkit.WantError(t, err, "would get none")
}
