package voc_test

import (
	"testing"

	"github.com/iobound/iobound/loader"
	"github.com/iobound/iobound/loader/internal/loadertest"
)

func TestSetsForSegmentationHaveMasks(t *testing.T) {
	sets := map[string]string{"ImageSets/Main/train.txt": "a\nb\n", "ImageSets/Segmentation/train.txt": "b\n"}
	loadertest.EnterTree(t, sets, "JPEGImages/a.jpg JPEGImages/b.jpg SegmentationClass/b.png SegmentationObject/b.png")
	for path, want := range map[string]string{
		".":                                "JPEGImages/a.jpg JPEGImages/b.jpg",
		"ImageSets/Segmentation/train.txt": "JPEGImages/b.jpg+SegmentationClass/b.png",
	} {
		for _, root := range []string{"", "JPEGImages"} {
			if got := loadertest.Summary(t, loadertest.Open(t, loader.Options{Root: root}, path)); got != want {
				t.Errorf("%s gives %s, want %s", path, got, want)
			}
		}
	}
}
