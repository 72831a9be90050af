package dcn

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/internal/testkit"
)

const data = "dataset: {dataset_path: ./data, image_set: 2007_2012}\n"

func read(text string) (*Experiment, error) {
	return Read(strings.NewReader(text), limit.Limits{}.Complete())
}

func TestEveryWayToWriteTheSettings(t *testing.T) {
	want := &Experiment{Dataset: "PascalVOC", Path: "./data", Set: "2007_2012", Scale: [2]int{800, 1280}, BatchPerGPU: 1, GPUs: "0,1"}
	for _, scales := range []string{"[800, 1280]", "\n- 800\n- 1280", "[[800, 1280]]", "[(800, 1280)]", "!!python/tuple [800, 1280]"} {
		for _, gpus := range []string{"'0,1'", "0,1", "[0, 1]"} {
			got, err := read("\ufeff---\r\n" + data + "TRAIN: {BATCH_IMAGES: 9, BATCH_IMAGES: '1', FLIP: False}\ngpus: " + gpus + "\nSCALES: " + scales)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s and %s: %v\n%s", scales, gpus, err, diff)
			}
		}
	}
	for text, want := range map[string]string{
		"": "no dataset.image_set", data + "SCALES: [600]": "line 2: SCALES", data + "TRAIN: {BATCH_IMAGES: 0}": "BATCH_IMAGES is 0", data + "a: [": "line 2",
		"dataset: coco": "no dataset.image_set", strings.Repeat("#", 1<<20): "512 KiB",
	} {
		_, err := read(text)
		testkit.WantError(t, err, want)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(data + "a: &s [600, 1000]\nSCALES: *s\ngpus: '0'\nTRAIN: {BATCH_IMAGES: 1}")
	f.Fuzz(func(t *testing.T, text string) {
		if e, err := read(text); err == nil && (e.Scale[0] < 1 || e.Scale[1] < e.Scale[0] || e.BatchPerGPU < 1 || e.Set == "") {
			t.Fatalf("%+v", e)
		}
	})
}
