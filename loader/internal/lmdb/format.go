// Package lmdb is the format of LMDB databases with a sample under each key. It reads the file's
// pages itself, without a memory map or a lock, so that it works on any store.
package lmdb

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/listing"
	"github.com/iobound/iobound/loader/internal/store"
)

const (
	dataFile = "data.mdb"
	// leadingRows are read to learn what a sample is.
	leadingRows = 16
	// maxSubfolders is the most that are searched for databases. More are likely classes.
	maxSubfolders = 32
)

// Format is a data set of LMDB databases.
type Format struct{}

// Traits implements format.Format.
func (Format) Traits() format.Traits {
	return format.Traits{Name: "lmdb", SplitByName: true, HoldsImages: true, Endings: []string{".mdb", ".lmdb"}}
}

// Detect implements format.Format.
func (Format) Detect(_ context.Context, c *format.Candidate) format.Match {
	if isStart(c.Head) {
		return format.Certain
	}
	named := c.Ending == ".lmdb" || filepath.Base(c.Path) == dataFile
	return format.Possible.If(named && c.Size < 20)
}

// DetectFolder implements format.FolderDetector. It takes a database's own folder, or one that holds only databases.
func (Format) DetectFolder(ctx context.Context, r *format.Request, path string, top *listing.Folder) (format.Found, error) {
	var found format.Found
	folder := store.AsFolder(path)
	for i := range top.Others.Len() {
		name := top.Others.At(i)
		if ending := filepath.Ext(name); ending != ".mdb" && ending != ".lmdb" || name == "lock.mdb" {
			continue
		}
		if f, _, _ := r.DetectFile(ctx, folder+name); f != (Format{}) {
			continue
		}
		if name == dataFile {
			return format.Found{Members: []string{path}}, nil
		}
		found.Members = append(found.Members, folder+name)
	}
	subfolders := top.Subfolders()
	if top.Images.Len() > 0 || len(subfolders) > maxSubfolders {
		return format.Found{}, nil
	}
	for _, name := range subfolders {
		// Another folder may have the images that the databases were made from.
		if !store.Exists(ctx, r.Store, folder+name+"/"+dataFile) {
			return format.Found{}, nil
		}
		found.Members = append(found.Members, folder+name)
	}
	slices.Sort(found.Members)
	return found, nil
}

// Open implements format.Format.
func (Format) Open(ctx context.Context, r *format.Request, paths []string) (format.Source, error) {
	tables, err := format.OpenEach(r, paths, func(i int) (table, error) { return openTable(ctx, r, paths[i]) })
	if err != nil {
		return nil, err
	}
	s := &source{rank: format.Rank{Count: 1}}
	for _, t := range tables {
		s.add(t)
	}
	if err := s.understand(ctx, r); err != nil {
		return nil, err
	}
	s.count(r.Info)
	r.Info.Packed = true
	return s, nil
}

func openTable(ctx context.Context, r *format.Request, path string) (table, error) {
	if store.IsFolder(ctx, r.Store, path) {
		path = store.AsFolder(path) + dataFile
	}
	t, err := readTable(ctx, r, path)
	if err != nil {
		return nil, explain(path, err)
	}
	return t, nil
}

func readTable(ctx context.Context, r *format.Request, path string) (table, error) {
	db, err := openDatabase(ctx, r.Store, path, r.Budget)
	if err != nil {
		return nil, err
	}
	numbered, err := findNumbered(ctx, db, r.Budget.Limits)
	if numbered != nil || err != nil {
		return numbered, err
	}
	return listKeys(ctx, db, r.Budget)
}

// explain words a reason why a whole database cannot be read.
func explain(place string, err error) error {
	switch {
	case errors.Is(err, errCut):
		return format.Incomplete(fmt.Errorf("%s: %w", place, err))
	case strings.HasPrefix(err.Error(), "unsupported"):
		return fmt.Errorf("%s: %w; %s", place, err, format.MeasureTheJob)
	}
	return fmt.Errorf("%s: %w", place, err)
}

// understand reads the first rows, and describes a sample in r.Info. It fails if none has an image.
func (s *source) understand(ctx context.Context, r *format.Request) error {
	var found dialect
	var problem error
	var rows, others int
	for unit := range min(s.Units(), leadingRows) {
		var sample format.Sample
		d, err := s.probe(ctx, unit, &sample)
		if err != nil {
			if problem == nil {
				problem = explain(s.NameAt(int64(unit)), err)
			}
			continue
		}
		found = d
		rows++
		others += len(sample.Others)
		if sample.Width > 0 {
			r.Info.TakePixels(sample.Channels, sample.Height, sample.Width)
		}
	}
	if rows == 0 {
		return problem
	}
	r.Info.Layout = format.InFiles("LMDB of "+string(found), len(s.tables))
	switch found {
	case sceneText:
		r.Info.Recipe = "none"
		r.Info.Understand("Its labels are text, and are not read.")
	case caffeDatums:
		r.Info.Order = "sequential"
		r.Info.FixedShards = true
	}
	s.onlyImages = others == 0 && len(s.tables) == 1 && (found == sceneText || found == imageFiles)
	s.imagesPerRow = format.ImagesPerSample(rows, others)
	s.separate = others > 0 && r.Options.CountsFiles()
	if others > 0 && !s.separate {
		r.Info.ImagesPerSample = s.imagesPerRow
		r.Info.Understand("The images of one record are one sample. " + format.CountFilesHint)
	}
	return nil
}

func (s *source) probe(ctx context.Context, unit int, sample *format.Sample) (dialect, error) {
	t, row := s.find(unit)
	reader := store.NewReader(ctx, t.database().file, store.ReadOptions{})
	if listed, ok := t.(*listedTable); ok {
		return listed.unwrap(reader, row, sample)
	}
	return sceneText, t.read(reader, row, sample)
}
