// Package folder is the format of image files in folders, each of which is a class.
package folder

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/imagefiles"
	"github.com/iobound/iobound/loader/internal/listing"
	"github.com/iobound/iobound/loader/internal/nametable"
	"github.com/iobound/iobound/loader/internal/pathspec"
	"github.com/iobound/iobound/loader/internal/store"
	"github.com/iobound/iobound/loader/internal/tar"
)

// indexPatterns find the indexes in the top folder of COCO or MTCNN, which does not say which of its sets is meant.
var indexPatterns = []string{"annotations/instances_*.json", "imglists/*.txt"}

// Format is a data set of folders of images, or of single images.
type Format struct{}

// Traits implements format.Format.
func (Format) Traits() format.Traits { return format.Traits{Name: "folder", HoldsImages: true} }

// Detect implements format.Format.
func (Format) Detect(_ context.Context, c *format.Candidate) format.Match {
	return format.Likely.If(codec.Sniff(c.Head) != "")
}

// DetectFolder implements format.FolderDetector. It takes any folder.
func (Format) DetectFolder(ctx context.Context, r *format.Request, path string, top *listing.Folder) (format.Found, error) {
	found := format.Found{Members: []string{path}}
	subfolders := top.Subfolders()
	if slices.Contains(subfolders, r.Options.Set) {
		return found, nil
	}
	for _, pattern := range indexPatterns {
		if !slices.Contains(subfolders, filepath.Dir(pattern)) {
			continue
		}
		indexes := pathspec.Glob(ctx, r.Store, filepath.Join(path, pattern))
		if len(indexes) > 0 {
			hint := fmt.Sprintf("This is read as a folder of images. For one set, with its own recipe, give its index, such as %s.", indexes[0])
			found.Warnings = append(found.Warnings, hint)
		}
	}
	return found, nil
}

// Open implements format.Format. If the folders hold tar shards and hardly an image, it opens the shards.
func (Format) Open(ctx context.Context, r *format.Request, paths []string) (format.Source, error) {
	nodes, err := listSet(ctx, r, paths)
	if err != nil {
		return nil, err
	}
	pairs := &pairing{}
	if !r.Options.CountsFiles() {
		pairs = pair(nodes)
	}
	var rest skipped
	for _, n := range nodes {
		rest.add(n)
	}
	classes := newCatalogue(nodes, pairs.found())
	source := imagefiles.New(r, classes)
	if pairs.found() {
		source.Others = classes.others
	}
	r.Info.Images = classes.Units()
	if r.Info.Images > 0 {
		r.Info.Bytes = source.EstimateBytes(ctx)
	}
	rest.leaveOut(r.Info)
	if rest.archivesAreTheData(ctx, r) {
		if r.Info.Images > 0 {
			r.Info.Warnf("The tar shards are read, and not the %s beside them.", human.Count(r.Info.Images, "image file"))
		}
		return r.OpenAs(ctx, tar.Format{}, rest.archives)
	}
	if r.Info.Images == 0 {
		return nil, rest.noImagesError(ctx, r, paths)
	}
	if err := rest.refuseOtherData(ctx, r); err != nil {
		return nil, err
	}
	rest.warn(ctx, r)
	r.Info.Layout = "image files in " + human.Count(classes.folders(), "folder")
	r.Info.ImagesPerSample = source.ImagesPerSample()
	r.Info.ClassNames = classes.classNames()
	r.Info.HasBoxes = 2*rest.boxFiles >= r.Info.Images && !pairs.found()
	r.Info.LabelsInPaths = len(paths) == 1
	pairs.describe(classes, r.Info)
	if len(classes.sets) > 1 {
		r.Info.Understand("The folders " + format.Listed(splitFolders(nodes)) + " are splits, not classes. Choose one with --set.")
	}
	source.Describe = func(_ context.Context, c *format.Contents) error {
		c.Skipped = rest.others + rest.clutter + pairs.unused
		if len(classes.sets) > 1 {
			c.Sets = classes.sets
		}
		if classes.isUnlabelled() && (pairs.found() || len(classes.sets) > 0) {
			c.Classes = 0
		}
		return nil
	}
	return source, nil
}

// listRoot lists one of the user's paths, a folder or a single image.
func listRoot(ctx context.Context, r *format.Request, path string) ([]*node, error) {
	if !store.IsFolder(ctx, r.Store, path) {
		folder, name := filepath.Split(path)
		single := &node{location: location{path: folder}, Folder: &listing.Folder{}}
		single.Images.Add(name)
		return []*node{single}, nil
	}
	nodes, loop, err := listTree(ctx, r.Store, path, r.Listings[store.AsFolder(path)])
	if err != nil {
		return nil, err
	}
	if loop != "" {
		r.Info.Warnf("The link %s leads in a circle, so each folder is counted once. Your own loader may never finish listing; remove the link.", loop)
	}
	return nodes, nil
}

// ListImages returns the names of all images in and below a folder, relative to it. It fails if there are none.
func ListImages(ctx context.Context, r *format.Request, path string) (*nametable.Table, error) {
	nodes, err := listRoot(ctx, r, path)
	if err != nil {
		return nil, err
	}
	var names nametable.Table
	var rest skipped
	for _, n := range nodes {
		rest.add(n)
		for i := range n.Images.Len() {
			names.Add(n.relative + n.Images.At(i))
		}
	}
	if names.Len() == 0 {
		return nil, rest.noImagesError(ctx, r, []string{path})
	}
	rest.leaveOut(r.Info)
	return new(names.Sorted()), nil
}
