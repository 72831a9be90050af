package folder_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
	"github.com/iobound/iobound/loader/internal/loadertest"
)

// labelled gives "name=label" for each sample, below a folder.
func labelled(t *testing.T, d *loader.Dataset, folder string) (entries, failures []string) {
	t.Helper()
	samples, failures := loadertest.ReadAll(t, d, 3)
	for _, s := range samples {
		entries = append(entries, fmt.Sprintf("%s=%v", strings.TrimPrefix(s.Name(), folder+"/"), s.Label[0]))
	}
	return entries, failures
}

func TestFoldersAreClassesAtAnyDepth(t *testing.T) {
	files := map[string][]byte{}
	for _, name := range []string{
		"z.png", "cat/b.JPG", "cat/a b.jpeg", "dog/big/猫.webp", "dog/small/deep/x.tiff",
		"cat/._a.jpg", ".git/x.jpg", "__MACOSX/cat/a.jpg", "cat/Thumbs.db", "cat/notes.txt", "empty/readme.md",
	} {
		files[name] = []byte(name)
	}
	folder := testkit.Files(t, files)
	d := loadertest.Open(t, loader.Options{}, folder)
	got, _ := labelled(t, d, folder)
	if want := []string{"z.png=0", "cat/a b.jpeg=1", "cat/b.JPG=1", "dog/big/猫.webp=2", "dog/small/deep/x.tiff=3"}; !slices.Equal(got, want) {
		t.Errorf("%v, want %v", got, want)
	}
	if c := loadertest.Inspect(t, d); c.Images != 5 || c.Classes != 4 || c.Last.Name != "dog/small/deep/x.tiff" || d.Info().Bytes != 63 {
		t.Errorf("%+v, %d bytes", c, d.Info().Bytes)
	}
	testkit.WantText(t, loadertest.Warnings(d), "Skipped 2 files", "notes.txt")

	got, _ = labelled(t, loadertest.Open(t, loader.Options{Set: "dog"}, folder), folder)
	if want := []string{"dog/big/猫.webp=0", "dog/small/deep/x.tiff=1"}; !slices.Equal(got, want) {
		t.Errorf("set dog is %v, want %v", got, want)
	}
}

func TestLinksAreFollowedButLoopsAndPipesDoNotHang(t *testing.T) {
	folder := testkit.Files(t, map[string][]byte{"data/a/1.jpg": loadertest.TinyJPEG, "elsewhere/2.jpg": loadertest.TinyJPEG})
	for link, target := range map[string]string{"a/loop": "..", "b": "../elsewhere", "a/broken.jpg": "absent", "a/self": "self"} {
		testkit.Check(t, os.Symlink(target, folder+"/data/"+link))
	}
	testkit.Check(t, unix.Mkfifo(folder+"/data/a/pipe.jpg", 0o600))
	got, failures := labelled(t, loadertest.Open(t, loader.Options{}, folder+"/data"), folder+"/data")
	if want := []string{"a/1.jpg=0", "b/2.jpg=1"}; !slices.Equal(got, want) {
		t.Errorf("%v, want %v", got, want)
	}
	testkit.WantText(t, strings.Join(failures, "\n"), "broken.jpg: missing", "pipe.jpg: unreadable")
}

func TestPublicFolderHasTheLabelsOfIm2rec(t *testing.T) {
	var want []string
	for line := range strings.Lines(string(testkit.Read(t, testkit.Shared(t, "recordio/made/mixed.lst")))) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		// im2rec takes val/cat and val/dog for classes of their own.
		label := strings.NewReplacer("3", "1", "4", "2").Replace(strings.TrimSuffix(fields[1], ".000000"))
		want = append(want, fields[2]+"="+label)
	}
	slices.Sort(want)
	folder := testkit.Shared(t, "imdb/matconvnet/made/images")
	if got, _ := labelled(t, loadertest.Open(t, loader.Options{}, folder), folder); !slices.Equal(got, want) {
		t.Errorf("%v, want %v", got, want)
	}
}

func TestFoldersThatLinkToEachOtherCountOnce(t *testing.T) {
	files := map[string][]byte{"val/0.jpg": nil, "train/.DS_Store": nil, "train/notes.txt": nil}
	for i := range 12 {
		files[fmt.Sprintf("train/%d/a.jpg", i)] = nil
	}
	folder := testkit.Files(t, files)
	testkit.Check(t, os.Symlink("0", folder+"/train/again"))
	if c := loadertest.Inspect(t, loadertest.Open(t, loader.Options{}, folder+"/train")); c.Images != 13 || c.Skipped != 2 {
		t.Errorf("a second link to a folder: %+v", c)
	}
	for i := range 12 * 12 {
		testkit.Check(t, os.Symlink(fmt.Sprint("../", i%12), fmt.Sprintf("%s/train/%d/to%d", folder, i/12, i%12)))
	}
	testkit.Check(t, os.Symlink("../..", folder+"/train/0/up"))
	d := loadertest.Open(t, loader.Options{}, folder+"/train")
	if c := loadertest.Inspect(t, d); c.Images != 12 || c.First.Name != "0/a.jpg" || c.Last.Name != "9/a.jpg" {
		t.Errorf("%+v", c)
	}
	testkit.WantText(t, loadertest.Warnings(d), "leads in a circle")
}
