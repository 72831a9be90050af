package huggingface_test

import (
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
	"github.com/iobound/iobound/loader/internal/loadertest"
)

func singleFiles(tb testing.TB) (files [][]byte) {
	tb.Helper()
	entries, err := os.ReadDir(tables)
	testkit.Check(tb, err)
	for _, entry := range entries {
		if !entry.IsDir() && entry.Name() != "expected.json" {
			files = append(files, fixture(tb, entry.Name()))
		}
	}
	return files
}

func TestEveryCutIsReported(t *testing.T) {
	for _, name := range []string{"snappy.parquet", "stream.arrow", "file.arrow"} {
		data := fixture(t, name)
		path := filepath.Join(t.TempDir(), name)
		testkit.Check(t, os.WriteFile(path, data, 0o666))
		all := rowsOf(t, loadertest.Open(t, loader.Options{}, tables+name), 1)
		// Messages end at multiples of 8.
		for size := (len(data) - 1) / 8 * 8; size >= 0; size -= 8 {
			testkit.Check(t, os.Truncate(path, int64(size)))
			d, err := loader.Open(t.Context(), []string{path}, loader.Options{})
			if err == nil {
				want(t, name, rowsOf(t, d, 1), all[:d.Info().Images])
				err = d.Info().LeftOut[path]
				testkit.Check(t, d.Close())
			} else if !errors.Is(err, loader.ErrIncomplete) {
				t.Fatalf("%s at %d: %v", name, size, err)
			}
			testkit.WantError(t, err, "truncated: ")
		}
	}
}

func TestLimits(t *testing.T) {
	for _, name := range []string{"snappy.parquet", "gzip-plain.parquet", "stream.arrow", "zstd.arrow"} {
		samples, failures := loadertest.ReadAll(t, loadertest.Open(t, loader.Options{MaxRecordBytes: 50}, tables+name), 1)
		want(t, name, []int{len(samples), len(failures)}, []int{0, 12})
		testkit.WantText(t, failures[11], "row 11: too large", "--max-record-size")
		testkit.WantError(t, loadertest.OpenError(t, loader.Options{MaxNesting: 2}, tables+name), name, "--max-nesting")
		testkit.WantError(t, loadertest.OpenError(t, loader.Options{MaxInflatedBytes: 500}, tables+name), name, "--max-inflated-size")
	}
}

func TestDamageEndsOnlyItsRowGroup(t *testing.T) {
	data := fixture(t, "hub/data/train-00000-of-00002.parquet")
	path := filepath.Join(testkit.Files(t, map[string][]byte{"a.parquet": data}), "a.parquet")
	block := loadertest.Open(t, loader.Options{}, path).Extents(0, 1)[0]
	clear(data[block.Offset:][:block.Length])
	testkit.Check(t, os.WriteFile(path, data, 0o666))
	samples, failures := loadertest.ReadAll(t, loadertest.Open(t, loader.Options{}, path), 2)
	want(t, "counts", []int{len(samples), len(failures)}, []int{3, 1})
	testkit.WantText(t, failures[0], "a.parquet row 0: corrupt: ", "the next 2 rows")
}

// readAnything checks that a file gives a sample or an error for each of its rows, but for those that an error names.
func readAnything(t *testing.T, path string, data []byte) {
	t.Helper()
	const mostRows = 10_000
	testkit.Check(t, os.WriteFile(path, data, 0o666))
	d, err := loader.Open(t.Context(), []string{path}, loader.Options{MaxRecordBytes: 1 << 20, MaxInflatedBytes: 16 << 20})
	if err != nil {
		return
	}
	defer d.Close()
	reader, err := d.NewReader()
	if err != nil || d.Info().Images > mostRows {
		return
	}
	defer reader.Close()
	var s loader.Sample
	rows, lost := 0, false
	reader.Select(0, d.Units())
	for err := reader.Next(&s); !errors.Is(err, io.EOF); err = reader.Next(&s) {
		rows++
		lost = lost || err != nil && strings.Contains(err.Error(), "cannot be read either")
	}
	if rows != d.Info().Images && !lost {
		t.Errorf("read %d of %d rows", rows, d.Info().Images)
	}
	_, err = d.Inspect(t.Context())
	testkit.Check(t, err)
}

func TestChangedBytesNeverPanic(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	path := filepath.Join(t.TempDir(), "a.parquet")
	for _, file := range singleFiles(t) {
		for range 60 {
			data := slices.Clone(file)
			for range 1 + rng.IntN(3) {
				data[rng.IntN(len(data))] = []byte{0, 1, 0x7f, 0xff, byte(rng.Uint32())}[rng.IntN(5)]
			}
			readAnything(t, path, data)
		}
	}
}

func FuzzTable(f *testing.F) {
	for _, file := range singleFiles(f) {
		f.Add(file)
	}
	path := filepath.Join(f.TempDir(), "a.parquet")
	f.Fuzz(func(t *testing.T, data []byte) { readAnything(t, path, data) })
}
