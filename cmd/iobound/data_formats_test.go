package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/gpu/gputest"
	"github.com/iobound/iobound/internal/testkit"
)

func withEveryFormat(t *testing.T) {
	t.Helper()
	photo := testkit.JPEG(40, 20, 1)
	var members []testkit.Member
	for i := range 9 {
		members = append(members, testkit.Member{Name: fmt.Sprint(i, ".jpg"), Data: photo}, testkit.Member{Name: fmt.Sprint(i, ".cls"), Data: fmt.Append(nil, i)})
	}
	wider := map[string]any{"images": map[string]any{"name": []any{"pets/cat/a.jpg"}}, "labels": map[string]any{"rects": []any{}}}
	t.Chdir(testkit.Files(t, map[string][]byte{
		"data/pets/cat/a.jpg": photo, "data/pets/dog/b b.jpg": photo, "data/VOC2007/JPEGImages/1.jpg": photo, "data/VOC2007/ImageSets/Main/train.txt": []byte("1"),
		"data/a.csv": []byte("file,label\npets/cat/a.jpg,4"), "data/faces.txt": []byte("pets/cat/a 1 0.5 0 0 0"), "data/wider.mat": testkit.MAT(wider, true),
		"data/coco.json": []byte(`{"images": [{"file_name": "pets/cat/a.jpg"}]}`), "data/a.pkl": testkit.Read(t, "../../loader/testdata/named_roidb.pkl"),
		"data/pixels.mat": testkit.Read(t, "../../loader/testdata/pixels_v73.mat"),
		"data/0.tar":      testkit.Tar(members...), "data/1.tar": testkit.Tar(members...), "data/0.tgz": testkit.Compress(testkit.Tar(members...), "gzip"),
		"a.yaml": []byte("gpus: '0,1,2'\nSCALES: [30, 50]\nTRAIN: {BATCH_IMAGES: 2}\ndataset: {dataset_path: ./data, image_set: 2007_train}"),
	}))
}

func TestEveryFormatRunsWithItsOwnRecipeAndPacks(t *testing.T) {
	withEveryFormat(t)
	for data, want := range map[string]string{
		"data/a.csv": "list 1 train [3 224 224]", "data/faces.txt": "list 1 none [3 20 40]", "data/wider.mat": "imdb 1 crop [3 500 500]", "data/pixels.mat": "imdb 3 none [3 2 3]",
		"data/VOC2007": "voc 1 detect [3 500 1000]", "data/coco.json": "coco 1 detect [3 500 1000]", "data/a.pkl": "roidb 2 detect [3 500 1000]", "a.yaml": "voc 1 detect [3 25 50]",
		"data/{0..1}.tar": "tar 18 train [3 224 224]", "data/*.tgz": "tar 9 train [3 224 224]",
	} {
		run := succeed(t, brief+"--gpu-rate 1e6 --batch-size 1 --workers 1 --pixels uint8 --cache warm --no-thumbnails --json --out", t.TempDir(), data).stdout
		if got := strings.Join([]string{key(t, run, "dataset.kind"), key(t, run, "dataset.images"), key(t, run, "settings.recipe"), key(t, run, "settings.shape")}, " "); got != want {
			t.Errorf("%s: %s, want %s", data, got, want)
		}
		wantKeys(t, run, map[string]string{"pipeline.failed": "0", "verdict.bound": "present"})
		packed := t.TempDir() + "/a.rec"
		succeed(t, "pack --order sequential", data, packed)
		if before, after := verify(t, data, exitDone), verify(t, packed, exitDone); after.Decoded != before.Images || len(before.Last.Label) > 0 && after.Last.Label[0] != before.Last.Label[0] {
			t.Errorf("%s: %+v became %+v", data, before.Contents, after.Contents)
		}
	}
	testkit.WantText(t, succeed(t, "pack data/coco.json coco.rec").stderr, "Not packed: the annotations")
	wantKeys(t, succeed(t, brief+"--test-io --json data/wider.mat").stdout, map[string]string{"settings.random_crop": "true"})
	wantKeys(t, succeed(t, brief+"--test-io --json data/wider.mat --recipe crop").stdout, map[string]string{"settings.shape": "[3 224 224]"})
	testkit.WantText(t, succeed(t, brief+"--test-io --verbose --workers 2 --order shuffle data/0.tgz").stdout, "shards were shuffled", "With 1 shard")
}

func TestAnExperimentSuppliesTheBatchAndItsGPUsAreChecked(t *testing.T) {
	withEveryFormat(t)
	const run = "--trials 2 --duration 4ms --readers 2 --cache warm --json a.yaml "
	wantKeys(t, succeed(t, run+"--python absent-python --loader none --test-io").stdout, map[string]string{"settings.batch_size": "6", "settings.scale": "[30 50]", "settings.flip": "true"})
	testkit.WantText(t, succeed(t, "inspect a.yaml").stdout, "short side 30", "2 images per GPU", "could not be checked")

	withGPUs(t, gputest.New(2, 0, 1))
	const problem = "a.yaml: gpus '0,1,2' names a GPU that is not there"
	if o := iobound(t, run); o.status != exitUnusable || !strings.Contains(o.stderr, problem) || !strings.Contains(o.stderr, "type --gpus 0,1") {
		t.Errorf("%+v", o)
	}
	for _, line := range []string{"inspect a.yaml", run + "--test-io", run + "--gpu-rate 9"} {
		testkit.WantText(t, succeed(t, line).stdout, problem)
	}
	wantKeys(t, succeed(t, run+"--gpus 1 --gpu-rate 9").stdout, map[string]string{"settings.batch_size": "2"})
}

func TestCommonFailuresAreSaidToDistortTheRate(t *testing.T) {
	withEveryFormat(t)
	testkit.Check(t, os.WriteFile("data/pets/dog/empty.jpg", nil, 0o666))
	testkit.WantText(t, succeed(t, brief+"--test-io data/pets").stdout, "rate is distorted", "inspect --verify")
	if o := iobound(t, brief+"--test-io data/pets --max-pixels 799"); o.status != exitUnusable || !strings.Contains(o.stderr, "no image could be loaded") {
		t.Errorf("%+v", o)
	}
}

func TestSizesTakeUnits(t *testing.T) {
	for text, want := range map[string]int64{"7": 7, "1,000": 1000, "2kB": 2000, "1.5 GiB": 3 << 29, "500MP": 5e8, "1e9": 1e9, "0": 0, "-1": 0, "1.2.3": 0, "9999T": 0, "big": 0} {
		var got int64
		if err := size(&got, "", "").Set(text); (err != nil) != (want == 0) || err == nil && got != want {
			t.Errorf("%q is %d, %v", text, got, err)
		}
	}
}
