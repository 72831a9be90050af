package huggingface

import (
	"context"
	"errors"
	"io"

	"github.com/iobound/iobound/loader/internal/columnar"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/store"
)

const (
	// A data set with several images per row is judged by some rows of a few parts. Of any other, a few rows are enough.
	studiedRows  = 128
	studiedParts = 8
	fewRows      = 16
	studiedBytes = 32 << 20
)

// study finds out what the layout does not say: the classes, the images per row, and where those with only a path are.
func (s *source) study(ctx context.Context, r *format.Request) error {
	if s.columns.label.Kind == columnar.Text {
		if err := s.numberClasses(ctx); err != nil {
			return err
		}
	}
	t := s.tally(ctx, s.studiedSpans())
	s.imagesPerRow = max(1, float64(t.images)/float64(max(1, t.rows)))
	s.studyPaths(ctx, r, t)
	return nil
}

func (s *source) studyPaths(ctx context.Context, r *format.Request, t tally) {
	if len(t.paths) == 0 {
		if r.Options.Root != "" {
			r.Info.Warnf("--root is not used: this data set holds its images itself.")
		}
		// Later rows may still have only a path.
		s.finder.root = r.Options.Root
		return
	}
	s.finder = findImages(ctx, s.store, s.files[0].path, r.Options.Root, t.paths)
	if s.finder.err != nil && len(t.paths) < t.images {
		s.finder = finder{root: r.Options.Root} // the other images can be read
	}
	if s.finder.err != nil {
		r.Info.Warnf("%v.", s.finder.err)
		return
	}
	bytes := store.TotalSize(ctx, s.store, len(t.paths), func(i int) string { return s.finder.locate(t.paths[i]) })
	s.outsideBytesPerRow = float64(bytes) / float64(max(1, t.rows))
}

func (s *source) studiedSpans() (spans []span) {
	parts, rows := 1, fewRows
	switch {
	case s.columns.severalImages() && s.rows <= studiedRows:
		parts, rows = len(s.parts), studiedRows
	case s.columns.severalImages():
		parts = min(len(s.parts), studiedParts)
		rows = studiedRows / parts
	}
	for i := range parts {
		first := s.rowsOf(s.parts[i*len(s.parts)/parts])
		first.end = min(first.end, rows)
		spans = append(spans, first)
	}
	return spans
}

// tally is what some rows hold. Those that cannot be read are left to the run, which reports them.
type tally struct {
	rows, images int
	// paths are those of the images that are files of their own.
	paths []string
}

func (s *source) tally(ctx context.Context, spans []span) (t tally) {
	c := s.newCursor(ctx, store.ReadOptions{})
	defer c.Close()
	c.load = func(name string, _ *[]byte) ([]byte, error) {
		t.paths = append(t.paths, name)
		return []byte(name), nil
	}
	var sample format.Sample
	for _, rows := range spans {
		c.selectRows(rows)
		for bytes := 0; bytes < studiedBytes/len(spans); {
			sample = format.Sample{Label: sample.Label[:0], Others: sample.Others[:0], Buffer: sample.Buffer}
			err := c.Next(&sample)
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil {
				continue
			}
			t.rows++
			t.images += 1 + len(sample.Others)
			bytes += len(sample.Data)
			for _, other := range sample.Others {
				bytes += len(other.Data)
			}
		}
	}
	return t
}
