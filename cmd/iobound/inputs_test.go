package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

// contents is every name and byte below the working folder.
func contents(t *testing.T) string {
	t.Helper()
	var all strings.Builder
	for path := range strings.SplitSeq(tree(t, "."), "\n") {
		data, _ := os.ReadFile(path) // a folder has none
		all.WriteString(path + string(data))
	}
	return all.String()
}

func TestNoOutputReplacesAnInput(t *testing.T) {
	inWorkspace(t)
	const run = "run --test-io " + tiny
	succeed(t, run+"data/small --out old")
	photo := testkit.JPEG(8, 8, 1)
	shard := testkit.Tar(testkit.Member{Name: "a.jpg", Data: photo})
	for path, data := range map[string][]byte{
		"train.lst": []byte("0\t1\tcat/a.jpg\n"), "data/train.lst": {1}, "job.log": []byte("100 images/sec\n"), "my job.py": {1}, "pkg/train.py": {1},
		"s0.tar": shard, "s1.tar": shard, "shots/report.png": photo, "shots/boxes.npy": {1}, "saved/report.html": testkit.Read(t, "old/result.json"),
		"voc/JPEGImages/a.jpg": photo, "voc/ImageSets/Main/train.txt": []byte("a\n"), "voc/Annotations/a.xml": []byte("<annotation/>"),
	} {
		testkit.Check(t, os.MkdirAll(filepath.Dir(path), 0o777))
		testkit.Check(t, os.WriteFile(path, data, 0o644))
	}
	testkit.Check(t, os.Symlink("data/train.idx", "soft.idx"))
	testkit.Check(t, os.Link("data/pets/cat/a.jpg", "hard.md"))
	before := contents(t)
	const onto = " --format markdown="
	for line, want := range map[string]string{
		"pack train.lst train.rec --root data/pets --force":        "being packed (train.lst)",
		"pack data/train.rec soft.rec --force":                     "being packed (data/train.idx)",
		run + "train.lst --root data/pets" + onto + "train.lst":    aDataFile,
		run + "train.lst --root data/pets" + onto + "hard.md":      "data/pets/cat/a.jpg",
		run + "data/train.rec" + onto + "soft.idx":                 "data/train.idx",
		run + "data/train.rec" + onto + "data/train.lst":           aDataFile,
		run + "s{0..1}.tar" + onto + "s1.tar":                      aDataFile,
		run + "s*.tar" + onto + "./s0.tar":                         aDataFile,
		run + "shots --out shots":                                  "shots/report.png",
		run + "shots --dump shots/boxes.npy":                       "in the data's folder",
		run + "voc" + onto + "voc/ImageSets/Main/train.txt":        aDataFile,
		run + "voc" + onto + "voc/Annotations/a.xml":               "in the data's folder",
		run + "data/small --loader-log job.log" + onto + "job.log": aLog,
		"run --gpu-log job.log" + onto + "data/../job.log":         aLog,
		"run --gpu-cmd cat<job.log" + onto + "job.log":             aNamedFile,
		"run" + onto + "pkg/train.py -- python -m pkg.train":       aNamedFile,
		"run" + onto + "train.lst -- python a.py --list=train.lst": aNamedFile,
		"run s*.tar" + onto + "s1.tar -- python a.py":              aDataFile,
		run + "--baseline old" + onto + "old/result.json":          aResult,
		"report saved/report.html --out saved":                     aResult,
		"check old old" + onto + "old/result.json":                 aResult,
		"report old --out new" + onto + "new/report.html":          "a file of its own",
		run + "--out new" + onto + "new/report.png":                "a file of its own",
		run + "--out new" + onto + "new":                           "a file of its own",
		run + "--out new --save-baseline new/result.json":          "a file of its own",
		run + "--dump a.npy" + onto + "a.npy":                      "a file of its own",
	} {
		wantStatus(t, iobound(t, line), exitUnusable, "would replace", want)
	}
	wantStatus(t, iobound(t, "run --loader-cmd", "python 'my job.py'", "--format", "markdown=my job.py"), exitUnusable, aNamedFile)
	if contents(t) != before {
		t.Error("the files changed")
	}
}

func TestOutputsOfAnEarlierRunAreReplaced(t *testing.T) {
	inWorkspace(t)
	for range 2 {
		succeed(t, "run --test-io "+tiny+"data/train.rec --out data --format markdown=data/a.md --dump data/a.npy")
		succeed(t, "report data --out data --format markdown=/dev/null --format benchstat=/dev/null")
	}
}
