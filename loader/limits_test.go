package loader_test

import (
	"bytes"
	"encoding/binary"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
	"github.com/iobound/iobound/loader/internal/loadertest"
)

func TestInputPastALimitIsRefusedBeforeRoomIsMadeForIt(t *testing.T) {
	const large = 24 << 20
	image := append(slices.Clone(loadertest.TinyJPEG), make([]byte, large)...)
	rec, idx := testkit.RecordIO(testkit.ImageRecord(image, 1))
	inParts, _ := testkit.RecordIO(testkit.ImageRecord(bytes.Repeat(append([]byte(testkit.Magic), make([]byte, 1<<19)...), 48), 1))
	shard := testkit.Tar(testkit.Member{Name: "a.jpg", Data: image})
	pixels := testkit.Read(t, "testdata/pixels_v73.mat")
	files := map[string][]byte{
		"a.jpg": image, "a.rec": rec, "b.rec": rec, "b.idx": idx, "parts.rec": inParts, "a.tar": shard, "a.tar.gz": testkit.Compress(shard, "gzip"),
		"other.tar.zst": testkit.Compress(testkit.Tar(testkit.Member{Name: "a.npy", Data: image}), "zstd"),
		"a.mat":         testkit.MAT(map[string]any{"images": slices.Repeat([]any{testkit.Row(1)}, large/64)}, true),
		"a.txt":         bytes.Repeat([]byte("images/a.jpg 1\n"), large/15),
		"a.json":        []byte(`{"images": [` + strings.Repeat(`{"file_name": "images/a.jpg"},`, large/30)),
		"deep.json":     []byte(`{"a": ` + strings.Repeat("[", large)),
		"deep.yaml":     []byte("a: " + strings.Repeat("[", 99) + strings.Repeat("]", 99)),
		"deep.pkl":      []byte("\x80\x02" + strings.Repeat("(", 1000)),
		"long.pkl":      binary.LittleEndian.AppendUint64([]byte("\x80\x04\x8e"), 1<<40),
		"many.pkl":      []byte("\x80\x02" + strings.Repeat("]", 1<<19)),
		// The array's dimensions, last first, are what it states.
		"v73.mat": bytes.ReplaceAll(pixels, dimensions(4, 3, 3, 2), dimensions(4, 3, 30_000, 20_000)),
	}
	t.Chdir(testkit.Files(t, files))
	const record, inflated, nesting = "--max-record-size", "--max-inflated-size", "--max-nesting"
	for name, want := range map[string]string{
		"a.jpg": record, "a.rec": record, "b.rec": record, "parts.rec": record, "a.tar": record, "a.tar.gz": record, "other.tar.zst": record,
		"a.mat": inflated, "a.txt": inflated, "a.json": inflated, "many.pkl": inflated, "v73.mat": "5.4 GB",
		"deep.json": nesting, "deep.yaml": nesting, "deep.pkl": nesting, "long.pkl": "ends early",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		options := loader.Options{MaxRecordBytes: 1 << 20, MaxInflatedBytes: 1 << 20}
		if err := loadertest.OpenError(t, options, name); err != nil {
			testkit.WantError(t, err, name, want)
		} else {
			_, failures := loadertest.ReadAll(t, loadertest.Open(t, options, name), 1)
			testkit.WantText(t, strings.Join(failures, ""), name, want)
		}
		// zstd's window takes 8 MB each time that a shard is opened.
		if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > large/2 && !strings.HasSuffix(name, "zst") {
			t.Errorf("%s took %d MB", name, (after.TotalAlloc-before.TotalAlloc)>>20)
		}
	}
	for _, name := range []string{"a.jpg", "a.rec", "a.tar", "a.tar.gz"} {
		if samples, _ := loadertest.ReadAll(t, loadertest.Open(t, loader.Options{}, name), 1); len(samples) != 1 || !bytes.Equal(samples[0].Data, image) {
			t.Errorf("%s is not read within the default limit", name)
		}
	}
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{MaxNesting: 200}, "deep.yaml"), "no dataset.image_set")
}

func dimensions(sizes ...uint64) (data []byte) {
	for _, size := range sizes {
		data = binary.LittleEndian.AppendUint64(data, size)
	}
	return data
}

func TestAPickledRowOfMillionsOfNumbersIsRefused(t *testing.T) {
	row := "\x80\x02]" + strings.Repeat("("+strings.Repeat("K\x01", 1000)+"e", 1001) + "."
	t.Chdir(testkit.Files(t, map[string][]byte{"row.pkl": []byte(row)}))
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{}, "row.pkl"), "row.pkl", "more than a million numbers")
}
