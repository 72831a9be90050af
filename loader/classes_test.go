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
		"train.csv":         []byte("path,label\npets/cat/a.jpg,tabby\n"),
		"val.csv":           []byte("path,label\npets/cat/a.jpg,manx\n"),
		"numbers.txt":       []byte("pets/cat/a.jpg 3\n"),
		"boxes.csv":         []byte("path,xmin,ymin,xmax,ymax\npets/cat/a.jpg,1,1,4,4\n"),
		"data.yaml":         []byte("train: pets/cat\nval: pets/cat\nnames: [cat]\n"),
		"yolo/images/a.jpg": photo, "yolo/labels/a.txt": nil, "voc/a.jpg": photo, "voc/a.xml": nil, "captions/a.jpg": photo, "captions/a.txt": nil,
		"hub/a.jpg": photo, "hub/metadata.jsonl": []byte(`{"file_name": "a.jpg", "objects": {"bbox": [[1, 2, 3, 4]]}}`),
		"boxes.tar": testkit.Tar(testkit.Member{Name: "7.jpg", Data: photo}, testkit.Member{Name: "7.json", Data: []byte(`{"bbox": [1, 2, 3, 4]}`)}),
		"words.tar": testkit.Tar(testkit.Member{Name: "7.jpg", Data: photo}, testkit.Member{Name: "7.json", Data: []byte(`{"caption": "box"}`)}),
		"coco.json": []byte(`{"images": [{"file_name": "pets/cat/a.jpg"}]}`),
	}))
	for path, want := range map[string]string{
		"pets": "[cat dog/old] true false", "pets/cat": "[] true false", "pets/cat;pets/dog": "[cat dog/old] false false",
		"train.csv;val.csv": "[manx tabby] false false", "numbers.txt": "[] false false", "coco.json": "[] false true",
		"boxes.csv": "[] false true", "data.yaml": "[] false true", "hub": "[] false true", "boxes.tar": "[] false true", "words.tar": "[] false false",
		"yolo": "[images] true true", "voc": "[] true true", "captions": "[] true false",
	} {
		info := loadertest.Open(t, loader.Options{}, path).Info()
		if got := fmt.Sprint(info.ClassNames, info.LabelsInPaths, info.HasBoxes); got != want {
			t.Errorf("%s: %s, want %s", path, got, want)
		}
	}
}
