package main

import (
	"strings"
	"testing"

	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/iobound/iobound/internal/testkit"
)

func TestEveryKindOfDataIsPackedAndReadBack(t *testing.T) {
	inWorkspace(t)
	for data, images := range map[string]string{"data/pets": "3", "data/bare.rec": "2", "data/paths.mat": "3", "data/pixels.mat": "3"} {
		testkit.WantText(t, succeed(t, "pack --force --resize 20 --quality 80 "+data+" out/a.rec").stdout, "Packed "+images+" images into out/a.rec")
		wantKeys(t, succeed(t, "inspect --json out/a.rec").stdout, map[string]string{"images": images, "layout": "1 RecordIO file with an index", "warnings": "[]"})
	}
}

func TestPackReplacesNothingUnasked(t *testing.T) {
	inWorkspace(t)
	before := tree(t, ".") + string(testkit.Read(t, "data/train.rec"))
	for line, want := range map[string]string{
		"pack data/pets data/train.rec":              "data/train.rec exists",
		"pack data/train.rec data/train.rec --force": "one of the files being packed",
		"pack data/pets":                             "ends in .rec",
		"pack data/pets a.rec --quality 101":         "1 to 100",
		"pack data/pets a.rec --resize 99999":        "out of range",
		"pack data/pets data/train.idx/a.rec":        "cannot be written",
	} {
		o := iobound(t, line)
		if testkit.WantText(t, o.stderr, want); o.status != exitUnusable || strings.Count(o.stderr, "\n") != 1 {
			t.Errorf("%s: %+v", line, o)
		}
	}
	if tree(t, ".")+string(testkit.Read(t, "data/train.rec")) != before {
		t.Error("the files changed")
	}
}

func TestTheDocsClassReadsAPackForPyTorch(t *testing.T) {
	python := testkit.Python(t)
	class := regexp.MustCompile("(?s)```python\n(import io.*?)```").FindSubmatch(testkit.Read(t, "../../docs/pack.md"))[1]
	inWorkspace(t)
	// A comment in this JPEG holds the magic number, so its record is stored in parts.
	small := testkit.JPEG(8, 6, 0)
	testkit.Check(t, os.WriteFile("data/pets/dog/z.jpg", slices.Concat(small[:2], []byte("\xff\xfe\x00\x08.."+testkit.Magic), small[2:]), 0o644))
	succeed(t, "pack data/pets packed.rec --order sequential")
	const use = "r = Records('packed', lambda image: image.size == (8, 6))\nprint([r[i] for i in range(len(r))])"
	output, err := exec.CommandContext(t.Context(), python, "-c", string(class)+use).CombinedOutput()
	if want := "[(False, 0), (False, 1), (True, 1), (False, 1)]\n"; err != nil || string(output) != want {
		t.Errorf("%s, %v", output, err)
	}
}

func TestPackNamesARowWithoutALabelUnlessNoneHasOne(t *testing.T) {
	inWorkspace(t)
	testkit.Check(t, os.WriteFile("data/na.csv", []byte("path,label\nsmall/a.jpg,1\nsmall/b.jpg,NA\n"), 0o644))
	if o := iobound(t, "pack data/na.csv out.rec"); o.status != exitUnusable || !strings.Contains(o.stderr, "(data/na.csv, line 3,") {
		t.Errorf("%+v", o)
	}
	testkit.WantText(t, succeed(t, "pack data/small out.rec").stderr, "has no labels")
}

func TestPacksOpenInPyTorchWithTheirLabelsAndPixels(t *testing.T) {
	script, err := filepath.Abs("testdata/open_packs.py")
	testkit.Check(t, err)
	cmd := exec.CommandContext(t.Context(), testkit.Python(t), script, os.Args[0])
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), asMain+"=1", "HF_HUB_OFFLINE=1")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestTheOutputFollowsItsName(t *testing.T) {
	inWorkspace(t)
	for line, want := range map[string]string{
		"one.tar":                    "Packed 3 images into one.tar (",
		"two.tar --shard-size 2":     "into 2 shards, two-000000.tar to two-000001.tar (",
		"s-%02d.tar --shard-size 1k": "into 3 shards, s-00.tar to s-02.tar (",
		"shards --to tar":            "into shards/shard-000000.tar (",
	} {
		testkit.WantText(t, succeed(t, "pack data/pets "+line).stdout, want)
	}
	wantKeys(t, succeed(t, "inspect --json s-{00..02}.tar").stdout, map[string]string{"kind": "tar", "images": "3", "classes": "2"})
	for line, want := range map[string]string{
		"copy": "--to folder", "a.rec --shard-size 5": "is for tar shards", "a.tar --shard-size 0": "a number of samples", "a.tar --keep-paths": "is for --to folder",
	} {
		wantStatus(t, iobound(t, "pack data/pets "+line), exitUnusable, want)
	}
}
