package loader_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
	"github.com/iobound/iobound/loader/internal/loadertest"
)

// inFolder moves to a new folder with the files. An image holds its own name.
func inFolder(t *testing.T, texts map[string]string, images ...string) {
	t.Helper()
	files := map[string][]byte{}
	for name, text := range texts {
		files[name] = []byte(text)
	}
	for _, name := range images {
		files[name] = []byte(name)
	}
	t.Chdir(testkit.Files(t, files))
}

// wantImages holds what is read against the names of the images that should be.
func wantImages(t *testing.T, d *loader.Dataset, want ...string) {
	t.Helper()
	samples, got := loadertest.ReadAll(t, d, 2)
	for _, s := range samples {
		got = append(got, string(s.Data))
	}
	if !slices.Equal(got, want) {
		t.Errorf("%v: read %q, want %q", d.Info().Paths, got, want)
	}
}

func TestPublicIndexes(t *testing.T) {
	type answer struct {
		Lines, Entries, Images, Annotations, Boxes int
		Labels                                     map[string]int
		FirstName                                  string `json:"first_name"`
		LastName                                   string `json:"last_name"`
		FirstImage                                 string `json:"first_image"`
		LastImage                                  string `json:"last_image"`
	}
	checked := 0
	for name, want := range testkit.Expected[answer](t, "imdb") {
		if want.Lines+want.Entries+want.Images == 0 {
			continue
		}
		checked++
		d := loadertest.Open(t, loader.Options{}, testkit.Shared(t, "imdb/"+name))
		c, labels := loadertest.Inspect(t, d), map[string]int{}
		if c.Images != want.Lines+want.Entries+want.Images || c.First.Name != want.FirstName+want.FirstImage || c.Last.Name != want.LastName+want.LastImage ||
			want.Lines == 0 && c.Boxes != want.Boxes+want.Annotations || (d.Info().Recipe == "none") != strings.HasPrefix(name, "mtcnn") {
			t.Errorf("%s: %+v, recipe %s", name, c, d.Info().Recipe)
		}
		for i := range d.Units() {
			if label := d.LabelOf(i); label != nil {
				labels[fmt.Sprint(label[0])]++
			}
		}
		if fmt.Sprint(labels) != fmt.Sprint(want.Labels) {
			t.Errorf("%s: labels %v, want %v", name, labels, want.Labels)
		}
	}
	if checked < 7 {
		t.Errorf("only %d files were checked", checked)
	}
}

func TestAListFindsItsImagesWhereverItWasMade(t *testing.T) {
	a, b := "data/images/cat/a.jpg", "data/images/dog/é b.png"
	for _, c := range []struct{ list, root, wantRoot string }{
		{"cat/a.jpg 0\ndog/é b.png 1", "", "data/images"},
		{`D:\sets\pets\images\cat\a.jpg 0` + "\n" + `D:\sets\pets\images\dog\é b.png 1`, "", "data"},
		{"/gone/cat/a 0\n/gone/dog/é b 1", "data/images", "data/images"},
		{"./images/cat/a 0\n./images/dog/e\u0301 b.png 1", "", "data"},
		{"/gone/cat/a.jpg 0\n" + `E:\old\dog\é b.png 1`, "data/images", "data/images"},
	} {
		inFolder(t, map[string]string{"data/train.txt": c.list}, a, b, "cat/a.jpg")
		d := loadertest.Open(t, loader.Options{Root: c.root}, "data/train.txt")
		if wantImages(t, d, a, b); d.Info().Root != c.wantRoot {
			t.Errorf("%q: the root is %s, want %s", c.list, d.Info().Root, c.wantRoot)
		}
	}
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{Root: "cat/none"}, "data/train.txt"), "data/train.txt", "--root", "cat/none/gone/cat/a.jpg")
}

func TestOneSplitsImagesAreNotTakenForAnothers(t *testing.T) {
	inFolder(t, map[string]string{"all.csv": "path,label,split\ntrain/cat/1.jpg,cat,Training\nval/cat/1.jpg,cat,valid\nval/dog/2.jpg,dog,valid"}, "disk/cat/1.jpg", "other/dog/2.jpg")
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{Root: "disk", Set: "val"}, "all.csv"), "not found")
	d := loadertest.Open(t, loader.Options{Root: "other", Set: "val"}, "all.csv")
	wantImages(t, d, "other/cat/1.jpg: missing: there is no such file", "other/dog/2.jpg")
	if c := loadertest.Inspect(t, d); c.Sets["train"] != 1 || c.Sets["val"] != 2 || c.Last.Label[0] != 1 {
		t.Errorf("%+v", c)
	}
}

func TestAnMTCNNListShowsItsClassAndKeepsItsOffsets(t *testing.T) {
	inFolder(t, map[string]string{"imglists/train_12.txt": "12/part/0 -1 0.5 0 0 0\n12/negative/0 0\n"}, "images/12/part/0.jpg", "images/12/negative/0.jpg")
	d := loadertest.Open(t, loader.Options{}, "imglists/train_12.txt")
	samples, _ := loadertest.ReadAll(t, d, 1)
	if c := loadertest.Inspect(t, d); fmt.Sprint(c.First.Label, c.Classes, loadertest.Labels(samples), d.Info().Recipe) != "[-1] 2 [-1 0.5 0 0 0 0]none" {
		t.Errorf("%+v, labels %v, %+v", c, loadertest.Labels(samples), d.Info())
	}
}

const (
	voc07, voc12 = "data/VOCdevkit/VOC2007/", "data/VOCdevkit/VOC2012/"
	experiment   = "gpus: '0,1'\nSCALES:\n- 60\n- 100\ndataset:\n  dataset: PascalVOC\n  dataset_path: \"./data/VOCdevkit\"\n" +
		"  image_set: 2007_trainval+2012_trainval\n  test_image_set: 2007_test\n"
)

func inRepository(t *testing.T) {
	t.Helper()
	coco := strings.NewReplacer("PascalVOC", "coco", "VOCdevkit", "coco", "2007_trainval+2012_trainval", "minival2014", "2007_test", "test-dev2015")
	city := strings.NewReplacer("PascalVOC", "CityScape", "VOCdevkit", "city", "2007_trainval+2012_trainval", "leftImg8bit_train")
	inFolder(t, map[string]string{
		voc07 + "ImageSets/Main/train.txt": "001\r\n", voc07 + "ImageSets/Main/trainval.txt": "001\n002\n", voc07 + "ImageSets/Main/test.txt": "003",
		voc07 + "ImageSets/Main/val.txt": "", voc07 + "ImageSets/Main/cat_train.txt": "001 -1", voc12 + "ImageSets/Main/trainval.txt": "2008_001\n",
		voc07 + "Annotations/001.xml":    "<annotation><object><name>cat</name><part><name>head</name></part></object><object><name>dog</name></object></annotation>",
		"experiments/rfcn/cfgs/voc.yaml": experiment, "experiments/rfcn/cfgs/coco.yaml": coco.Replace(experiment), "city.yml": city.Replace(experiment),
		"data/coco/annotations/instances_minival2014.json":   `{"annotations": [{}, {}], "images": [{"id": 42}], "categories": [{}]}`,
		"data/coco/annotations/image_info_test-dev2015.json": `{"images": [{"file_name": "7.jpg"}], "annotations": [`,
		"data/cache/voc_2007_trainval_gt_roidb.pkl":          string(testkit.Read(t, "testdata/unnamed_roidb.pkl")),
		"data/cache/voc_2007_test_gt_roidb.pkl":              string(testkit.Read(t, "testdata/unnamed_roidb.pkl")),
		"data/cache/named.pkl":                               string(testkit.Read(t, "testdata/named_roidb.pkl")),
		"data/cache/faces.pkl":                               string(testkit.Read(t, "testdata/mtcnn_roidb.pkl")),
		"data/fast_rcnn.mat":                                 string(testkit.Read(t, "testdata/fast_rcnn_v73.mat")),
	}, voc07+"JPEGImages/001.jpg", voc07+"JPEGImages/002.jpg", voc07+"JPEGImages/003.jpg", voc12+"JPEGImages/2008_001.jpg", voc07+"SegmentationClass/001.png",
		"data/coco/images/val2014/COCO_val2014_000000000042.jpg", "data/coco/test2015/7.jpg", "data/city/leftImg8bit/train/ulm/1.png",
		"data/pets/cat/a.jpg", "data/pets/dog/b b.jpg", "data/mtcnn/images/12/part/0.jpg", "data/mtcnn/images/12/part/1.jpg")
}

func TestDetectionDataSets(t *testing.T) {
	inRepository(t)
	one, two, three, later := voc07+"JPEGImages/001.jpg", voc07+"JPEGImages/002.jpg", voc07+"JPEGImages/003.jpg", voc12+"JPEGImages/2008_001.jpg"
	for _, c := range []struct {
		path, set, kind string
		want            []string
	}{
		{"data/VOCdevkit", "", "voc", []string{one}},
		{"data/VOCdevkit", "trainval", "voc", []string{one, two, later}},
		{"data/VOCdevkit", "2012_trainval+2007_test", "voc", []string{later, three}},
		{"data/VOCdevkit", "all", "voc", []string{one, two, three, later}},
		{voc07, "cat_train", "voc", []string{one}},
		{voc12, "", "voc", []string{later}},
		{voc07 + "ImageSets/Main/test.txt", "", "voc", []string{three}},
		{"experiments/rfcn/cfgs/voc.yaml", "", "voc", []string{one, two, later}},
		{"experiments/rfcn/cfgs/voc.yaml", "test", "voc", []string{three}},
		{"experiments/rfcn/cfgs/coco.yaml", "all", "coco", []string{"data/coco/images/val2014/COCO_val2014_000000000042.jpg", "data/coco/test2015/7.jpg"}},
		{"city.yml", "", "folder", []string{"data/city/leftImg8bit/train/ulm/1.png"}},
		{"data/cache/voc_2007_trainval_gt_roidb.pkl", "", "roidb", []string{one, two}},
		{"data/cache/named.pkl", "", "roidb", []string{"data/pets/cat/a.jpg", "data/pets/dog/b b.jpg"}},
		{"data/fast_rcnn.mat", "", "imdb", []string{"data/pets/cat/a.jpg", "data/pets/dog/b b.jpg", "data/pets/cat/a.jpg"}},
	} {
		d := loadertest.Open(t, loader.Options{Set: c.set}, c.path)
		if wantImages(t, d, c.want...); d.Info().Kind != c.kind || d.Info().Recipe != "detect" || (d.Info().Scale == [2]int{60, 100}) != strings.HasSuffix(c.path, "ml") {
			t.Errorf("%s: %+v", c.path, d.Info())
		}
	}
	wantImages(t, loadertest.Open(t, loader.Options{Set: "SegmentationClass"}, voc07), voc07+"SegmentationClass/001.png")
	faces := loadertest.Open(t, loader.Options{}, "data/cache/faces.pkl")
	if wantImages(t, faces, "data/mtcnn/images/12/part/0.jpg", "data/mtcnn/images/12/part/1.jpg"); faces.Info().Recipe != "none" || loadertest.Inspect(t, faces).Last.Label[0] != -1 {
		t.Errorf("%+v", faces.Info())
	}
	for path, want := range map[string]string{"data/VOCdevkit": "2 2", "experiments/rfcn/cfgs/coco.yaml": "1 2", "data/cache/named.pkl": "0 3"} {
		if c := loadertest.Inspect(t, loadertest.Open(t, loader.Options{}, path)); fmt.Sprint(c.Classes, c.Boxes) != want {
			t.Errorf("%s: %+v, want the classes and boxes %s", path, c, want)
		}
	}
}

func TestDetectionDataSetsNameWhatIsWrong(t *testing.T) {
	inRepository(t)
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{Set: "2012_test"}, "data/VOCdevkit"), `"2012_test"`, "test, train, trainval, val, all")
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{}, "data/cache/voc_2007_test_gt_roidb.pkl"), `no "image" key`, "1 image for its 2 entries")
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{Root: "absent"}, "city.yml"), "city.yml", "absent/data/city", "--root")
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{Set: "train2017"}, "experiments/rfcn/cfgs/coco.yaml"), "instances_train2017.json is not there")
	testkit.WantText(t, strings.Join(loadertest.Inspect(t, loadertest.Open(t, loader.Options{}, "data/coco/annotations/image_info_test-dev2015.json")).Warnings, ""), "truncated")
	testkit.WantText(t, loadertest.Warnings(loadertest.Open(t, loader.Options{}, "data/coco")), "instances_minival2014.json")
}
