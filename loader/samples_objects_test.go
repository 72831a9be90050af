package loader_test

import (
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/internal/testkit/objects"
	"github.com/iobound/iobound/loader"
	"github.com/iobound/iobound/loader/internal/loadertest"
)

func TestMasksMetadataAndUltralyticsInABucket(t *testing.T) {
	server := &objects.Server{Files: map[string][]byte{}}
	for name, text := range map[string]string{
		"seg/images/1.jpg": "image", "seg/masks/1.png": "mask",
		"hub/train/metadata.jsonl": `{"file_name": "a.jpg", "label": 7}`, "hub/train/a.jpg": "row",
		"yolo/data.yaml": "train: ../train/images\nnc: 1", "yolo/train/images/a.jpg": "scene", "yolo/train/labels/a.txt": "0 0.5 0.5 0.1 0.1",
	} {
		server.Files[name] = []byte(text)
	}
	server.Start(t)
	for path, want := range map[string][2]string{
		"seg": {"image+mask=0", "with s3://bucket/seg/masks/1.png"}, "hub": {"row=7", "metadata.jsonl"}, "yolo": {"scene", "s3://bucket/yolo/data.yaml"},
	} {
		d := loadertest.Open(t, loader.Options{}, "s3://bucket/"+path)
		if got, c := loadertest.Summary(t, d), loadertest.Inspect(t, d); got != want[0] || (c.Boxes == 1) != (path == "yolo") {
			t.Errorf("%s gives %s, %+v", path, got, c)
		}
		testkit.WantText(t, d.Info().Understood, want[1])
	}
}
