// Package list is the format of text files that name one image per line: the lists of MXNet, Caffe
// and MTCNN, and CSV or TSV tables.
package list

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/imagelist"
	"github.com/iobound/iobound/loader/internal/index"
	"github.com/iobound/iobound/loader/internal/store"
)

// Format is a data set of lists or tables.
type Format struct{}

// Traits implements format.Format.
func (Format) Traits() format.Traits { return format.Traits{Name: "list", TakesColumn: true} }

// Detect implements format.Format. Any text may be a list.
func (Format) Detect(_ context.Context, c *format.Candidate) format.Match {
	_, isText := c.Text()
	return format.Possible.If(isText)
}

// Open implements format.Format.
func (Format) Open(ctx context.Context, r *format.Request, paths []string) (format.Source, error) {
	return Open(ctx, r, paths, nil)
}

// Open opens some lists. splitOf, if set, gives the split that a whole file records, or "".
func Open(ctx context.Context, r *format.Request, paths []string, splitOf func(path string) string) (format.Source, error) {
	lists, err := readAll(ctx, r, paths)
	if err != nil {
		return nil, err
	}
	boxes := &boxes{merged: anyHasRowPerBox(r, lists)}
	splits := &splits{counts: map[string]int{}, countsImages: boxes.merged}
	lists, err = splits.chooseLists(lists, splitOf, r.Info)
	if err != nil {
		return nil, err
	}
	var chain index.Chain
	for _, l := range lists {
		x := l.index()
		x.Chosen, err = splits.chooseRows(l, r.Info)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", l.path, err)
		}
		boxes.add(l, x)
		chain = append(chain, x)
	}
	source := chain.Open(ctx, r)
	first := lists[0]
	if source.NotFound != nil {
		if !first.Sure {
			return nil, fmt.Errorf("%s: %s; %s. Read as a list: %w", first.path, format.NotADataSet, format.MeasureTheJob, source.NotFound)
		}
		rec := strings.TrimSuffix(first.path, filepath.Ext(first.path)) + ".rec"
		if store.Exists(ctx, r.Store, rec) {
			source.NotFound = fmt.Errorf("%w. To measure the packed images instead, give the .rec: %s", source.NotFound, rec)
		}
	}
	style := first.style(ctx, r.Store)
	if style == imagelist.MTCNN || style == imagelist.Boxes {
		r.Info.Recipe = "none"
		source.ClassOnly = true
	}
	boxes.describe(r.Info)
	r.Info.Layout = format.InFiles(style, len(lists))
	r.Info.ClassNames = first.ClassNames()
	r.Info.HasBoxes = r.Info.HasBoxes || style == imagelist.Boxes
	source.Describe = func(_ context.Context, c *format.Contents) error {
		c.Sets = splits.counts
		boxes.addTo(c)
		return nil
	}
	return source, nil
}

// Read reads one list, and adds its warnings to r.Info. column is as in imagelist.Read.
func Read(ctx context.Context, r *format.Request, path, column string) (*imagelist.List, error) {
	var rows *imagelist.List
	err := store.Parse(ctx, r.Store, path, func(file *io.SectionReader) (err error) {
		// A list takes about its own size in memory, so one past the limit need not be read.
		if err := r.Budget.Inflated(file.Size()); err != nil {
			return err
		}
		rows, err = Parse(file, path, column, r.Budget)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, warning := range rows.Warnings {
		r.Info.Warnf("%s: %s", path, warning)
	}
	return rows, nil
}

// IsJSONLines goes by a file's name.
func IsJSONLines(path string) bool {
	ending := strings.ToLower(filepath.Ext(path))
	return ending == ".jsonl" || ending == ".ndjson"
}

// Parse reads the text of the list at a path.
func Parse(text io.Reader, path, column string, budget *limit.Budget) (*imagelist.List, error) {
	if IsJSONLines(path) {
		return imagelist.ReadJSONLines(text, column, budget)
	}
	return imagelist.Read(text, column, budget)
}

// listFile is a list that has been read.
type listFile struct {
	path string
	*imagelist.List
}

func readAll(ctx context.Context, r *format.Request, paths []string) ([]listFile, error) {
	var lists []listFile
	var all []*imagelist.List
	for _, path := range paths {
		rows, err := Read(ctx, r, path, r.Options.Column)
		if err != nil {
			return nil, err
		}
		lists = append(lists, listFile{path, rows})
		all = append(all, rows)
	}
	// This comes before the choice of a set, so that all sets number their classes alike.
	imagelist.NumberClasses(all...)
	return lists, nil
}

func (l listFile) index() *index.Index {
	split := cmp.Or(format.SplitOf(filepath.Base(l.path)), "train")
	return &index.Index{
		File:       l.path,
		Names:      &l.Names,
		Label:      func(label []float64, row int) []float64 { return append(label, l.Label(row)...) },
		CheckLabel: l.CheckLabel,
		Line:       l.Line,
		Others:     &l.Others,
		Search: index.Search{
			Near:  index.Around(l.path, 2),
			Below: []string{"images", index.Stem(l.path), split, "images/" + split, "JPEGImages", "WIDER_" + split + "/images"},
		},
	}
}

// style takes any list in a folder imglists for MTCNN's, which keeps its lists there.
func (l listFile) style(ctx context.Context, s store.Store) string {
	folder := filepath.Base(s.Resolve(ctx, filepath.Dir(l.path)))
	if folder == "imglists" && l.Style != imagelist.Boxes {
		return imagelist.MTCNN
	}
	return l.Style
}
