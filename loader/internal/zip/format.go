// Package zip is the format of zip archives, read in place. It shows them as a folder, and leaves
// that to the other formats, so a data set means the same zipped and unzipped.
package zip

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/listing"
	"github.com/iobound/iobound/loader/internal/store"
)

// Format is a data set of zip archives.
type Format struct{}

// Traits implements format.Format.
func (Format) Traits() format.Traits {
	return format.Traits{Name: "zip", TakesColumn: true, Endings: []string{".zip"}}
}

// Detect implements format.Format.
func (Format) Detect(_ context.Context, c *format.Candidate) format.Match {
	for _, magic := range []string{localMagic, endMagic, splitMagic} {
		if bytes.HasPrefix(c.Head, []byte(magic)) {
			return format.Certain
		}
	}
	if c.Ending != ".zip" {
		return format.NoMatch
	}
	if strings.HasPrefix(localMagic, string(c.Head)) {
		return format.Possible
	}
	// The last part of a split archive starts anywhere, and so does an archive with a damaged start.
	_, _, err := findDirectory(c.File, c.Size)
	return format.Likely.If(err == nil || errors.Is(err, errSplit))
}

// DetectFolder implements format.FolderDetector. Beside images or subfolders, an archive is likely what they were unzipped from.
func (Format) DetectFolder(_ context.Context, _ *format.Request, path string, top *listing.Folder) (format.Found, error) {
	var found format.Found
	if top.Images.Len() > 0 || len(top.Subfolders()) > 0 {
		return found, nil
	}
	for i := range top.Others.Len() {
		name := top.Others.At(i)
		if listing.IsArchive(name) {
			return format.Found{}, nil
		}
		if strings.EqualFold(filepath.Ext(name), ".zip") {
			found.Members = append(found.Members, store.AsFolder(path)+name)
		}
	}
	return found, nil
}

// Open implements format.Format. Info.Kind becomes that of an index in the archives, if they have one.
func (f Format) Open(ctx context.Context, r *format.Request, paths []string) (format.Source, error) {
	archives, err := openAll(ctx, r, paths)
	if err != nil {
		return nil, err
	}
	m, err := mountAll(r, archives)
	if err != nil {
		return nil, err
	}
	inner := *r
	inner.Store = m
	// The archives' own names may have chosen the set already.
	if set := r.Info.Set; len(archives) == 1 && isNamedAfter(archives[0].stem(), set) && archives[0].nameMatters() {
		inner.Options.Set = ""
		r.Info.Set = ""
		defer func() { r.Info.Set = set }()
	}
	if err := checkImages(ctx, &inner, m, archives); err != nil {
		return nil, err
	}
	files, err := openFolder(ctx, &inner, m.pathOf(m.tree.dataFolder(inner.Options.Set)))
	if err != nil {
		return nil, err
	}
	if r.Info.Kind == "folder" {
		r.Info.Kind = f.Traits().Name
	}
	r.Info.Layout += ", in " + human.Count(len(archives), "zip archive")
	return &source{imageFiles: files, mount: m}, nil
}

// openAll leaves out the archives that cannot be listed, since one bad download among many does not stop a run.
func openAll(ctx context.Context, r *format.Request, paths []string) ([]*archive, error) {
	return format.OpenEach(r, paths, func(i int) (*archive, error) {
		file, err := r.Store.Open(ctx, paths[i])
		if err != nil {
			return nil, err
		}
		a := &archive{path: paths[i], file: file}
		a.members, err = readDirectory(store.NewReader(ctx, file, store.ReadOptions{}), file.Size(), r.Budget)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", a.path, err)
		}
		for i := range a.members {
			a.members[i].archive = a
		}
		return a, nil
	})
}

// mountAll shows the archives as if they were unzipped into one folder, which has the first one's path.
func mountAll(r *format.Request, archives []*archive) (*mount, error) {
	t, err := newTree(archives, func(a *archive) bool { return len(archives) > 1 && a.nameMatters() }, r.Budget)
	if err == nil && t.overlap != "" {
		r.Info.Warnf("Several archives hold %s, so each archive is read as a folder of its own.", human.Plain(t.overlap))
		t, err = newTree(archives, func(*archive) bool { return true }, r.Budget)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", archives[0].path, err)
	}
	if len(t.replaced) > 0 {
		r.Info.Warnf("Skipped %s that a later member of the same name replaces, such as %s.", human.Count(len(t.replaced), "image"), human.Plain(t.replaced[0].name))
	}
	return &mount{Store: r.Store, tree: t, root: archives[0].path, limits: r.Budget.Limits}, nil
}

// checkImages fails if no image can be read, and warns if some cannot.
func checkImages(ctx context.Context, r *format.Request, m *mount, archives []*archive) error {
	var readable, unreadable int
	var problem error
	for _, a := range archives {
		for _, member := range a.members {
			if !member.isImage() {
				continue
			}
			err := member.supported()
			if err == nil {
				readable++
				continue
			}
			if unreadable == 0 {
				problem = fmt.Errorf("%s/%s: %w", a.path, human.Plain(member.name), err)
			}
			unreadable++
		}
	}
	switch {
	case readable+unreadable == 0:
		return noImagesError(ctx, r, m)
	case readable == 0:
		return problem
	case unreadable > 0:
		r.Info.Warnf("%s cannot be read. The first is %v.", human.Count(unreadable, "image"), problem)
	}
	return nil
}

// noImagesError goes by the largest member, which is most likely the data.
func noImagesError(ctx context.Context, r *format.Request, m *mount) error {
	var largest string
	for name, member := range m.tree.files {
		best := m.tree.files[largest]
		if !member.isClutter() && (best == nil || member.size > best.size || member.size == best.size && name < largest) {
			largest = name
		}
	}
	if largest != "" {
		f, c, err := r.DetectFile(ctx, m.pathOf(largest))
		if format.IsRefusal(err) {
			return err
		}
		if err == nil && (f.Traits().HoldsImages || f == Format{}) && codec.Sniff(c.Head) == "" {
			return fmt.Errorf("%s: it holds no image files, but %s (%s); unzip it first", m.root, human.Plain(largest), f.Traits().Name)
		}
	}
	return fmt.Errorf("%s: no images in this zip archive (no member has the ending of a %s); %s", m.root, codec.Names, format.MeasureTheJob)
}

func openFolder(ctx context.Context, r *format.Request, path string) (imageFiles, error) {
	f, members, err := r.Detect(ctx, []string{path})
	if err != nil {
		return nil, err
	}
	if f.Traits().SplitByName {
		members, err = format.ChoosePaths(members, r.Info)
		if err != nil {
			return nil, err
		}
	}
	opened, err := r.OpenAs(ctx, f, members)
	if err != nil {
		return nil, err
	}
	files, ok := opened.(imageFiles)
	if !ok || r.Info.Packed {
		return nil, fmt.Errorf("%s: its images are packed once more (%s); unzip it first", path, r.Info.Kind)
	}
	return files, nil
}
