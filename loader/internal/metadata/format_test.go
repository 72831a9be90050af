package metadata_test

import (
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
	"github.com/iobound/iobound/loader/internal/loadertest"
)

func TestRowsAreTheSamples(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"metadata.jsonl", "\ufeff" + `{"file_name": "b.jpg", "label": "dog", "score": NaN}` + "\r\n\r\n" + `{"file_name": "a.jpg", "label": "cat"}`, "b.jpg=1 a.jpg=0"},
		{"metadata.jsonl", `{"mask_file_name": "m.png", "photo_file_name": "a.jpg", "label": [1, 2]}`, "a.jpg+m.png=1=2"},
		{"metadata.jsonl", `{"frames_file_names": ["b.jpg", "a.jpg"], "text": "m.png"}`, "b.jpg&a.jpg"},
		{"metadata.csv", "file_name,text\na.jpg,\"A cat, and\na dog\"\n", "a.jpg"},
		{"metadata.csv", "file_name,text,label\na.jpg,\"One\n\n# two\",1\nb.jpg,\"" + strings.Repeat("m.png; x\n", 40) + "\",2\n", "a.jpg=1 b.jpg=2"},
		{"metadata.csv", "before_file_name,after_file_name,label\na.jpg,b.jpg,4\n", "a.jpg&b.jpg=4"},
	} {
		loadertest.EnterTree(t, map[string]string{c.name: c.text}, "a.jpg b.jpg m.png unlisted.jpg")
		for _, path := range []string{".", c.name} {
			d := loadertest.Open(t, loader.Options{}, path)
			if got := loadertest.Summary(t, d); got != c.want || d.Info().Kind != "metadata" {
				t.Errorf("%q as %s gives the %s %s, want %s", c.text, path, d.Info().Kind, got, c.want)
			}
		}
	}
}

func TestSplitsShareTheirClasses(t *testing.T) {
	loadertest.EnterTree(t, map[string]string{
		"data/train/metadata.jsonl": `{"file_name": "a.jpg", "label": "cat", "objects": {"bbox": [[1, 1, 2, 2], [0, 0, 1, 1]]}}
			{"file_name": "b.jpg", "label": "dog"}`,
		"data/validation/metadata.jsonl": `{"file_name": "a.jpg", "label": "dog"}`,
	}, "card.png data/train/a.jpg data/train/b.jpg data/validation/a.jpg")
	for set, want := range map[string]string{"": "data/train/a.jpg=0 data/train/b.jpg=1", "val": "data/validation/a.jpg=1", "validation": "data/validation/a.jpg=1"} {
		if got := loadertest.Summary(t, loadertest.Open(t, loader.Options{Set: set}, ".")); got != want {
			t.Errorf("set %q gives %s, want %s", set, got, want)
		}
	}
	d := loadertest.Open(t, loader.Options{Set: "all"}, ".")
	if c := loadertest.Inspect(t, d); c.Images != 3 || c.Boxes != 2 || c.Sets["train"] != 2 || c.Sets["val"] != 1 {
		t.Errorf("%+v", c)
	}
	loadertest.WantCover(t, d, 2)
	testkit.WantText(t, d.Info().Understood, "rows of metadata.jsonl", "--samples files")
	if info := loadertest.Open(t, loader.Options{Samples: "files"}, ".").Info(); info.Images != 4 {
		t.Errorf("as files: %+v", info)
	}
}

func TestOtherTablesLeaveTheFolderItsClasses(t *testing.T) {
	for _, text := range []string{"id,age\n1,40\n", "file_name,age\n1.jpg,40\n"} {
		loadertest.EnterTree(t, map[string]string{"metadata.csv": text}, "cat/1.jpg dog/1.jpg")
		if got := loadertest.Summary(t, loadertest.Open(t, loader.Options{}, ".")); got != "cat/1.jpg=0 dog/1.jpg=1" {
			t.Errorf("%q gives %s", text, got)
		}
	}
}

func TestBadLinesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		`{"file_name": "a.jpg"}` + "\n" + `{"file_name": "a`: "metadata.jsonl: line 2",
		`["a.jpg"]`:      "line 1: this is no JSON object",
		`{"text": "hi"}`: "--column",
	} {
		loadertest.EnterTree(t, map[string]string{"metadata.jsonl": text}, "a.jpg")
		testkit.WantError(t, loadertest.OpenError(t, loader.Options{}, "metadata.jsonl"), want)
	}
}
