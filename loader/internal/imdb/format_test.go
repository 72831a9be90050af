package imdb_test

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
	"github.com/iobound/iobound/loader/internal/loadertest"
)

func writeIMDB(t *testing.T, variables map[string]any) string {
	t.Helper()
	return testkit.Files(t, map[string][]byte{"imdb.mat": testkit.MAT(variables, true)}) + "/imdb.mat"
}

func TestPublicIMDBs(t *testing.T) {
	type answer struct {
		Count      int
		Sets       map[string]int
		FirstName  *string   `json:"first_name"`
		LastName   string    `json:"last_name"`
		FirstLabel *float64  `json:"first_label"`
		LastLabel  float64   `json:"last_label"`
		Dims       []int     `json:"data_dims"`
		DataMin    float64   `json:"data_min"`
		DataMax    float64   `json:"data_max"`
		Pixel      []float64 `json:"first_image_at_row10_col14"`
	}
	for name, want := range testkit.Expected[answer](t, "imdb") {
		if want.Count == 0 {
			continue
		}
		t.Run(name, func(t *testing.T) {
			path := testkit.Shared(t, "imdb/"+name)
			if train := loadertest.Inspect(t, loadertest.Open(t, loader.Options{}, path)); train.Images != want.Sets["1"] || train.Sets["val"] != want.Sets["2"] || train.Sets["test"] != want.Sets["3"] {
				t.Errorf("%+v, want the sets %v", train, want.Sets)
			}
			d := loadertest.Open(t, loader.Options{Set: "all"}, path)
			c := loadertest.Inspect(t, d)
			if c.Images != want.Count || want.FirstName != nil && (c.First.Name != *want.FirstName || c.Last.Name != want.LastName) ||
				want.FirstLabel != nil && (c.First.Label[0] != *want.FirstLabel || c.Last.Label[0] != want.LastLabel) {
				t.Errorf("%+v", c)
			}
			if strings.Contains(name, "real/") && want.Dims == nil {
				_, err := d.NewReader()
				testkit.WantError(t, err, "--root")
				return
			}
			samples, failures := loadertest.ReadAll(t, d, 100)
			if len(samples) != want.Count || failures != nil {
				t.Fatalf("%d samples, failures %v", len(samples), failures)
			}
			for c, value := range want.Pixel {
				if got := samples[0].Data[(10*want.Dims[1]+14)*want.Dims[2]+c]; float64(got) != (value-want.DataMin)*255/(want.DataMax-want.DataMin) {
					t.Errorf("channel %d at row 10, column 14 is %d, want %v", c, got, value)
				}
			}
		})
	}
}

func TestPathIMDBsFromSciPy(t *testing.T) {
	for _, name := range []string{"paths_v6.mat", "paths_v7.mat"} {
		folder := testkit.Files(t, map[string][]byte{
			"data/pets/imdb.mat": testkit.Read(t, "../../testdata/"+name), "data/pets/cat/a.jpg": []byte("A"), "data/pets/dog/é猫.jpg": []byte("C"),
		})
		d := loadertest.Open(t, loader.Options{}, folder+"/data/pets/imdb.mat")
		samples, failures := loadertest.ReadAll(t, d, 1)
		if !slices.Equal(loadertest.Labels(samples), []float64{1, 2}) || string(samples[1].Data) != "C" || d.Info().Set != "train" || d.Info().Root != folder+"/data/pets" {
			t.Errorf("%s: labels %v, %+v", name, loadertest.Labels(samples), d.Info())
		}
		testkit.WantText(t, strings.Join(failures, ""), "dog/b b.jpg: missing")
		if c := loadertest.Inspect(t, loadertest.Open(t, loader.Options{Set: "val"}, folder+"/data/pets/imdb.mat")); c.Images != 1 || c.First.Name != "cat/d.jpg" {
			t.Errorf("%s: set val is %+v", name, c)
		}
		testkit.WantError(t, loadertest.OpenError(t, loader.Options{Set: "test"}, folder+"/data/pets/imdb.mat"), "imdb.mat", "train, val, all")
	}
}

func TestImagesAreFoundAfterAMove(t *testing.T) {
	for _, c := range []struct {
		imageDir, first, second string
		root, want              string
	}{
		{`C:\data\pets\images`, `a\1.jpg`, `b\1.jpg`, "", "index/images/a/1.jpg"},
		{"", "/gone/images/a/1.jpg", "/gone/images/b/1.jpg", "", "index/images/a/1.jpg"},
		{"photos/", "a/1.jpg", "b/1.jpg", "", "photos/a/1.jpg"},
		{"images", "a/1.jpg", "b/1.jpg", "photos", "photos/a/1.jpg"},
		{"/gone/photos", "a/1.jpg", "b/1.jpg", ".", "./photos/a/1.jpg"},
		{"images", "a/1.jpg", "b/1.jpg", "photos/a", ""}, // b/1.jpg must not become a's 1.jpg
	} {
		imdb := testkit.MAT(map[string]any{"imageDir": c.imageDir, "images": map[string]any{"name": []any{c.first, c.second}}}, false)
		folder := testkit.Files(t, map[string][]byte{"index/imdb.mat": imdb, "index/images/a/1.jpg": nil, "photos/a/1.jpg": nil})
		options := loader.Options{}
		if c.root != "" {
			options.Root = folder + "/" + c.root
		}
		if c.want == "" {
			testkit.WantError(t, loadertest.OpenError(t, options, folder+"/index/imdb.mat"), "--root", folder+"/photos/a/a/1.jpg")
		} else if samples, _ := loadertest.ReadAll(t, loadertest.Open(t, options, folder+"/index/imdb.mat"), 1); samples[0].Name() != folder+"/"+c.want {
			t.Errorf("%+v: read %s", c, samples[0].Name())
		}
	}
}

func TestPixelIMDBFromSciPy(t *testing.T) {
	d := loadertest.Open(t, loader.Options{}, "../../testdata/pixels_v7.mat")
	samples, _ := loadertest.ReadAll(t, d, 2)
	// The value is 100*row + 20*column + 5*channel + image, and image 1 is not in the set.
	want := []byte{2, 7, 12, 22, 27, 32, 42, 47, 52, 102, 107, 112, 122, 127, 132, 142, 147, 152}
	if s := samples[1]; !bytes.Equal(s.Data, want) || s.Height != 2 || s.Width != 3 || s.Channels != 3 || s.Name() != "image 3" {
		t.Errorf("%+v", s)
	}
	if !slices.Equal(loadertest.Labels(samples), []float64{7, 9, 10}) || d.Info().Recipe != "none" || !d.Info().InMemory {
		t.Errorf("labels %v, %+v", loadertest.Labels(samples), d.Info())
	}
}

func TestPixelRangesBecomeLevels(t *testing.T) {
	for want, values := range map[string][]float64{
		"\x00\x80\xff": {0, 0.5, 1}, "\x03\x0a\xc8": {3, 10, 200}, "\x00\x82\xff": {-128, 2, 127}, "\x00\xff\x09": {math.NaN(), math.Inf(1), 9},
	} {
		// Three grey images of one pixel, without a dimension for the channel.
		path := writeIMDB(t, map[string]any{"images": testkit.Doubles{Dims: []int{1, 1, 3}, Values: values}, "set": testkit.Row(1, 1, 1)})
		samples, _ := loadertest.ReadAll(t, loadertest.Open(t, loader.Options{}, path), 3)
		if got := slices.Concat(samples[0].Data, samples[1].Data, samples[2].Data); string(got) != want {
			t.Errorf("%v became %v", values, got)
		}
	}
}

func TestIMDBFieldLayouts(t *testing.T) {
	names, values := []any{"a", nil, "c"}, []float64{1, 2, 3, 4, 5, 6}
	for _, c := range []struct {
		fields    map[string]any
		images    int
		lastLabel []float64
		warning   string
	}{
		{map[string]any{"labels": testkit.Doubles{Dims: []int{2, 3}, Values: values}}, 3, []float64{5, 6}, "empty name"},
		{map[string]any{"label": testkit.Doubles{Dims: []int{3, 2}, Values: values}}, 3, []float64{3, 6}, ""},
		{map[string]any{"label": testkit.Row(1, 2, 3, 4)}, 3, nil, "labels are left out"},
		{map[string]any{"label": testkit.Row(8, 9), "set": testkit.Row(1, 1)}, 2, []float64{9}, "first 2 are used"},
		{map[string]any{"set": testkit.Row(2, 3, 2)}, 3, nil, ""},
	} {
		c.fields["name"] = names
		got := loadertest.Inspect(t, loadertest.Open(t, loader.Options{}, writeIMDB(t, map[string]any{"images": c.fields})))
		if got.Images != c.images || !slices.Equal(got.Last.Label, c.lastLabel) {
			t.Errorf("%v: %+v", c.fields, got)
		}
		testkit.WantText(t, strings.Join(got.Warnings, ""), c.warning)
	}
	for want, images := range map[string]any{
		"has the fields id": map[string]any{"id": testkit.Row(1)},
		"lists no images":   map[string]any{"name": []any{}},
		"every name":        map[string]any{"name": []any{nil, ""}},
		"reshape it":        testkit.Doubles{Dims: []int{2, 3}, Values: values},
		"must be one":       []any{"a.jpg"},
	} {
		testkit.WantError(t, loadertest.OpenError(t, loader.Options{}, writeIMDB(t, map[string]any{"images": images})), "imdb.mat", want)
	}
}

func TestChunksThatCutAcrossImagesGiveTheSamePixels(t *testing.T) {
	want, _ := loadertest.ReadAll(t, loadertest.Open(t, loader.Options{}, "../../testdata/pixels_v7.mat"), 1)
	got, _ := loadertest.ReadAll(t, loadertest.Open(t, loader.Options{}, "../../testdata/pixels_v73.mat"), 1)
	if len(got) != 3 || !slices.EqualFunc(got, want, func(a, b loader.Sample) bool { return bytes.Equal(a.Data, b.Data) && a.Label[0] == b.Label[0] }) {
		t.Errorf("%v, want %v", got, want)
	}
}

func TestHDF5BeyondMATLABsIsRefusedByName(t *testing.T) {
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{}, "../../testdata/shuffled_v73.mat"), "shuffled_v73.mat", `"data"`, "filter 2 (shuffle)")
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{}, "../../testdata/superblock3_v73.mat"), "superblock version 3")
	whole := testkit.Read(t, "../../testdata/pixels_v73.mat")
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{}, testkit.Files(t, map[string][]byte{"a.mat": whole[:len(whole)-9]})+"/a.mat"), "last 9 bytes", "truncated")
}

func TestAWIDERIMDBCropsAsTinyFacesDoes(t *testing.T) {
	path := writeIMDB(t, map[string]any{"images": map[string]any{"name": []any{"a.jpg"}}, "labels": map[string]any{"rects": []any{}}})
	if info := loadertest.Open(t, loader.Options{}, path).Info(); info.Recipe != "crop" || info.CropSide != 500 {
		t.Errorf("%+v", info)
	}
}

func TestShardsCoverThePixels(t *testing.T) {
	d := loadertest.Open(t, loader.Options{}, "../../testdata/pixels_v7.mat")
	loadertest.WantCover(t, d, 2)
	tight := loadertest.Open(t, loader.Options{}, "../../testdata/pixels_v73.mat")
	for _, shard := range loadertest.WantCover(t, tight, 3) {
		if 3*shard.Info().Bytes != tight.Info().Bytes {
			t.Errorf("%d bytes of %d", shard.Info().Bytes, tight.Info().Bytes)
		}
	}
}
