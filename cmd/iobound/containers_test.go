package main

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/internal/testkit/objects"
)

// containers each hold six images in three classes.
func containers(t *testing.T) map[string][]byte {
	t.Helper()
	var archive bytes.Buffer
	var records []byte
	w := zip.NewWriter(&archive)
	for i := range 6 {
		photo := testkit.JPEG(40, 20, byte(i))
		member, err := w.Create(fmt.Sprintf("pets/%d/%d.jpg", i%3, i))
		testkit.Check(t, err)
		_, err = member.Write(photo)
		testkit.Check(t, err)
		records = append(records, tfRecord(photo, byte(i%3))...)
	}
	testkit.Check(t, w.Close())
	inflater, err := gzip.NewReader(bytes.NewReader(testkit.Read(t, "../../loader/internal/lmdb/testdata/caffe_raw.mdb.gz")))
	testkit.Check(t, err)
	database, err := io.ReadAll(inflater)
	testkit.Check(t, err)
	return map[string][]byte{"a.zip": archive.Bytes(), "a.lmdb": database, "a.tfrecord": records, "a.tfrecord.gz": testkit.Compress(records, "gzip")}
}

func tfRecord(photo []byte, label byte) []byte {
	field := func(number protowire.Number, parts ...[]byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
	}
	checked := func(data []byte) []byte {
		c := crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
		return binary.LittleEndian.AppendUint32(data, (c>>15|c<<17)+0xa282ead8)
	}
	example := field(1,
		field(1, field(1, []byte("image")), field(2, field(1, field(1, photo)))),
		field(1, field(1, []byte("label")), field(2, field(3, field(1, []byte{label})))))
	return append(checked(binary.LittleEndian.AppendUint64(nil, uint64(len(example)))), checked(example)...)
}

func TestContainersRunAndPack(t *testing.T) {
	files := containers(t)
	t.Chdir(testkit.Files(t, files))
	for data := range files {
		run := succeed(t, brief+"--test-io --batch-size 1 --workers 1 --cache warm --json", data).stdout
		wantKeys(t, run, map[string]string{"dataset.kind": strings.Split(data, ".")[1], "dataset.images": "6", "pipeline.failed": "0"})
		packed := t.TempDir() + "/out"
		succeed(t, "pack --to folder", data, packed)
		if after := verify(t, packed, exitDone); after.Decoded != 6 || after.Classes != 3 {
			t.Errorf("%s became %+v", data, after.Contents)
		}
	}
}

func TestContainersAreReadFromABucket(t *testing.T) {
	files := containers(t)
	server := &objects.Server{Files: map[string][]byte{
		"zip/a.zip": files["a.zip"], "lmdb/data.mdb": files["a.lmdb"], "records/train/0": files["a.tfrecord"],
	}}
	for i := range 6 {
		server.Files[fmt.Sprintf("folder/train/%d/%d.jpg", i%3, i)] = testkit.JPEG(8, 8, 1)
	}
	server.Start(t)
	for _, path := range strings.Fields("zip zip/a.zip lmdb lmdb/data.mdb records folder") {
		wantKeys(t, succeed(t, "inspect --verify --json s3://bucket/"+path).stdout, map[string]string{"decoded": "6", "classes": "3"})
	}
}

func TestVerifyCallsCutZipLMDBAndTFRecordTruncated(t *testing.T) {
	for name, data := range containers(t) {
		for _, end := range []int{3, len(data) / 2} {
			folder := testkit.Files(t, map[string][]byte{name: data[:end]})
			for _, path := range []string{folder, folder + "/" + name} {
				if o := iobound(t, "inspect --verify", path); o.status != exitFailed || !strings.Contains(o.stdout+o.stderr, "truncated") {
					t.Errorf("%s, cut at %d: %+v", path, end, o)
				}
			}
		}
	}
}
