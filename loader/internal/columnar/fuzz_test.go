package columnar_test

import (
	"bytes"
	"io"
	"path/filepath"
	"testing"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader/internal/arrow"
	"github.com/iobound/iobound/loader/internal/columnar"
	"github.com/iobound/iobound/loader/internal/parquet"
)

func FuzzParquet(f *testing.F) { fuzz(f, "*.parquet", parquet.Read) }

func FuzzArrow(f *testing.F) { fuzz(f, "*.[af]*", arrow.Read) }

// fuzz reads every leaf, and not just those with images. Outside lists, each row must give one value.
func fuzz(f *testing.F, seeds string, read func(*io.SectionReader, limit.Limits) (*columnar.Table, error)) {
	f.Helper()
	paths, err := filepath.Glob("../huggingface/testdata/tables/" + seeds)
	if err != nil || paths == nil {
		f.Fatalf("no seeds: %v", err)
	}
	for _, path := range paths {
		f.Add(testkit.Read(f, path))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file := io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
		table, err := read(file, limit.Limits{RecordBytes: 1 << 20, InflatedBytes: 16 << 20, Nesting: 64})
		for block := 0; err == nil && block < len(table.Blocks); block++ {
			for leaf := range table.Leaves {
				readLeaf(t, table, file, block, leaf)
			}
		}
	})
}

func readLeaf(t *testing.T, table *columnar.Table, file io.ReaderAt, block, leaf int) {
	t.Helper()
	l := table.Leaves[leaf]
	if !l.Kind.CanBeRead() {
		return
	}
	rows := min(table.Blocks[block].Rows, 100)
	column, err := table.Open(file, block, leaf, 0, rows)
	var cell columnar.Cell
	for row := 0; row < rows && err == nil; row++ {
		err = column.Read(row, &cell)
		if err == nil && !l.InList && l.Kind != columnar.Null && len(cell.Values) != 1 {
			t.Fatalf("row %d of %q has %d values", row, l.Path, len(cell.Values))
		}
	}
}
