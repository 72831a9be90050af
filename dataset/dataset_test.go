package dataset

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image/jpeg"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
)

func TestRecipeFollowsTheFormatUnlessItIsNamed(t *testing.T) {
	info := loader.Info{Recipe: "crop", Channels: 1, CropSide: 28}
	own, err := Recipe("", info)
	testkit.Check(t, err)
	if own.Name != "crop" || own.Channels != 1 || own.Width != 28 || !own.RandomCrop {
		t.Errorf("the format's own: %+v", own)
	}
	named, err := Recipe("val", info)
	testkit.Check(t, err)
	if named.Name != "val" || named.Channels != 1 || named.Width != 224 {
		t.Errorf("a named one: %+v", named)
	}
	_, err = Recipe("stew", info)
	testkit.WantError(t, err, "stew")
}

func TestProfileOfASmallDataSetCountsEveryImage(t *testing.T) {
	got, err := Profile(t.Context(), open(t, many(t)))
	testkit.Check(t, err)
	want := &result.Profile{Sampled: 200, Codecs: map[string]int{"JPEG": 200}, Width: [3]int{8, 108, 207}, Height: [3]int{8, 8, 8}, Bytes: got.Bytes}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestThumbnailsSkipBadImagesAndStopAtTheCount(t *testing.T) {
	photo := testkit.JPEG(300, 200, 9)
	all := []loader.Sample{{Data: []byte("x")}, {Data: photo, Label: []float64{3}}, {Data: photo, Label: []float64{1, 2, 3, 4, 5}}, {Data: photo}}
	recipe, err := decode.NewRecipe("val")
	testkit.Check(t, err)
	var got []string
	for _, thumbnail := range Thumbnails(all, decode.Options{Recipe: recipe}, 0, 2) {
		config, err := jpeg.DecodeConfig(bytes.NewReader(thumbnail.JPEG))
		testkit.Check(t, err)
		got = append(got, fmt.Sprintf("%dx%d %s", config.Width, config.Height, thumbnail.Label))
	}
	if want := []string{"112x112 3", "112x112 1 2 3 4 ..."}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestVerifyFindsRecordsThatTheIndexLeavesOut(t *testing.T) {
	photo := testkit.JPEG(8, 8, 1)
	rec, idx := testkit.RecordIO(testkit.ImageRecord(photo, 0), testkit.ImageRecord(photo[:200], 1))
	firstEntry, _, _ := strings.Cut(string(idx), "\n")
	folder := testkit.Files(t, map[string][]byte{"a.rec": rec, "a.idx": []byte(firstEntry + "\n")})
	v, err := Verify(t.Context(), open(t, filepath.Join(folder, "a.rec")), VerifyOptions{})
	testkit.Check(t, err)
	if v.Decoded != 1 || len(v.Bad) != 1 || v.Profile.Sampled != 1 || v.Bytes != int64(len(photo)+200) {
		t.Errorf("%+v", v)
	}
}

func TestVerifyStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := Verify(ctx, open(t, many(t)), VerifyOptions{Progress: func(float64) { cancel() }})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestPackRefusesBadOptions(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	for _, test := range []struct {
		path    string
		options PackOptions
		want    string
	}{
		{out + ".idx", PackOptions{}, "ends in .rec"},
		{out + ".rec", PackOptions{Quality: 101}, "1 to 100"},
		{out + ".rec", PackOptions{Resize: -1}, "below 0"},
		{out + ".rec", PackOptions{Order: "chunk"}, "shuffle or sequential"},
	} {
		_, err := PackSamples(t.Context(), nil, test.path, test.options)
		testkit.WantError(t, err, test.want)
	}
}
