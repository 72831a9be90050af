// Package metadata is the format of Hugging Face's image folders, in which a metadata.jsonl or
// a metadata.csv names the images. Any other file of JSON lines is read in the same way.
package metadata

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/list"
	"github.com/iobound/iobound/loader/internal/listing"
	"github.com/iobound/iobound/loader/internal/store"
)

var (
	fileNames = []string{"metadata.jsonl", "metadata.csv"}
	// fileNameKey tells Hugging Face's from the many other tables that are called metadata.csv.
	fileNameKey = regexp.MustCompile(`file_names?\b`)
)

// Format is a data set of metadata files.
type Format struct{}

// Traits implements format.Format.
func (Format) Traits() format.Traits { return format.Traits{Name: "metadata", TakesColumn: true} }

// Detect implements format.Format.
func (Format) Detect(_ context.Context, c *format.Candidate) format.Match {
	text, isText := c.Text()
	return format.Possible.If(isText && (list.IsJSONLines(c.Path) || filepath.Base(c.Path) == "metadata.csv" && fileNameKey.Match(text)))
}

// DetectFolder implements format.FolderDetector. It looks at the top, in data, and in the folders of splits.
func (f Format) DetectFolder(ctx context.Context, r *format.Request, path string, top *listing.Folder) (format.Found, error) {
	var found format.Found
	if r.Options.CountsFiles() || holdsArchives(top) {
		return found, nil
	}
	f.find(ctx, r, path, top, &found)
	if found.Members == nil && slices.Contains(top.Subfolders(), "data") {
		data := filepath.Join(path, "data")
		f.find(ctx, r, data, listing.Read(ctx, r.Store, store.AsFolder(data)), &found)
	}
	// A folder of images without metadata may be the one that is meant.
	set := cmp.Or(r.Options.Set, "train")
	isDescribed := slices.ContainsFunc(found.Members, func(member string) bool {
		return folderOf(member) == set || filepath.Dir(member) == filepath.Clean(path)
	})
	if !isDescribed && slices.Contains(top.Subfolders(), set) {
		found.Members = nil
	}
	return found, nil
}

func holdsArchives(folder *listing.Folder) bool {
	for i := range folder.Others.Len() {
		if listing.IsArchive(folder.Others.At(i)) {
			return true
		}
	}
	return false
}

func (f Format) find(ctx context.Context, r *format.Request, path string, folder *listing.Folder, found *format.Found) {
	if f.addFile(ctx, r, path, found) {
		return
	}
	for _, name := range folder.Subfolders() {
		if format.SplitOf(name) != "" {
			f.addFile(ctx, r, filepath.Join(path, name), found)
		}
	}
}

// addFile adds the folder's metadata, if that names images in it.
func (f Format) addFile(ctx context.Context, r *format.Request, folder string, found *format.Found) bool {
	for _, name := range fileNames {
		path := filepath.Join(folder, name)
		if !store.Exists(ctx, r.Store, path) {
			continue
		}
		detected, c, err := r.DetectFile(ctx, path)
		if err != nil || detected != f {
			continue
		}
		if !mayNameImages(ctx, r, c) {
			found.Warnings = append(found.Warnings, fmt.Sprintf("%s is not used, since its first rows name no image beside it. To use it, give that file.", path))
			continue
		}
		found.Members = append(found.Members, path)
		return true
	}
	return false
}

// mayNameImages looks for the files of the first rows. If those cannot be read, opening the whole will say why.
func mayNameImages(ctx context.Context, r *format.Request, c *format.Candidate) bool {
	text, _ := c.Text()
	if int64(len(c.Head)) < c.Size {
		text = text[:bytes.LastIndexAny(text, "\r\n")+1]
	}
	rows, err := list.Parse(bytes.NewReader(text), c.Path, "", &limit.Budget{Limits: r.Budget.Limits})
	if err != nil {
		return len(text) == 0 || fileNameKey.Match(text)
	}
	for i := range rows.Names.Len() {
		name := strings.ReplaceAll(rows.Names.At(i), `\`, "/")
		if store.Exists(ctx, r.Store, filepath.Join(filepath.Dir(c.Path), name)) {
			return true
		}
	}
	return r.Options.Root != ""
}

func folderOf(path string) string { return filepath.Base(filepath.Dir(path)) }

// Open implements format.Format.
func (Format) Open(ctx context.Context, r *format.Request, paths []string) (format.Source, error) {
	source, err := list.Open(ctx, r, paths, func(path string) string {
		return cmp.Or(format.SplitOf(filepath.Base(path)), format.SplitOf(folderOf(path)))
	})
	if err == nil && r.Listings[store.AsFolder(r.Info.Paths[0])] != nil {
		r.Info.Understand(fmt.Sprintf("The samples are the rows of %s, as in Hugging Face. To read every image file instead, add --samples files.", filepath.Base(paths[0])))
	}
	return source, err
}
