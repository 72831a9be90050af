package tfrecord_test

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
	"github.com/iobound/iobound/loader/internal/loadertest"
)

func field(number protowire.Number, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), content)
}

// example writes its features in any order, as TensorFlow does.
func example(features map[string]any) []byte {
	var entries []byte
	for key, value := range features {
		var list []byte
		switch v := value.(type) {
		case []byte:
			list = field(1, field(1, v))
		case []float32:
			var packed []byte
			for _, number := range v {
				packed = binary.LittleEndian.AppendUint32(packed, math.Float32bits(number))
			}
			list = field(2, field(1, packed))
		case int:
			list = field(3, field(1, protowire.AppendVarint(nil, uint64(v))))
		}
		entries = append(entries, field(1, append(field(1, []byte(key)), field(2, list)...))...)
	}
	return field(1, entries)
}

func frame(record []byte) []byte {
	withChecksum := func(data []byte) []byte {
		c := crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
		return binary.LittleEndian.AppendUint32(slices.Clone(data), (c>>15|c<<17)+0xa282ead8)
	}
	return append(withChecksum(binary.LittleEndian.AppendUint64(nil, uint64(len(record)))), withChecksum(record)...)
}

func image(i int) []byte { return append(slices.Clone(loadertest.TinyJPEG), make([]byte, i*37%500)...) }

// frames has labels from 0 on.
func frames(count int, imageKey, labelKey string) (all [][]byte) {
	for i := range count {
		all = append(all, frame(example(map[string]any{imageKey: image(i), labelKey: i, "image/format": []byte("JPEG")})))
	}
	return all
}

func imageNet(count int) []byte {
	return slices.Concat(frames(count, "image/encoded", "image/class/label")...)
}

func TestEveryRecordIsReadOnce(t *testing.T) {
	plain := imageNet(20)
	var deflated bytes.Buffer
	w := zlib.NewWriter(&deflated)
	_, _ = w.Write(plain)
	testkit.Check(t, w.Close())
	for _, data := range [][]byte{plain, testkit.Compress(plain, "gzip"), deflated.Bytes()} {
		d := loadertest.Open(t, loader.Options{}, testkit.Files(t, map[string][]byte{"a": data, "b": data}))
		for _, span := range []int{1, 7} {
			samples, failures := loadertest.ReadAll(t, d, span)
			if len(samples) != 40 || failures != nil {
				t.Fatalf("%d samples, %v", len(samples), failures)
			}
			for i, s := range samples {
				if !bytes.Equal(s.Data, image(i%20)) || !slices.Equal(s.Label, []float64{float64(i % 20)}) {
					t.Errorf("sample %d is %s, with the label %v", i, s.Name(), s.Label)
				}
			}
		}
		if c := loadertest.Inspect(t, d); c.Images != 40 || c.Classes != 20 || c.Kind != "tfrecord" {
			t.Errorf("%+v", c)
		}
		loadertest.WantCover(t, d, 2)
	}
	loadertest.WantCover(t, loadertest.Open(t, loader.Options{}, loadertest.File(t, "a", plain)), 3)
}

func TestAFileThatTensorFlowWrote(t *testing.T) {
	c := loadertest.Inspect(t, loadertest.Open(t, loader.Options{}, testkit.Shared(t, "modern/tfrecord")))
	if c.Images != 64 || len(c.Warnings) > 0 {
		t.Errorf("%+v", c)
	}
}

func TestMasksAndBoxes(t *testing.T) {
	const mask = "image/segmentation/class/encoded"
	record := frame(example(map[string]any{"image/encoded": image(1), mask: image(2), "image/object/bbox/xmin": []float32{0.1, 0.2}}))
	path := loadertest.File(t, "a.record", bytes.Repeat(record, 3))
	d := loadertest.Open(t, loader.Options{}, path)
	samples, _ := loadertest.ReadAll(t, d, 1)
	if others := samples[2].Others; len(others) != 1 || !others[0].IsMask || !bytes.Equal(others[0].Data, image(2)) {
		t.Errorf("the further images are %v", others)
	}
	if c, info := loadertest.Inspect(t, d), d.Info(); c.Images != 3 || c.Boxes != 6 || info.ImagesPerSample != 2 || !info.HasBoxes || info.Recipe != "detect" {
		t.Errorf("%+v, %+v", c, info)
	}
	d = loadertest.Open(t, loader.Options{Samples: "files"}, path)
	if samples, _ = loadertest.ReadAll(t, d, 1); len(samples) != 6 || d.Info().Images != 6 {
		t.Errorf("%d samples, %+v", len(samples), d.Info())
	}
	samples, _ = loadertest.ReadAll(t, loadertest.Open(t, loader.Options{Column: mask}, path), 1)
	if !bytes.Equal(samples[0].Data, image(2)) || len(samples[0].Others) > 0 {
		t.Errorf("--column gave %+v", samples[0])
	}
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{Column: "x"}, path), "one of: image/encoded, "+mask)
}

func TestRawPixels(t *testing.T) {
	record := frame(example(map[string]any{"image_raw": make([]byte, 6), "height": 2, "width": 3, "label": -1}))
	samples, _ := loadertest.ReadAll(t, loadertest.Open(t, loader.Options{}, loadertest.File(t, "a", record)), 1)
	if s := samples[0]; s.Height != 2 || s.Width != 3 || s.Channels != 1 || s.Label[0] != -1 {
		t.Errorf("%+v", s)
	}
}

func tfds() map[string][]byte {
	shard := func(count int) []byte { return slices.Concat(frames(count, "image", "label")...) }
	return map[string][]byte{
		"1.10.0/test_pets-train.tfrecord-00000-of-00002":      shard(3),
		"1.10.0/test_pets-train.tfrecord-00001-of-00002":      shard(2),
		"1.10.0/test_pets-validation.tfrecord-00000-of-00001": shard(1),
		"1.10.0/label.labels.txt":                             []byte("cat\ndog\nrat\n"),
		"1.10.0/dataset_info.json":                            []byte(`{"splits": [{"name": "train", "shardLengths": ["3", "2"]}, {"name": "validation", "shardLengths": ["1"]}]}`),
		"1.9.0/test_pets-train.tfrecord-00000-of-00001":       shard(9),
	}
}

func TestTFDS(t *testing.T) {
	folder := testkit.Files(t, tfds())
	for set, want := range map[string]int{"": 5, "val": 1, "validation": 1, "all": 6} {
		d := loadertest.Open(t, loader.Options{Set: set}, folder)
		if c := loadertest.Inspect(t, d); c.Images != want || c.Sets["train"] != 5 || len(c.Warnings) > 0 || len(d.Info().ClassNames) != 3 {
			t.Errorf("the set %q: %+v", set, c)
		}
	}
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{Set: "test"}, folder), "train, validation, all")

	const second = "1.10.0/test_pets-train.tfrecord-00001-of-00002"
	files := tfds()
	files[second] = frames(1, "image", "label")[0]
	testkit.WantText(t, fmt.Sprint(loadertest.Open(t, loader.Options{}, testkit.Files(t, files)).Info().LeftOut), "truncated")
	files = tfds()
	files["1.10.0/dataset_info.json"] = []byte(`{"splits": [{"name": "train", "numBytes": "99999", "shardLengths": ["3", "2"]}]}`)
	testkit.WantText(t, fmt.Sprint(loadertest.Open(t, loader.Options{}, testkit.Files(t, files)).Info().LeftOut), "truncated")
	delete(files, second)
	testkit.WantText(t, fmt.Sprint(loadertest.Open(t, loader.Options{}, testkit.Files(t, files)).Info().LeftOut), "missing")
}

func TestSplitsByName(t *testing.T) {
	for _, files := range []map[string][]byte{
		{"train-00000-of-00001": imageNet(3), "validation-00000-of-00001": imageNet(2), "train-00000-of-00001.idx": []byte("0 1\n")},
		{"train/0.tfrec": imageNet(3), "val/0.tfrec": imageNet(2)},
	} {
		if got := loadertest.Open(t, loader.Options{Set: "val"}, testkit.Files(t, files)).Info().Images; got != 2 {
			t.Errorf("%d images", got)
		}
	}
}

// Each record is damaged in turn, so that the damage meets the edges of units in every way.
func TestDamageLosesOneRecordAndIsReportedOnce(t *testing.T) {
	for at, want := range map[int]string{2: "no record starts here", 100: "checksum"} {
		for bad := range 8 {
			all := frames(8, "image", "label")
			all[bad][at]++
			d := loadertest.Open(t, loader.Options{}, loadertest.File(t, "a.tfrecord", slices.Concat(all...)))
			for _, span := range []int{1, 100} {
				samples, failures := loadertest.ReadAll(t, d, span)
				if len(samples) != 7 || len(failures) != 1 || !strings.Contains(failures[0], want) {
					t.Errorf("record %d: %d samples, %v", bad, len(samples), failures)
				}
			}
		}
	}
}

func TestACutFileIsTruncated(t *testing.T) {
	plain := imageNet(3)
	for _, data := range [][]byte{plain, testkit.Compress(plain, "gzip")} {
		for end := len(data) - 1; end > 0; end = end * 9 / 10 {
			loadertest.WantTruncated(t, loadertest.File(t, "a.tfrecord", data[:end]))
		}
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	for want, record := range map[string][]byte{"no tf.train.Example": []byte("text"), "the keys are tokens": example(map[string]any{"tokens": 3})} {
		path := loadertest.File(t, "a", frame(record))
		testkit.WantError(t, loadertest.OpenError(t, loader.Options{}, path), path, want, "iobound run --")
	}
	for _, data := range [][]byte{imageNet(2), testkit.Compress(imageNet(2), "gzip")} {
		testkit.WantError(t, loadertest.OpenError(t, loader.Options{MaxRecordBytes: 10}, loadertest.File(t, "a", data)), "--max-record-size")
	}
}

// FuzzOpen also frames its input, since the fuzzer cannot make checksums.
func FuzzOpen(f *testing.F) {
	record := example(map[string]any{"image": []byte("GIF89a"), "mask": []byte("GIF89a"), "label": 1, "bbox": []float32{1}, "height": 2, "width": 3})
	f.Add(record)
	f.Add(frame(record))
	f.Add(testkit.Compress(frame(record), "gzip"))
	f.Fuzz(func(t *testing.T, data []byte) {
		loadertest.ReadAnything(t, "a.tfrecord", data)
		loadertest.ReadAnything(t, "a.tfrecord", slices.Concat(frame(data), data, frame(record)))
	})
}
