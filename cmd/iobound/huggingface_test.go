package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

const huggingFaceTables = "../../loader/internal/huggingface/testdata/tables/"

func TestParquetAndArrowRunVerifyAndPack(t *testing.T) {
	for data, kind := range map[string]string{"hub": "parquet", "saved": "arrow", "cache": "arrow"} {
		data = huggingFaceTables + data
		run := succeed(t, brief+"--gpu-rate 1e6 --batch-size 2 --workers 1 --cache warm --no-thumbnails --json --out", t.TempDir(), data).stdout
		wantKeys(t, run, map[string]string{"dataset.kind": kind, "dataset.images": "12", "dataset.set": "train", "pipeline.failed": "0"})
		packed := filepath.Join(t.TempDir(), "a.rec")
		succeed(t, "pack --order sequential", data, packed)
		before, after := verify(t, data, exitDone), verify(t, packed, exitDone)
		if before.Decoded != 12 || after.Decoded != 12 || after.Classes != 3 || after.Last.Label[0] != before.Last.Label[0] {
			t.Errorf("%s: %+v became %+v", data, before.Contents, after.Contents)
		}
	}
}

func TestVerifyCallsCutParquetAndArrowTruncated(t *testing.T) {
	parquet, arrow := testkit.Read(t, huggingFaceTables+"snappy.parquet"), testkit.Read(t, huggingFaceTables+"stream.arrow")
	t.Chdir(testkit.Files(t, map[string][]byte{
		"a.parquet":        parquet[:len(parquet)-1],
		"shards/0.parquet": parquet,
		"shards/1.parquet": parquet[:len(parquet)/2],
		"in-schema.arrow":  arrow[:100],
		"in-batch.arrow":   arrow[:len(arrow)-100],
		"no-marker.arrow":  arrow[:len(arrow)-8],
	}))
	for path := range strings.FieldsSeq("a.parquet shards in-schema.arrow in-batch.arrow no-marker.arrow") {
		o := iobound(t, "inspect --verify", path)
		if o.status != exitFailed || !strings.Contains(o.stdout+o.stderr, "truncated: ") {
			t.Errorf("%s: %+v", path, o)
		}
	}
}
