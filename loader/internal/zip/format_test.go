package zip_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
	"github.com/iobound/iobound/loader/internal/loadertest"
)

// images gives each name bytes of its own.
func images(names ...string) map[string][]byte {
	files := map[string][]byte{}
	for _, name := range names {
		files[name] = append(slices.Clone(loadertest.TinyJPEG), name...)
	}
	return files
}

// archive stores and deflates its members in turn, after change has seen their headers.
func archive(tb testing.TB, files map[string][]byte, change ...func(*zip.FileHeader)) []byte {
	tb.Helper()
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	w.RegisterCompressor(14, func(w io.Writer) (io.WriteCloser, error) { return nopCloser{w}, nil })
	for i, name := range slices.Sorted(maps.Keys(files)) {
		header := &zip.FileHeader{Name: name, Method: []uint16{zip.Store, zip.Deflate}[i%2]}
		for _, apply := range change {
			apply(header)
		}
		member, err := w.CreateHeader(header)
		testkit.Check(tb, err)
		_, err = member.Write(files[name])
		testkit.Check(tb, err)
	}
	testkit.Check(tb, w.Close())
	return out.Bytes()
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

// summary has each sample's stored name, label, checksum and number of further images.
func summary(t *testing.T, d *loader.Dataset) (lines []string) {
	t.Helper()
	samples, failures := loadertest.ReadAll(t, d, 2)
	for _, s := range samples {
		lines = append(lines, fmt.Sprint(s.StoredName(), s.Label, crc32.ChecksumIEEE(s.Data), len(s.Others)))
	}
	return append(lines, failures...)
}

func TestADataSetMeansTheSameZippedAndUnzipped(t *testing.T) {
	withMetadata := images("a.jpg", "b.jpg")
	withMetadata["metadata.jsonl"] = []byte(`{"file_name": "a.jpg", "label": 4}` + "\n" + `{"file_name": "b.jpg", "label": 7}` + "\n")
	yolo := images("images/train/a.jpg", "images/train/b.jpg", "images/val/c.jpg")
	yolo["data.yaml"] = []byte("train: images/train\nval: images/val\nnames: [cat]\n")
	for name, c := range map[string]struct {
		files map[string][]byte
		set   string
	}{
		"flat":      {files: images("a.jpg", "b.jpg")},
		"classes":   {files: images("cat/1.jpg", "cat/2.jpg", "dög/1.jpg", "__MACOSX/cat/._1.jpg", "cat/.DS_Store")},
		"splits":    {files: images("train/cat/1.jpg", "train/dog/1.jpg", "val/cat/2.jpg", "val/dog/2.jpg")},
		"one split": {files: images("train/cat/1.jpg", "train/dog/1.jpg", "val/cat/2.jpg", "val/dog/2.jpg"), set: "val"},
		"masks":     {files: images("images/1.jpg", "images/2.jpg", "masks/1.png", "masks/2.png")},
		"metadata":  {files: withMetadata},
		"yolo":      {files: yolo},
	} {
		t.Run(name, func(t *testing.T) {
			options := loader.Options{Set: c.set}
			want := summary(t, loadertest.Open(t, options, testkit.Files(t, c.files)))
			wrap := func(h *zip.FileHeader) { h.Name = "data/" + h.Name }
			windows := func(h *zip.FileHeader) { h.Name = strings.ReplaceAll(h.Name, "/", `\`) }
			longExtra := func(h *zip.FileHeader) { h.Extra = append([]byte{9, 9, 0, 1}, make([]byte, 256)...) }
			for _, data := range [][]byte{archive(t, c.files), archive(t, c.files, windows, longExtra), archive(t, c.files, wrap)} {
				if name == "flat" && bytes.Contains(data, []byte("data/")) {
					continue // the one folder is then their class
				}
				d := loadertest.Open(t, options, loadertest.File(t, "x.zip", data))
				if got := summary(t, d); !slices.Equal(got, want) {
					t.Errorf("got %v, want %v", got, want)
				}
				loadertest.WantCover(t, d, 2)
			}
		})
	}
}

func TestSeveralArchivesAreOneDataSet(t *testing.T) {
	for name, c := range map[string]struct {
		archives map[string][]string
		set      string
		labels   []float64
	}{
		"parts":      {map[string][]string{"1.zip": {"cat/1.jpg", "dog/1.jpg"}, "2.zip": {"cat/2.jpg"}}, "", []float64{0, 0, 1}},
		"classes":    {map[string][]string{"cat.zip": {"1.jpg", "2.jpg"}, "dog.zip": {"3.jpg"}}, "", []float64{0, 0, 1}},
		"splits":     {map[string][]string{"train.zip": {"cat/1.jpg", "dog/1.jpg"}, "val.zip": {"cat/1.jpg"}}, "", []float64{0, 1, 0}},
		"one split":  {map[string][]string{"train.zip": {"cat/1.jpg", "dog/1.jpg"}, "val.zip": {"cat/1.jpg"}}, "train", []float64{0, 1}},
		"only split": {map[string][]string{"train.zip": {"cat/1.jpg", "dog/1.jpg"}}, "train", []float64{0, 1}},
		"same names": {map[string][]string{"1.zip": {"cat/1.jpg"}, "2.zip": {"cat/1.jpg"}}, "", []float64{0, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string][]byte{}
			for path, names := range c.archives {
				files[path] = archive(t, images(names...))
			}
			folder := testkit.Files(t, files)
			samples, failures := loadertest.ReadAll(t, loadertest.Open(t, loader.Options{Set: c.set}, folder), 2)
			if got := loadertest.Labels(samples); !slices.Equal(got, c.labels) || failures != nil {
				t.Errorf("the labels are %v, want %v; %v", got, c.labels, failures)
			}
			for _, s := range samples {
				path, member, _ := strings.Cut(strings.TrimPrefix(s.Name(), folder+"/"), "/")
				if !slices.Contains(c.archives[path], member) {
					t.Errorf("there is no %s", s.Name())
				}
			}
		})
	}
}

func TestZip64(t *testing.T) {
	le := binary.LittleEndian
	size := uint64(len(loadertest.TinyJPEG))
	data := archive(t, map[string][]byte{"a.jpg": loadertest.TinyJPEG}, func(h *zip.FileHeader) {
		h.Extra = le.AppendUint64(le.AppendUint64(le.AppendUint64([]byte{1, 0, 24, 0}, size), size), 0)
	})
	directory, end := bytes.LastIndex(data, []byte("PK\x01\x02")), len(data)-22
	for _, field := range []int{20, 24, 42} {
		le.PutUint32(data[directory+field:], 1<<32-1)
	}
	end64 := append([]byte("PK\x06\x06\x2c"), make([]byte, 35)...)
	end64 = le.AppendUint64(le.AppendUint64(end64, uint64(end-directory)), uint64(directory))
	locator := le.AppendUint32(le.AppendUint64([]byte("PK\x06\x07\x00\x00\x00\x00"), uint64(end)), 1)
	data = slices.Concat(data[:end], end64, locator, []byte("PK\x05\x06\x00\x00\x00\x00"), bytes.Repeat([]byte{0xff}, 12), []byte{0, 0})
	samples, failures := loadertest.ReadAll(t, loadertest.Open(t, loader.Options{}, loadertest.File(t, "a.zip", data)), 1)
	if len(samples) != 1 || !bytes.Equal(samples[0].Data, loadertest.TinyJPEG) {
		t.Errorf("%d samples, %v", len(samples), failures)
	}
}

func TestNamesStayBelowTheTop(t *testing.T) {
	d := loadertest.Open(t, loader.Options{}, loadertest.File(t, "a.zip", archive(t, images("../../a.jpg", "/b.jpg"))))
	if c := loadertest.Inspect(t, d); c.First.Name != "a.jpg" || c.Last.Name != "b.jpg" {
		t.Errorf("%+v", c)
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	one := images("a.jpg")
	for want, data := range map[string][]byte{
		"encrypted":             archive(t, one, func(h *zip.FileHeader) { h.Flags |= 1 }),
		"compressed with LZMA":  archive(t, one, func(h *zip.FileHeader) { h.Method = 14 }),
		"no images in this zip": archive(t, map[string][]byte{"notes.txt": []byte("hello")}),
		"a NumPy array":         archive(t, map[string][]byte{"x.npy": []byte("\x93NUMPY\x01\x00")}),
		"(zip); unzip it first": archive(t, map[string][]byte{"train.zip": archive(t, one)}),
		"a split zip archive":   append([]byte("PK\x07\x08"), archive(t, one)[:100]...),
	} {
		path := loadertest.File(t, "a.zip", data)
		testkit.WantError(t, loadertest.OpenError(t, loader.Options{}, path), path, want)
	}
}

func TestLimitsAndChecksums(t *testing.T) {
	data := archive(t, images("a.jpg", "b.jpg"))
	path := loadertest.File(t, "a.zip", data)
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{MaxInflatedBytes: 100}, path), "--max-inflated-size")
	testkit.WantText(t, summary(t, loadertest.Open(t, loader.Options{MaxRecordBytes: 100}, path))[1], "--max-record-size")
	data[200]++
	testkit.WantText(t, summary(t, loadertest.Open(t, loader.Options{}, loadertest.File(t, "a.zip", data)))[1], "a.zip/a.jpg: corrupt", "checksum")
}

func TestACutArchiveIsTruncated(t *testing.T) {
	data := archive(t, images("a.jpg", "b.jpg"))
	for end := len(data) - 1; end > 0; end = end * 9 / 10 {
		loadertest.WantTruncated(t, loadertest.File(t, "a.zip", data[:end]))
	}
}

func TestDamageGivesErrors(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	whole := archive(t, images("cat/a.jpg", "dog/b.jpg"))
	for range 200 {
		data := slices.Clone(whole)
		data[len(data)-1-rng.IntN(150)] = byte(rng.Uint32())
		loadertest.ReadAnything(t, "a.zip", data)
	}
}

func FuzzOpen(f *testing.F) {
	f.Add(archive(f, map[string][]byte{"cat/a.gif": []byte("GIF89a"), "dog/b.gif": []byte("GIF89a"), "notes.txt": []byte("hello")}))
	f.Fuzz(func(t *testing.T, data []byte) { loadertest.ReadAnything(t, "a.zip", data) })
}
