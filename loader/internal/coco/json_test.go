package coco

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/internal/testkit"
)

var limits = limit.Limits{InflatedBytes: 1 << 28}.Complete()

func images(from io.Reader) (names []string, err error) {
	table, err := Images(from, "val2014", &limit.Budget{Limits: limits})
	for i := range table.Len() {
		names = append(names, table.At(i))
	}
	return names, err
}

func TestNamesComeFromTheFileNameTheAddressOrTheID(t *testing.T) {
	text := "\ufeff" + `{"info": {"images": [1]}, "images": [{"id": 1, "file_name": "\u732b.jpg"}, {"coco_url": "http://x/val2017/2.jpg"}, {"id": 3}]`
	// Nothing after the images is needed.
	got, err := images(io.MultiReader(strings.NewReader(text), iotest.ErrReader(io.ErrClosedPipe)))
	if fmt.Sprint(got) != "[猫.jpg val2017/2.jpg COCO_val2014_000000000003.jpg]" || err != nil {
		t.Errorf("%v, %v", got, err)
	}
	for text, want := range map[string]string{
		`[1]`: `array "images"`, `{"images": {}}`: `array "images"`, `{"images": [{"width": 1}]}`: "image 1 has no file_name",
		`{"images": [{"id": NaN}]}`: "repair", `{"a": "` + strings.Repeat("x", 33<<20): "16 MiB",
	} {
		_, err := images(strings.NewReader(text))
		testkit.WantError(t, err, want)
	}
}

func TestRandomFilesAreCountedAndCutOnesFail(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		file := map[string][]any{}
		for _, key := range []string{"annotations", "categories", "images", "licenses"} {
			for i := range 1 + rng.IntN(5) {
				file[key] = append(file[key], map[string]any{"file_name": fmt.Sprint(i, `]"}`), "images": [][]int{{i}, {}}})
			}
		}
		text, _ := json.Marshal(file)
		names, err := images(strings.NewReader(string(text)))
		annotations, categories, countErr := Count(strings.NewReader(string(text)), limits)
		if err != nil || countErr != nil || len(names) != len(file["images"]) || annotations != len(file["annotations"]) || categories != len(file["categories"]) {
			t.Fatalf("%s: %v, %d, %d, %v, %v", text, names, annotations, categories, err, countErr)
		}
		_, _, err = Count(strings.NewReader(string(text[:rng.IntN(len(text))])), limits)
		testkit.WantError(t, err, "at byte", "truncated")
	}
}

func FuzzImages(f *testing.F) {
	f.Add(`{"annotations": [{"a": [1]}], "images": [{"id": 3, "file_name": "a"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if names, err := images(strings.NewReader(text)); err == nil && len(names) == 0 {
			t.Fatal("no images and no error")
		}
		if _, _, err := Count(strings.NewReader(text), limits); err != nil && json.Valid([]byte(text)) && !limit.Passed(err) {
			t.Fatal(err)
		}
	})
}
