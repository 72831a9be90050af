package loader_test

import (
	"fmt"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
	"github.com/iobound/iobound/loader/internal/loadertest"
)

func TestInfoNamesClassesAndTellsOfBoxes(t *testing.T) {
	photo := testkit.JPEG(8, 8, 1)
	t.Chdir(testkit.Files(t, map[string][]byte{
		"pets/cat/a.jpg": photo, "pets/dog/old/b.jpg": photo,
		"train.csv":   []byte("path,label\npets/cat/a.jpg,tabby\n"),
		"val.csv":     []byte("path,label\npets/cat/a.jpg,manx\n"),
		"numbers.txt": []byte("pets/cat/a.jpg 3\n"),
		"boxes.csv":   []byte("path,xmin,ymin,xmax,ymax\npets/cat/a.jpg,1,1,4,4\n"),
		"data.yaml":   []byte("train: pets/cat\nval: pets/cat\nnames: [cat]\n"),
		"coco.json":   []byte(`{"images": [{"file_name": "pets/cat/a.jpg"}]}`),
	}))
	for path, want := range map[string]string{
		"pets": "[cat dog/old] true false", "pets/cat": "[] true false", "pets/cat;pets/dog": "[cat dog/old] false false",
		"train.csv;val.csv": "[manx tabby] false false", "numbers.txt": "[] false false", "coco.json": "[] false true",
		"boxes.csv": "[] false true", "data.yaml": "[] false true",
	} {
		info := loadertest.Open(t, loader.Options{}, path).Info()
		if got := fmt.Sprint(info.ClassNames, info.LabelsInPaths, info.HasBoxes); got != want {
			t.Errorf("%s: %s, want %s", path, got, want)
		}
	}
}
