package dataset

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"image"
	"image/color"
	"image/png"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/internal/testkit/objects"
	"github.com/iobound/iobound/loader"
)

// halves is a PNG that has one level on the left, and another on the right.
func halves(t *testing.T, width, height int, left, right byte) []byte {
	t.Helper()
	img := image.NewGray(image.Rect(0, 0, width, height))
	for i := range img.Pix {
		img.Pix[i] = map[bool]byte{true: left, false: right}[i%width < width/2]
	}
	var data bytes.Buffer
	testkit.Check(t, png.Encode(&data, img))
	return data.Bytes()
}

func TestEveryImageOfASampleIsKept(t *testing.T) {
	photo, mask := testkit.JPEG(64, 32, 77), halves(t, 64, 32, 1, 9)
	masked, err := filepath.Abs(tables + "masks.parquet")
	testkit.Check(t, err)
	var archive bytes.Buffer
	zipper := zip.NewWriter(&archive)
	testkit.Check(t, zipper.AddFS(fstest.MapFS{"images/a.jpg": {Data: photo}, "masks/a.png": {Data: mask}}))
	testkit.Check(t, zipper.Close())
	inflater, err := gzip.NewReader(bytes.NewReader(testkit.Read(t, "../loader/internal/lmdb/testdata/masks.mdb.gz")))
	testkit.Check(t, err)
	database, err := io.ReadAll(inflater)
	testkit.Check(t, err)
	(&objects.Server{Files: map[string][]byte{"set/images/a.jpg": photo, "set/masks/a.png": mask}}).Start(t)
	t.Chdir(testkit.Files(t, map[string][]byte{
		"set.zip": archive.Bytes(), "lmdb/data.mdb": database, "list.csv": []byte("image,mask\nset/images/a.jpg,set/masks/a.png\n"),
		"set/images/a.jpg": photo, "set/masks/a.png": mask,
		"named.tar": testkit.Tar(testkit.Member{Name: "7.left.jpg", Data: photo}, testkit.Member{Name: "7.seg.png", Data: mask}, testkit.Member{Name: "7.cls", Data: []byte("0")}),
		"bare.tar":  testkit.Tar(testkit.Member{Name: "7.jpg", Data: photo}, testkit.Member{Name: "7.png", Data: mask}),
	}))
	for _, c := range []struct{ source, to, names, mask string }{
		{"set", "folder", "images/a.jpg masks/a.png", "masks/a.png"},
		{"set/images;set/masks", "folder", "images/#0.jpeg masks/#0.png", "masks/000000000.png"},
		{"set.zip", "folder", "images/a.jpg masks/a.png", "masks/a.png"},
		{"s3://bucket/set", "folder", "images/a.jpg masks/a.png", "masks/a.png"},
		{"list.csv", "folder", "images/#0.jpeg masks/#0.png", "masks/000000000.png"},
		{"set", "tar", "#0.jpg #0.masks.png", "000000000.masks.png"},
		{"named.tar", "tar", "#0.cls #0.left.jpg #0.seg.png", "000000000.seg.png"},
		{"named.tar", "folder", "images/#/#0.jpeg seg/#/#0.png", "seg/00000000/000000000.png"},
		{"bare.tar", "tar", "#0.jpg #0.png", "000000000.png"},
	} {
		for side, want := range map[int][]byte{0: mask, 5: halves(t, 10, 5, 1, 9), 48: halves(t, 96, 48, 1, 9)} {
			files, _ := packTo(t, c.source, PackOptions{To: c.to, Resize: side})
			if namesOf(files) != c.names {
				t.Fatalf("%s to %s: %s", c.source, c.to, namesOf(files))
			}
			if !slices.Equal(greyOf(t, files[c.mask]).Pix, greyOf(t, want).Pix) {
				t.Errorf("%s to %s at %d: the mask differs", c.source, c.to, side)
			}
		}
	}
	if files, _ := packTo(t, masked, PackOptions{To: "folder", Resize: 4}); len(files) != 2*len(samples(t, masked)) {
		t.Errorf("of a table: %s", namesOf(files))
	}
	if files, _ := packTo(t, "lmdb", PackOptions{To: "tar"}); !strings.Contains(namesOf(files), " #1.mask.") {
		t.Errorf("of a database: %s", namesOf(files))
	}
	for _, source := range []string{"set", "named.tar", masked} {
		_, err := Pack(t.Context(), open(t, source), "out.rec", PackOptions{})
		testkit.WantError(t, err, "several images", "--to tar")
	}
}

func greyOf(t *testing.T, data []byte) *image.Gray {
	t.Helper()
	img, err := png.Decode(bytes.NewReader(data))
	testkit.Check(t, err)
	if img.ColorModel() != color.GrayModel {
		t.Fatalf("it is %T", img)
	}
	return img.(*image.Gray)
}

func TestFurtherImagesAreScaledByTheFirstOnesFactor(t *testing.T) {
	// This EXIF segment turns the image by a quarter.
	const turned = "\xff\xe1\x00\x22Exif\x00\x00MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00"
	photo := testkit.JPEG(64, 32, 77)
	all := []loader.Sample{
		{Data: slices.Concat(photo[:2], []byte(turned), photo[2:]), Others: []loader.Image{
			{Name: "upright", Data: halves(t, 32, 64, 1, 2), IsMask: true},
			{Name: "coarse", Data: halves(t, 32, 16, 1, 2), IsMask: true},
			{Name: "fine", Data: testkit.JPEG(128, 64, 9)},
		}},
		{Data: photo, Others: []loader.Image{{Name: "cut", Data: halves(t, 64, 32, 1, 2)[:50], IsMask: true}}},
	}
	s, err := PackSamples(t.Context(), all, filepath.Join(t.TempDir(), "a.tar"), PackOptions{Resize: 16})
	testkit.Check(t, err)
	members := membersOf(t, s.Paths[0])
	for name, want := range map[string]image.Point{"jpg": {32, 16}, "mask.png": {16, 32}, "mask2.png": {16, 8}, "target.jpg": {64, 32}} {
		if got, _, err := image.DecodeConfig(bytes.NewReader(members["000000000."+name])); err != nil || image.Pt(got.Width, got.Height) != want {
			t.Errorf("%s: %dx%d, %v", name, got.Width, got.Height, err)
		}
	}
	if !bytes.Contains(members["000000000.jpg"], []byte(turned)) {
		t.Error("the image lost its orientation, and no longer fits its mask")
	}
	if len(members) != 4 || s.Skipped != 1 {
		t.Fatalf("%s, %+v", namesOf(members), s)
	}
	testkit.WantText(t, s.Failures[0].Reason, "in cut, which belongs to it")
}

func TestAMaskThatComesLateIsKeptOrRefused(t *testing.T) {
	photo := testkit.JPEG(8, 8, 1)
	late := record{Sample: &loader.Sample{Data: photo, Others: []loader.Image{{Data: halves(t, 8, 8, 0, 1), IsMask: true}}}, id: 1}
	for _, to := range []string{"folder", "recordio"} {
		plan := &packPlan{PackOptions: PackOptions{To: to}, path: filepath.Join(t.TempDir(), "out.rec")}
		writer, err := plan.createOutput()
		testkit.Check(t, err)
		t.Cleanup(writer.Discard)
		testkit.Check(t, writer.write(record{Sample: &loader.Sample{Data: photo}}))
		if err = writer.write(late); to == "recordio" {
			testkit.WantError(t, err, "several images")
			continue
		}
		testkit.Check(t, err)
		testkit.Check(t, writer.Commit(false))
		if got := namesOf(filesIn(t, filepath.Dir(plan.path))); got != "out.rec/images/#0.jpeg out.rec/images/#1.jpeg out.rec/mask/#1.png" {
			t.Error(got)
		}
	}
}
