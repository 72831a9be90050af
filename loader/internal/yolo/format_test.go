package yolo_test

import (
	"os"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
	"github.com/iobound/iobound/loader/internal/loadertest"
)

const (
	trainImages = "d/train/images/a.jpg d/train/images/deep/b.png"
	valImages   = "d/valid/images/a.jpg"
)

func enter(t *testing.T, yaml string) {
	t.Helper()
	loadertest.EnterTree(t, map[string]string{
		"d/data.yaml":               yaml + "\nnames: [cat, dog, bird]\ndownload: touch ran\n",
		"d/train.txt":               "./train/images/a.jpg\r\n./train/images/deep/b.png\r\n",
		"d/train/labels/a.txt":      "0 0.5 0.5 0.1 0.1\n0 0.5 0.5 0.1 0.1\n\n1 0.1 0.1 0.2 0.1 0.2 0.2\n",
		"d/train/labels/deep/b.txt": "2 0.5 0.5 0.1 0.1",
		"d/valid/labels/a.txt":      "cat 0.5 0.5 0.1 0.1",
	}, trainImages+" "+valImages)
}

func TestEveryWayToNameTheImages(t *testing.T) {
	for _, yaml := range []string{
		"train: train/images\nval: valid/images",
		"train: ../train/images\nval: ../valid/images\ntest: ../test/images",
		"path: ../d\ntrain: [train]\nvalidation: valid\ntest:",
		"path: /elsewhere/d\ntrain: train.txt\nval:\n  - valid/images",
		`train: C:\data\train\images` + "\nval: /elsewhere/valid/images",
	} {
		enter(t, yaml)
		for _, path := range []string{"d", "d/data.yaml"} {
			d := loadertest.Open(t, loader.Options{}, path)
			c, info := loadertest.Inspect(t, d), d.Info()
			if got := loadertest.Summary(t, d); got != trainImages || c.Kind != "yolo" || c.Boxes != 3 || c.Classes != 3 || c.Sets["val"] != 1 || info.Scale != [2]int{640, 640} {
				t.Errorf("%q gives %s, %+v", yaml, got, c)
			}
		}
		val := loadertest.Open(t, loader.Options{Set: "val"}, "d")
		testkit.WantText(t, loadertest.Summary(t, val)+loadertest.Inspect(t, val).Warnings[0], valImages, "a.txt: line 1")
		loadertest.WantCover(t, loadertest.Open(t, loader.Options{Set: "all"}, "d"), 3)
	}
}

func TestItsOwnSizeAndARoot(t *testing.T) {
	enter(t, "path: absent\ntrain: images\nimgsz: 1280")
	if info := loadertest.Open(t, loader.Options{Root: "d/valid"}, "d/data.yaml").Info(); info.Images != 1 || info.Scale != [2]int{1280, 1280} || info.Recipe != "detect" {
		t.Errorf("%+v", info)
	}
}

func TestWhatIsMissingIsNamedAndNeverDownloaded(t *testing.T) {
	for yaml, want := range map[string]string{
		"train: images/train": "downloads nothing", "train: train/labels": "no images here", "nc: 3": "no train or val",
		"train: train\nimgsz: big": "line 2: imgsz", "train: [": "repair it",
	} {
		enter(t, yaml)
		testkit.WantError(t, loadertest.OpenError(t, loader.Options{}, "d/data.yaml"), "d/data.yaml", want)
		if _, err := os.Stat("ran"); err == nil {
			t.Error("download was run")
		}
	}
}

func TestAFolderOfClassesStaysOne(t *testing.T) {
	loadertest.EnterTree(t, map[string]string{"data.yaml": "train: train\nnames: [cat, dog]"}, "train/cat/1.jpg train/dog/1.jpg")
	if got := loadertest.Summary(t, loadertest.Open(t, loader.Options{}, ".")); got != "train/cat/1.jpg=0 train/dog/1.jpg=1" {
		t.Error(got)
	}
}
