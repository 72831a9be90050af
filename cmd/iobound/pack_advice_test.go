package main

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/testkit"
)

// A gain depends on timing, so this looks at the experiments, whose commands the fixes repeat.
func TestAdvisedCommandsRunAsPrintedAndKeepTheFormat(t *testing.T) {
	photo := testkit.JPEG(64, 48, 9)
	rec, _ := testkit.RecordIO(testkit.ImageRecord(photo, 0), testkit.ImageRecord(photo, 1))
	image := func(name string) testkit.Member { return testkit.Member{Name: name, Data: photo} }
	text := func(name, text string) testkit.Member { return testkit.Member{Name: name, Data: []byte(text)} }
	var archive bytes.Buffer
	zipper := zip.NewWriter(&archive)
	testkit.Check(t, zipper.AddFS(fstest.MapFS{"cat/a.jpg": {Data: photo}, "dog/a.jpg": {Data: photo}}))
	testkit.Check(t, zipper.Close())
	t.Chdir(testkit.Files(t, map[string][]byte{
		"it's/train/cat/a.jpg": photo, "it's/train/dog/a.jpg": photo, "it's/val/cat/a.jpg": photo, "it's9/taken": nil,
		"img/a.jpg": photo, "img/b.jpg": photo, "a.rec": rec, "a.zip": archive.Bytes(),
		"shards/0.tar": testkit.Tar(image("0.jpg"), text("0.cls", "0")), "shards/1.tar": testkit.Tar(image("1.jpg"), text("1.cls", "1")),
		"seg/images/a.jpg": photo, "seg/images/b.jpg": photo, "seg/masks/a.jpg": photo, "seg/masks/b.jpg": photo,
		"captions.tar": testkit.Tar(image("0.jpg"), text("0.txt", "a cat")),
		"words.tar":    testkit.Tar(image("0.jpg"), text("0.cls", "1"), image("1.jpg"), text("1.cls", "cat")),
		"list.csv":     []byte("path,label\nimg/a.jpg,cat\nimg/b.jpg,NA\n"),
		"coco.json":    []byte(`{"images": [{"file_name": "img/a.jpg"}]}`),
	}))
	for _, c := range []struct{ data, format, want, out, kind string }{
		{"it's --set train", "folder", `iobound pack 'it'\''s' 'it'\''s9-2' --to folder --resize 9 --set train`, "it's9-2", "folder"},
		{"list.csv", "folder", "iobound pack list.csv list9 --to folder --resize 9 --keep-paths", "list.csv --root list9", "list"},
		{"shards/{0..1}.tar", "tar", "iobound pack 'shards/{0..1}.tar' shards9 --to tar --resize 9 --shard-size 1", "shards9", "tar"},
		{"seg", "folder", "iobound pack seg seg9 --to folder --resize 9", "seg9", "folder"},
		{"a.rec", "recordio", "iobound pack a.rec a9.rec --resize 9", "a9.rec", "recordio"},
		{"--data-train img", "recordio", "iobound pack img img9.rec --resize 9", "img9.rec", "recordio"},
		{data: "captions.tar", format: "tar"},
		{data: "a.zip", format: "tar"},
		{data: "words.tar", format: "tar"},
		{data: "coco.json", format: "folder"},
	} {
		var r result.Result
		o := succeed(t, brief+"--recipe train --image-shape 3,8,8 --gpu-rate 1e9 --batch-size 1 --workers 1 --pixels uint8 --cache warm --json "+c.data+" --out", t.TempDir())
		testkit.Check(t, json.Unmarshal([]byte(o.stdout), &r))
		at := slices.IndexFunc(r.Experiments, func(e result.Experiment) bool { return e.Name == "resize" })
		if at < 0 {
			t.Fatalf("%s: resizing was not tried: %q", c.data, r.Warnings)
		}
		e := r.Experiments[at]
		if e.Code != c.want || e.Format != c.format {
			t.Errorf("%s: tried %s, and advised %q", c.data, e.Format, e.Code)
		}
		if e.Code == "" {
			continue
		}
		cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", `iobound() { "$0" "$@"; }; `+e.Code, testBinary(t))
		cmd.Env = append(os.Environ(), asMain+"=1")
		if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), "Packed 2 images") {
			t.Fatalf("%s: %v: %s", e.Code, err, output)
		}
		wantKeys(t, succeed(t, "inspect --json "+c.out).stdout, map[string]string{"kind": c.kind, "images": "2", "profile.height": "[9 9 9]"})
	}
}

func testBinary(t *testing.T) string {
	t.Helper()
	path, err := os.Executable()
	testkit.Check(t, err)
	return path
}
