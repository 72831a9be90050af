package list_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
	"github.com/iobound/iobound/loader/internal/loadertest"
)

func TestRowsThatMakeOneSample(t *testing.T) {
	for _, c := range []struct {
		table, samples, want string
		boxes                int
	}{
		{table: "file,class,xmin,ymin,xmax,ymax\na.jpg,cat,0,0,9,9\nb.jpg,,,,,\na.jpg,dog,1,1,9,9", want: "a.jpg b.jpg", boxes: 2},
		{table: "file,class,xmin,ymin,xmax,ymax\na.jpg,cat,0,0,9,9\na.jpg,dog,1,1,9,9", samples: "files", want: "a.jpg=0 a.jpg=1", boxes: 2},
		{table: "image_id,bbox\na,\"[1, 2, 3, 4]\"\na,\"[2, 2, 3, 4]\"\nb,\"[2, 2, 3, 4]\"", want: "a.jpg b.jpg", boxes: 3},
		{table: "a.jpg,1,2,30,40,cat\na.jpg,5,2,30,40,dog\nb.jpg,1,2,30,40,cat", want: "a.jpg b.jpg", boxes: 3},
		// One box for each image leaves it its class, and without boxes a repeated image is drawn twice.
		{table: "file,x1,y1,x2,y2,class\na.jpg,0,0,9,9,7\nb.jpg,0,0,9,9,8", want: "a.jpg=7 b.jpg=8", boxes: 2},
		{table: "file,label\na.jpg,1\na.jpg,1\nb.jpg,2", want: "a.jpg=1 a.jpg=1 b.jpg=2"},
		{table: "image,mask,label\na.jpg,masks/a.png,1\nb.jpg,,2\nb.jpg,masks/b.png,3", want: "a.jpg+masks/a.png=1 b.jpg=2 b.jpg+masks/b.png=3"},
		{table: "a.jpg masks/a.png\nb.jpg masks/b.png", want: "a.jpg+masks/a.png b.jpg+masks/b.png"},
		{table: "a.jpg masks/a.png", samples: "files", want: "a.jpg masks/a.png"},
		{table: "name,path\na.jpg,./a.jpg\nb.jpg,./b.jpg", want: "a.jpg b.jpg"},
		{table: "image,mask\na.jpg,gone/a.jpg\nb.jpg,gone/b.jpg", want: "a.jpg b.jpg"},
	} {
		loadertest.EnterTree(t, map[string]string{"t.csv": c.table}, "a.jpg b.jpg masks/a.png masks/b.png")
		d := loadertest.Open(t, loader.Options{Samples: c.samples}, "t.csv")
		if got, boxes := loadertest.Summary(t, d), loadertest.Inspect(t, d).Boxes; got != c.want || boxes != c.boxes {
			t.Errorf("%q gives %s and %d boxes, want %s and %d", c.table, got, boxes, c.want, c.boxes)
		}
	}
}

func TestShuffledBoxesAreCountedBySplit(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	table, names := "path,label,x,y,w,h,split\n", ""
	images := map[string]map[int]bool{"train": {}, "val": {}}
	boxes := map[string]int{}
	for range 200 {
		i := rng.IntN(40)
		split := []string{"train", "train", "val"}[i%3]
		table += fmt.Sprintf("%d.jpg,c%d,1,2,3,4,%s\n", i, rng.IntN(3), split)
		names += fmt.Sprintf(" %d.jpg", i)
		images[split][i] = true
		boxes[split]++
	}
	loadertest.EnterTree(t, map[string]string{"t.csv": table}, names)
	d := loadertest.Open(t, loader.Options{}, "t.csv")
	if c := loadertest.Inspect(t, d); c.Images != len(images["train"]) || c.Sets["val"] != len(images["val"]) || c.Boxes != boxes["train"] || c.Classes != 3 {
		t.Errorf("%+v", c)
	}
	testkit.WantText(t, d.Info().Understood, "a row per box", "--samples files")
	loadertest.WantCover(t, d, 3)
}
