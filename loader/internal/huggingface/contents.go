package huggingface

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/iobound/iobound/loader/internal/columnar"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/store"
)

// Contents reads the labels and the boxes. It reads images only to count them apart.
func (s *source) Contents(ctx context.Context) (format.Contents, error) {
	c := format.Contents{Images: s.rank.Share(s.rows), Bytes: s.bytes(), BytesEstimated: s.outsideBytesPerRow > 0}
	var mu sync.Mutex
	var classes format.Classes
	var label []float64
	labelDamage, labelErr := s.scan(ctx, func(f *file) int { return f.label }, func(cell *columnar.Cell) error {
		mu.Lock()
		defer mu.Unlock()
		label, _ = s.columns.appendLabel(label[:0], cell)
		classes.Add(label)
		return nil
	})
	var corners atomic.Int64
	boxDamage, boxErr := s.scan(ctx, func(f *file) int { return f.boxes }, func(cell *columnar.Cell) error {
		corners.Add(int64(len(cell.Values)))
		return nil
	})
	if damage := cmp.Or(labelDamage, boxDamage); damage != nil {
		c.Warnings = append(c.Warnings, fmt.Sprintf("Some labels cannot be read. %v.", damage))
	}
	c.Classes = classes.Count()
	c.Boxes = int(corners.Load() / 4)
	c.First = s.entry(ctx, s.rank.Item(0))
	c.Last = s.entry(ctx, s.rank.Item(c.Images-1))
	if s.apart && s.columns.severalImages() {
		c.Images = s.countApart(ctx)
	}
	if s.isWhole() {
		c.Sets = s.countSplits(ctx)
	}
	return c, cmp.Or(labelErr, boxErr, ctx.Err())
}

// scan passes a leaf's cell in every row to visit, from several goroutines. An error ends only its
// part, and the first is returned as damage.
func (s *source) scan(ctx context.Context, leafOf func(*file) int, visit func(*columnar.Cell) error) (damage, err error) {
	failures := make([]error, len(s.parts))
	err = store.Parallel(ctx, s.store, len(s.parts), func(i int) {
		rows := s.rowsOf(s.parts[i])
		if leaf := leafOf(rows.file); leaf != noLeaf {
			failures[i] = s.scanSpan(ctx, rows, leaf, visit)
		}
	})
	return cmp.Or(failures...), err
}

func (s *source) scanSpan(ctx context.Context, rows span, leaf int, visit func(*columnar.Cell) error) error {
	reader := newBlockReader(ctx, s.store, store.ReadOptions{})
	defer reader.close()
	err := reader.start(rows.part, rows.first, rows.end, false)
	var cell columnar.Cell
	for row := rows.first; row < rows.end && err == nil; row += rows.step {
		if err = cmp.Or(ctx.Err(), reader.read(leaf, row, &cell)); err == nil {
			err = visit(&cell)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", rows.file.path, err)
	}
	return nil
}

// entry has no label if that cannot be read, which Contents warns of.
func (s *source) entry(ctx context.Context, row int) format.Entry {
	p := s.partOf(row)
	row -= p.inSource
	e := format.Entry{Name: filepath.Base(p.file.NameAt(int64(p.inFile + row)))}
	_ = s.scanSpan(ctx, span{p, row, row + 1, 1}, p.file.label, func(cell *columnar.Cell) (err error) {
		e.Label, err = s.columns.appendLabel(nil, cell)
		return err
	})
	return e
}

// countApart counts a row that cannot be read as one image.
func (s *source) countApart(ctx context.Context) int {
	var images atomic.Int64
	_ = store.Parallel(ctx, s.store, len(s.parts), func(i int) {
		c := s.newCursor(ctx, store.ReadOptions{})
		defer c.Close()
		c.load = func(name string, _ *[]byte) ([]byte, error) { return []byte(name), nil }
		c.selectRows(s.rowsOf(s.parts[i]))
		var sample format.Sample
		for ctx.Err() == nil && !errors.Is(c.Next(&sample), io.EOF) {
			images.Add(int64(1 + len(sample.Others)))
			sample = format.Sample{Others: sample.Others[:0], Buffer: sample.Buffer}
		}
	})
	return int(images.Load())
}

// countSplits counts the rows of every split, or returns nil if the files are named after none.
func (d *dataSet) countSplits(ctx context.Context) map[string]int {
	if len(splitsOf(d.shards)["other"]) == len(d.shards) {
		return nil
	}
	known := map[string]*file{}
	for _, f := range d.files {
		known[f.path] = f
	}
	rows := make([]int, len(d.shards))
	_ = store.Parallel(ctx, d.store, len(d.shards), func(i int) {
		if f := known[d.shards[i].path]; f != nil {
			rows[i] = f.rows()
			return
		}
		f, err := openFile(ctx, d.store, d.shards[i].path, d.limits)
		if err != nil {
			return // it is reported when its split is read
		}
		rows[i] = f.rows()
		f.close()
	})
	sets := map[string]int{}
	for i, s := range d.shards {
		sets[cmp.Or(s.split, "other")] += rows[i]
	}
	return sets
}
