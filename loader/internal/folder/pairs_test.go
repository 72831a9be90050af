package folder_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
	"github.com/iobound/iobound/loader/internal/loadertest"
)

func TestLayoutsOfSamplesAndSplits(t *testing.T) {
	for _, c := range []struct{ set, want, more string }{
		{want: "images/1.jpg+masks/1.png=0 images/10.jpg+masks/10.png=0"},
		{want: "images/1.jpg+depth/1.png+labels/1_label.png=0"},
		{want: "train/images/1.jpg+train/masks/1.png=0 val/images/1.jpg+val/masks/1.png=0"},
		{set: "val", want: "images/validation/1.jpg+annotations/validation/1.png=0", more: "images/training/1.jpg annotations/training/1.png"},
		{set: "train", want: "img_dir/train/1.jpg+ann_dir/train/1.png=0", more: "img_dir/val/1.jpg ann_dir/val/1.png"},
		{set: "train", want: "train/1.png+trainannot/1.png=0", more: "val/1.png valannot/1.png"},
		{want: "train/1.jpg+train_masks/1_mask.gif=0"},
		{want: "PNGImages/p1.png+PedMasks/p1_mask.png=0"},
		{want: "images/a_1.jpg+annotations/trimaps/a_1.png=0"},
		{want: "segmentation/images/1.jpg+segmentation/masks/1.png=0"},
		{
			want: "leftImg8bit/train/ulm/u_1_leftImg8bit.png+gtFine/train/ulm/u_1_gtFine_labelIds.png=0",
			more: "gtFine/train/ulm/u_1_gtFine_color.png gtFine/train/ulm/u_1_gtFine_instanceIds.png",
		},
		{want: "benign/1.png+benign/1_mask.png+benign/1_mask_1.png=0 normal/1.png+normal/1_mask.png=1"},
		{want: "cat_images/1.jpg+cat_masks/1.png=0 dog_images/1.jpg+dog_masks/1.png=1"},
		{want: "images/frame_1.jpg+masks/frame_1.png=0 images/img_1.jpg+masks/img_1.png=0"},
		{want: "images/21_a.tif+masks/21_b.gif=0 images/22_a.tif+masks/22_b.gif=0"},
		{want: "input/1.png&target/1.png=0"},
		// These are classes.
		{want: "cats/1.jpg=0 cats/2.jpg=0 dogs/1.jpg=1 dogs/2.jpg=1"},
		{want: "mask/1.jpg=0 no_mask/1.jpg=1 with_mask/1.jpg=2"},
		{want: "face_images/1.jpg=0 mask_images/1.jpg=1"},
		{want: "face/1.jpg=0 mask/1.jpg=1"},
		{want: "bus/1.jpg=0 train/1.jpg=1"},
		{want: "bullet_train/1.jpg=0 cat/1.jpg=1 dog/1.jpg=2 test_tube/1.jpg=3"},
		{want: "freight_train/1.jpg=0 steam_train/1.jpg=1"},
		// These are splits.
		{want: "train/1.jpg=0 val/1.jpg=0"},
		{want: "test/dog/1.jpg=1 train/cat/1.jpg=0 train/dog/1.jpg=1 train/train/1.jpg=2"},
		{want: "cat/train/1.jpg=0 cat/val/1.jpg=0 dog/train/1.jpg=1 dog/val/1.jpg=1"},
		{set: "val", want: "cat/val/1.jpg=0 dog/val/1.jpg=1", more: "cat/train/1.jpg dog/train/1.jpg"},
	} {
		loadertest.EnterTree(t, nil, strings.NewReplacer("+", " ", "&", " ", "=0", "", "=1", "", "=2", "", "=3", "").Replace(c.want)+" "+c.more)
		if got := loadertest.Summary(t, loadertest.Open(t, loader.Options{Set: c.set}, ".")); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}

func TestPairsAreCountedExplainedAndShared(t *testing.T) {
	loadertest.EnterTree(t, nil, "images/1.jpg images/2.jpg images/3.jpg images/4.jpg masks/1.png masks/2.png masks/3.png masks/9.png")
	d := loadertest.Open(t, loader.Options{}, ".")
	if c := loadertest.Inspect(t, d); c.Images != 4 || c.ImagesPerSample != 1.75 || c.Classes != 0 || c.Skipped != 1 || c.Bytes != 4*12+3*11 || len(d.Extents(0, 4)) != 7 {
		t.Errorf("%+v", c)
	}
	testkit.WantText(t, d.Info().Understood, "images/1.jpg with ./masks/1.png", "--samples files")
	testkit.WantText(t, loadertest.Warnings(d), "1 mask without an image, such as ./masks/9.png", "No mask was found for 1 image, such as ./images/4.jpg")
	loadertest.WantCover(t, d, 3)

	if info := loadertest.Open(t, loader.Options{Samples: "files"}, ".").Info(); info.Images != 8 || info.ImagesPerSample != 0 || info.Understood != "" {
		t.Errorf("as files: %+v", info)
	}
	if info := loadertest.Open(t, loader.Options{}, "images", "masks").Info(); info.Images != 4 {
		t.Errorf("as two paths: %+v", info)
	}
	testkit.Check(t, os.Remove("masks/2.png"))
	testkit.WantText(t, loadertest.Summary(t, d), "images/2.jpg: missing: there is no such file (in ./masks/2.png")
}

func TestSplitsThatAreNamedOneByOneShareTheirClasses(t *testing.T) {
	loadertest.EnterTree(t, nil, "train/cat/1.jpg train/dog/1.jpg val/dog/1.jpg")
	if got, want := loadertest.Summary(t, loadertest.Open(t, loader.Options{}, "train", "val")), "train/cat/1.jpg=0 train/dog/1.jpg=1 val/dog/1.jpg=1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAMaskAmongManyClassesIsOne(t *testing.T) {
	loadertest.EnterTree(t, nil, strings.Join(strings.Fields("a b c d e f g h frame mask"), "/1.png ")+"/1.png")
	if c := loadertest.Inspect(t, loadertest.Open(t, loader.Options{}, ".")); c.Images != 10 || c.Classes != 10 {
		t.Errorf("%+v", c)
	}
}

func TestManyNamesWithOneCoreArePairedByTheWholeName(t *testing.T) {
	names := ""
	for i := range 70 {
		names += fmt.Sprintf(" images/p_seg_%d.jpg masks/p_seg_%[1]d.png", i)
	}
	loadertest.EnterTree(t, nil, names)
	d := loadertest.Open(t, loader.Options{}, ".")
	testkit.WantText(t, loadertest.Summary(t, d)+d.Info().Understood, " images/p_seg_69.jpg+masks/p_seg_69.png=0 ", "paired by name")
}
