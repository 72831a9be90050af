package tfrecord

import (
	"context"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/listing"
	"github.com/iobound/iobound/loader/internal/store"
)

const (
	// resyncBytes is how far into a file with a damaged start the first whole record may lie.
	resyncBytes = 16 << 20
	// maxMisses ends the search among files with other names, which may be a million label files.
	maxMisses = 8
)

var (
	// usualName matches train.tfrecord, coco.record-00000-of-00010 and train-00000-of-01024, also with .gz.
	usualName = regexp.MustCompile(`(?i)(\.(tfrecords?|tfrec|record)(-\d+)?|-\d+-of-\d+)(\.gz|\.gzip|\.z|\.zz|\.zlib)?$`)
	version   = regexp.MustCompile(`^\d+\.\d+\.\d+$`)
	// otherEndings are those of files that are not opened in the search.
	otherEndings = []string{".json", ".jsonl", ".txt", ".csv", ".xml", ".md", ".idx", ".index", ".pbtxt", ".yaml", ".parquet", ".arrow"}
)

// Detect implements format.Format.
func (Format) Detect(_ context.Context, c *format.Candidate) format.Match {
	if startsWithFrame(c.Head) {
		return format.Certain
	}
	if !usualName.MatchString(c.Path) {
		return format.NoMatch
	}
	// An empty file, or one that ends before its first header does.
	if c.Size < headerBytes || compressionOf(c.Head) != "" && c.Size == int64(len(c.Head)) && isCutShort(c.Head) {
		return format.Certain
	}
	end := min(c.Size, resyncBytes)
	at, err := findFrame(c.File, 0, end, make([]byte, searchBytes))
	return format.Possible.If(err == nil && at < end)
}

// DetectFolder implements format.FolderDetector. It takes the files at the top, or else those in
// folders that are named after splits, or else those in the latest of TFDS's versions.
func (Format) DetectFolder(ctx context.Context, r *format.Request, path string, top *listing.Folder) (format.Found, error) {
	folder := store.AsFolder(path)
	found := format.Found{Members: findFiles(ctx, r, folder, top)}
	subfolders := top.Subfolders()
	if len(found.Members) > 0 {
		if top.Images.Len()+len(subfolders) > 0 {
			found.Warnings = []string{path + " holds TFRecord files, so only those are read. To measure images in it, name their folder."}
		}
		return found, nil
	}
	if top.Images.Len() > 0 {
		return found, nil
	}
	below := slices.DeleteFunc(slices.Clone(subfolders), func(name string) bool { return format.SplitOf(name) == "" })
	if versions := slices.DeleteFunc(subfolders, func(name string) bool { return !version.MatchString(name) }); len(versions) > 0 {
		below = []string{slices.MaxFunc(versions, compareVersions)}
	}
	for _, name := range below {
		child := folder + name + "/"
		if !startsWithoutImages(ctx, r.Store, child) {
			return format.Found{}, nil
		}
		found.Members = append(found.Members, findFiles(ctx, r, child, listing.Read(ctx, r.Store, child))...)
	}
	return found, nil
}

func compareVersions(a, b string) int {
	return slices.CompareFunc(strings.Split(a, "."), strings.Split(b, "."), func(a, b string) int {
		if len(a) != len(b) {
			return len(a) - len(b)
		}
		return strings.Compare(a, b)
	})
}

// startsWithoutImages stops listing at the first image or subfolder, so that an image folder is not listed twice.
func startsWithoutImages(ctx context.Context, s store.Store, folder string) bool {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	_ = s.List(ctx, folder, func(name string, mode fs.FileMode) { // the listing proper reports a failure
		if !codec.IsClutter(name) && (mode.IsDir() || codec.HasEnding(name)) {
			stop()
		}
	})
	return ctx.Err() == nil
}

// findFiles takes the files with usual names on trust, once one of them is TFRecord. Others go by their content.
func findFiles(ctx context.Context, r *format.Request, folder string, entries *listing.Folder) []string {
	isRecords := func(path string) bool {
		f, _, _ := r.DetectFile(ctx, path)
		return f == Format{}
	}
	var named, others []string
	misses := 0
	for i := range entries.Others.Len() {
		name := entries.Others.At(i)
		switch {
		case usualName.MatchString(name):
			named = append(named, folder+name)
		// TensorBoard's logs have the same frames.
		case misses >= maxMisses, slices.Contains(otherEndings, strings.ToLower(filepath.Ext(name))), strings.Contains(name, "tfevents"), listing.IsArchive(name):
		case isRecords(folder + name):
			others = append(others, folder+name)
		default:
			misses++
		}
	}
	if !slices.ContainsFunc(named[:min(len(named), maxMisses)], isRecords) {
		return others
	}
	return slices.Sorted(slices.Values(append(named, others...)))
}
