package main

import (
	"fmt"
	"os"
	"testing"

	"github.com/iobound/iobound/internal/gpu/gputest"
	"github.com/iobound/iobound/internal/testkit"
)

func withMasks(t *testing.T) {
	t.Helper()
	files := map[string][]byte{"yolo.yaml": []byte("train: seg/images\nnc: 1\nimgsz: 32")}
	for i := range 4 {
		files[fmt.Sprintf("seg/images/%d.jpg", i)] = testkit.JPEG(40, 20, 1)
		files[fmt.Sprintf("seg/masks/%d.jpg", i)] = testkit.JPEG(40, 20, 2)
	}
	t.Chdir(testkit.Files(t, files))
}

func TestRunsCountSamplesUnlessToldToCountFiles(t *testing.T) {
	withMasks(t)
	const run = brief + "--gpu-rate 1e6 --batch-size 1 --workers 1 --cache warm --no-thumbnails --out out "
	wantKeys(t, succeed(t, run+"--json seg").stdout, map[string]string{
		"dataset.images": "4", "dataset.images_per_sample": "2", "pipeline.failed": "0", "verdict.assumed": "[samples: training decodes 2 images for each]",
	})
	testkit.WantText(t, succeed(t, "report out/result.json").stdout, "4 samples of 2 images", "An image and its mask")
	wantKeys(t, succeed(t, "inspect --json seg --samples files").stdout, map[string]string{"images": "8"})
	wantKeys(t, succeed(t, run+"--json yolo.yaml").stdout, map[string]string{"dataset.kind": "yolo", "settings.shape": "[3 16 32]"})
}

func TestVerifyDecodesEveryImageOfASample(t *testing.T) {
	withMasks(t)
	testkit.Check(t, os.WriteFile("seg/masks/1.jpg", testkit.JPEG(40, 20, 2)[:200], 0o666))
	o := iobound(t, "inspect seg --verify")
	testkit.WantText(t, o.stdout, "4 of 2 images", "--samples files", "3, and 1 bad", "seg/images/1.jpg", "in seg/masks/1.jpg")
	if o.status != 1 {
		t.Errorf("%+v", o)
	}
}

func TestAGPUEngineDecodesMasksToo(t *testing.T) {
	withMasks(t)
	withGPUs(t, gputest.New(1, 0))
	(&gputest.Cards{}).Install(t)
	testkit.Check(t, os.WriteFile("seg/masks/1.jpg", []byte("broken"), 0o666))
	for _, engine := range []string{"nvjpeg", "hybrid"} {
		run := succeed(t, tiny+"--test-io --json --no-thumbnails --cache warm seg --engine", engine).stdout
		wantKeys(t, run, map[string]string{"pipeline.engine": engine, "pipeline.failed": "1"})
		testkit.WantText(t, run, "in seg/masks/1.jpg")
	}
}
