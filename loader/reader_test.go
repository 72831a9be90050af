package loader_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
	"github.com/iobound/iobound/loader/internal/loadertest"
)

// writeEachKind writes the same images in every way of storing them, and returns the paths.
func writeEachKind(t *testing.T, sizes ...int) []string {
	t.Helper()
	rng := rand.NewChaCha8([32]byte{1})
	files := map[string][]byte{}
	var records [][]byte
	var members []testkit.Member
	for i, size := range sizes {
		data := make([]byte, size)
		_, _ = rng.Read(data)
		copy(data, loadertest.TinyJPEG)
		name := fmt.Sprint(i, ".jpg")
		files["folder/"+name] = data
		records = append(records, testkit.ImageRecord(data, 1))
		members = append(members, testkit.Member{Name: name, Data: data})
	}
	files["a.rec"], files["a.idx"] = testkit.RecordIO(records...)
	files["bare.rec"] = files["a.rec"]
	files["a.tar"] = testkit.Tar(members...)
	files["a.tar.gz"] = testkit.Compress(files["a.tar"], "gzip")
	files["a.tar.zst"] = testkit.Compress(files["a.tar"], "zstd")
	root := testkit.Files(t, files)
	var paths []string
	for _, name := range []string{"folder", "a.rec", "bare.rec", "a.tar", "a.tar.gz", "a.tar.zst"} {
		paths = append(paths, filepath.Join(root, name))
	}
	return paths
}

// Sizes on both sides of a block's end are where a direct read goes wrong.
func TestColdReadsGiveTheSameBytes(t *testing.T) {
	sizes := []int{1000, 4095, 4096, 4097, 8192, 3 << 20, 700}
	for _, path := range writeEachKind(t, sizes...) {
		d := loadertest.Open(t, loader.Options{}, path)
		want, _ := loadertest.ReadAll(t, d, 1)
		observed := 0
		reader, err := d.NewReaderWith(loader.ReadOptions{Cold: true, Observe: func(a loader.Access) { observed += a.Bytes }})
		testkit.Check(t, err)
		for _, span := range []int{1, d.Units()} {
			var s loader.Sample
			count := 0
			for first := 0; first < d.Units(); first += span {
				for reader.Select(first, first+span); reader.Next(&s) == nil; count++ {
					if !bytes.Equal(s.Data, want[count].Data) {
						t.Fatalf("%s: image %d differs", path, count)
					}
				}
			}
			if count != len(sizes) || observed < 3<<20 {
				t.Errorf("%s: %d images, %d bytes", path, count, observed)
			}
		}
	}
}

// countDescriptors keeps the garbage collector off until the test ends, since it closes files that were dropped.
func countDescriptors(t *testing.T) int {
	t.Helper()
	percent := debug.SetGCPercent(-1)
	t.Cleanup(func() { debug.SetGCPercent(percent) })
	entries, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		t.Skip(err)
	}
	return len(entries)
}

// startReading returns a reader that has stopped after its first sample. A cold read opens a file twice.
func startReading(ctx context.Context, t *testing.T, d *loader.Dataset) *loader.Reader {
	t.Helper()
	reader, err := d.NewReaderContext(ctx, loader.ReadOptions{Cold: true})
	testkit.Check(t, err)
	reader.Select(0, d.Units())
	testkit.Check(t, reader.Next(&loader.Sample{}))
	return reader
}

func TestClosingAReaderReleasesItsDescriptors(t *testing.T) {
	for _, path := range writeEachKind(t, 900, 900, 900) {
		d := loadertest.Open(t, loader.Options{}, path)
		// The first reader opens what all readers share.
		first := startReading(t.Context(), t, d)
		testkit.Check(t, first.Close())
		before := countDescriptors(t)
		for range 5 {
			reader := startReading(t.Context(), t, d)
			testkit.Check(t, reader.Close())
			testkit.Check(t, reader.Close())
		}
		if after := countDescriptors(t); after != before {
			t.Errorf("%s: %d descriptors became %d", path, before, after)
		}
		first.Select(0, 1)
		wantInterrupted(t, first, fs.ErrClosed)
	}
}

func TestClosingADataSetReleasesWhatItsReadersHold(t *testing.T) {
	for _, path := range append(writeEachKind(t, 900, 900, 900), "testdata/pixels_v73.mat", "testdata/pixels_v7.mat") {
		before := countDescriptors(t)
		d := loadertest.Open(t, loader.Options{}, path)
		shard, err := d.Shard(t.Context(), 0, 1)
		testkit.Check(t, err)
		readers := []*loader.Reader{startReading(t.Context(), t, d), startReading(t.Context(), t, shard)}
		testkit.Check(t, d.Close())
		if after := countDescriptors(t); after != before {
			t.Errorf("%s: %d descriptors became %d", path, before, after)
		}
		for _, reader := range readers {
			testkit.Check(t, reader.Close())
		}
	}
}

func TestAFailedOpenLeavesNoDescriptor(t *testing.T) {
	rec, _ := testkit.RecordIO(testkit.ImageRecord([]byte("raw pixels of no known shape"), 1))
	folder := testkit.Files(t, map[string][]byte{"raw.rec": rec, "net.mat": testkit.MAT(map[string]any{"layers": "x"}, true)})
	before := countDescriptors(t)
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{}, folder+"/raw.rec"), "found no images")
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{}, folder+"/net.mat"), "not an imdb")
	if after := countDescriptors(t); after != before {
		t.Errorf("%d descriptors became %d", before, after)
	}
}

func wantInterrupted(t *testing.T, reader *loader.Reader, reason error) {
	t.Helper()
	for _, want := range []error{reason, io.EOF} {
		if err := reader.Next(&loader.Sample{}); !errors.Is(err, want) {
			t.Errorf("Next returned %v, want %v", err, want)
		}
	}
}

func TestAReaderStopsWithItsContext(t *testing.T) {
	for _, path := range append(writeEachKind(t, 900, 900, 900), "testdata/pixels_v73.mat") {
		d := loadertest.Open(t, loader.Options{}, path)
		ctx, cancel := context.WithCancel(t.Context())
		reader := startReading(ctx, t, d)
		cancel()
		wantInterrupted(t, reader, context.Canceled)
		reader.Select(0, d.Units())
		wantInterrupted(t, reader, context.Canceled)
		if _, err := loader.Open(ctx, []string{path}, loader.Options{}); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: Open returned %v", path, err)
		}
	}
}

func TestADataSetOutlivesTheContextsOfOpenAndOfOtherReaders(t *testing.T) {
	for _, path := range append(writeEachKind(t, 900, 900, 900), "testdata/pixels_v73.mat") {
		ctx, cancel := context.WithCancel(t.Context())
		d, err := loader.Open(ctx, []string{path}, loader.Options{})
		testkit.Check(t, err)
		cancel()
		if _, err := d.NewReaderContext(ctx, loader.ReadOptions{}); err != nil && !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", path, err)
		}
		if samples, failures := loadertest.ReadAll(t, d, 2); len(samples) != 3 || failures != nil {
			t.Errorf("%s: %d samples, failures %v", path, len(samples), failures)
		}
		testkit.Check(t, d.Close())
	}
}

func TestOnlyRecordIOKeepsARankToItsShard(t *testing.T) {
	for _, path := range writeEachKind(t, 900) {
		if info := loadertest.Open(t, loader.Options{}, path).Info(); info.FixedShards != strings.HasSuffix(path, ".rec") {
			t.Errorf("%s: %+v", path, info)
		}
	}
}

func TestReadingRecordIOAllocatesNothing(t *testing.T) {
	d := loadertest.Open(t, loader.Options{}, writeEachKind(t, 900, 900, 900)[1])
	reader := startReading(t.Context(), t, d)
	var s loader.Sample
	allocations := testing.AllocsPerRun(10, func() {
		reader.Select(1, 2)
		testkit.Check(t, reader.Next(&s))
	})
	if allocations > 0 {
		t.Errorf("%v allocations per image", allocations)
	}
}
