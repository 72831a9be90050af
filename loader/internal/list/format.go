// Package list is the format of text files that name one image per line: the lists of MXNet, Caffe
// and MTCNN, and CSV or TSV tables.
package list

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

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
	lists, err := readAll(ctx, r, paths)
	if err != nil {
		return nil, err
	}
	var chain index.Chain
	sets := map[string]int{}
	for _, l := range lists {
		x := l.index()
		x.Chosen, err = l.chooseRows(sets, r.Info)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", l.path, err)
		}
		chain = append(chain, x)
	}
	source := chain.Open(ctx, r)
	first := lists[0]
	if source.NotFound != nil {
		if !first.Sure {
			return nil, fmt.Errorf("%s: %s; give one of those, or a folder of images. Read as a list: %w", first.path, format.NotADataSet, source.NotFound)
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
	r.Info.Layout = format.InFiles(style, len(lists))
	r.Info.ClassNames = first.ClassNames()
	r.Info.HasBoxes = r.Info.HasBoxes || style == imagelist.Boxes
	source.Describe = func(_ context.Context, c *format.Contents) error {
		c.Sets = sets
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
		rows, err = imagelist.Read(file, column, r.Budget)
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

// listFile is a list that has been read.
type listFile struct {
	path string
	*imagelist.List
}

// readAll keeps the lists that are named after the set, unless they have a column for it.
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
	if lists[0].Splits != nil {
		return lists, nil
	}
	chosen, err := format.ChoosePaths(paths, r.Info)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(lists, func(l listFile) bool { return !slices.Contains(chosen, l.path) }), nil
}

func (l listFile) index() *index.Index {
	split := cmp.Or(format.SplitOf(filepath.Base(l.path)), "train")
	return &index.Index{
		File:       l.path,
		Names:      &l.Names,
		Label:      func(label []float64, row int) []float64 { return append(label, l.Label(row)...) },
		CheckLabel: l.CheckLabel,
		Line:       l.Line,
		Search: index.Search{
			Near:  index.Around(l.path, 2),
			Below: []string{"images", index.Stem(l.path), split, "images/" + split, "JPEGImages", "WIDER_" + split + "/images"},
		},
	}
}

// chooseRows returns the rows of the set, or nil without a column for it. It adds the list's splits to sets.
func (l listFile) chooseRows(sets map[string]int, info *format.Info) ([]int32, error) {
	if l.Splits == nil {
		return nil, nil
	}
	names := map[string]string{}
	setOf := func(row int) string {
		stored := l.Splits[row]
		name, known := names[stored]
		if !known {
			name = setName(stored, info.Set)
			names[stored] = name
		}
		return name
	}
	chosen, counts, err := format.ChooseRows(len(l.Splits), setOf, info)
	for name, count := range counts {
		sets[name] += count
	}
	return chosen, err
}

// setName turns "Training" and "valid" into train and val, unless the user asked for them as they are.
func setName(stored, wanted string) string {
	if stored == wanted || strings.ContainsAny(stored, "_- ") {
		return stored
	}
	return cmp.Or(format.SplitOf(stored), stored)
}

// style takes any list in a folder imglists for MTCNN's, which keeps its lists there.
func (l listFile) style(ctx context.Context, s store.Store) string {
	folder := filepath.Base(s.Resolve(ctx, filepath.Dir(l.path)))
	if folder == "imglists" && l.Style != imagelist.Boxes {
		return imagelist.MTCNN
	}
	return l.Style
}
