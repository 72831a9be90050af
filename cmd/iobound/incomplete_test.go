package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

func TestVerifyCallsCutContainersTruncated(t *testing.T) {
	photo := testkit.JPEG(16, 16, 1)
	rec, idx := testkit.RecordIO(slices.Repeat([][]byte{testkit.ImageRecord(photo, 1)}, 3)...)
	shard := testkit.Tar(testkit.Member{Name: "0.jpg", Data: photo}, testkit.Member{Name: "0.cls", Data: []byte("1")})
	unmarked := shard[:len(shard)-1024]
	t.Chdir(testkit.Files(t, map[string][]byte{
		"at-record.rec": rec[:len(rec)/3], "at-record.idx": idx,
		"in-frame.rec": rec[:len(rec)/3*2+5], "in-frame.idx": idx,
		"in-data.rec": rec[:len(rec)-50], "in-data.idx": idx,
		"no-marker.tar": unmarked, "in-padding.tar": unmarked[:len(unmarked)-100], "no-marker.tar.zst": testkit.Compress(unmarked, "zstd"),
		"shards/0.tar": shard, "shards/1.tar": shard[:100],
		"records/0.rec": rec, "records/1.rec": rec[:3],
	}))
	for _, path := range strings.Fields("at-record.rec in-frame.rec in-data.rec no-marker.tar in-padding.tar no-marker.tar.zst shards records") {
		found := verify(t, path, exitFailed)
		for _, bad := range found.Bad {
			if !strings.HasPrefix(bad.Reason, "truncated: ") {
				t.Errorf("%s: %+v", path, bad)
			}
		}
	}
	testkit.WantText(t, verify(t, "at-record.rec", exitFailed).Bad[0].Reason, "lacks 2 of the 3 records that at-record.idx lists")
}

func TestVerifyFailsForAFolderThatCannotBeListed(t *testing.T) {
	t.Chdir(testkit.Files(t, map[string][]byte{"data/cat/a.jpg": testkit.JPEG(8, 8, 1), "data/pig/a.jpg": testkit.JPEG(8, 8, 1)}))
	// Permissions do not stop root, but a path that is too long does.
	root, err := os.OpenRoot("data")
	testkit.Check(t, err)
	defer root.Close()
	testkit.Check(t, root.MkdirAll("dog"+strings.Repeat("/"+strings.Repeat("d", 250), 17), 0o755))
	if found := verify(t, "data", exitFailed); len(found.Bad) != 1 || !strings.HasPrefix(found.Bad[0].Reason, "unreadable: the folder cannot be listed") {
		t.Errorf("%+v", found.Bad)
	}
}

func TestVerifyFailsForAFileThatIsCutBeforeItsFirstImage(t *testing.T) {
	photo := testkit.JPEG(16, 16, 1)
	rec, _ := testkit.RecordIO(testkit.ImageRecord(photo, 1))
	t.Chdir(testkit.Files(t, map[string][]byte{"a.tar": testkit.Tar(testkit.Member{Name: "0.jpg", Data: photo})[:300], "a.rec": rec[:3]}))
	for _, path := range []string{"a.tar", "a.rec"} {
		if o := iobound(t, "inspect --verify "+path); o.status != exitFailed || !strings.Contains(o.stdout+o.stderr, "truncated") {
			t.Errorf("%s: %+v", path, o)
		}
	}
}
