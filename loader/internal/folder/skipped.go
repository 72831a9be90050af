package folder

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/store"
)

// maxPreviews is how many images beside tar shards are taken for previews and reports, if the shards are far larger.
const maxPreviews = 4

// skipped is what a walk met beside images.
type skipped struct {
	others, clutter int
	// boxFiles counts the others that are named as VOC's and YOLO's files of boxes.
	boxFiles int
	// example is the first of the others.
	example string
	// withOthers are the folders that hold the others.
	withOthers []format.Listing
	archives   []string
	unlisted   []*node
}

func (s *skipped) add(n *node) {
	if s.others == 0 && n.Others.Len() > 0 {
		s.example = n.path + n.Others.At(0)
	}
	if n.Others.Len() > 0 {
		s.withOthers = append(s.withOthers, format.Listing{Path: n.path, Folder: n.Folder})
	}
	s.others += n.Others.Len()
	inLabels := strings.Contains("/"+n.relative, "/labels/")
	for i := range n.Others.Len() {
		if ending := filepath.Ext(n.Others.At(i)); ending == ".xml" || ending == ".txt" && inLabels {
			s.boxFiles++
		}
	}
	s.clutter += n.Clutter
	s.archives = append(s.archives, n.archives()...)
	if n.Err != nil {
		s.unlisted = append(s.unlisted, n)
	}
}

// archivesAreTheData compares the archives with the images that r.Info describes.
func (s *skipped) archivesAreTheData(ctx context.Context, r *format.Request) bool {
	if len(s.archives) == 0 || r.Info.Images > maxPreviews {
		return false
	}
	bytes := store.TotalSize(ctx, r.Store, len(s.archives), func(i int) string { return s.archives[i] })
	return bytes > 2*r.Info.Bytes
}

// refuseOtherData fails if the images that r.Info describes are only previews of a data set that no format reads.
func (s *skipped) refuseOtherData(ctx context.Context, r *format.Request) error {
	const leastBytes = 1 << 20
	if r.Info.Images > maxPreviews {
		return nil
	}
	return r.RefuseLarger(ctx, s.withOthers, max(2*r.Info.Bytes, leastBytes))
}

func (s *skipped) warn(ctx context.Context, r *format.Request) {
	if s.others > 0 {
		r.Info.Warnf("Skipped %s without an image extension, such as %s.", human.Count(s.others, "file"), s.example)
	}
	if s.archives != nil && r.Detects(ctx, s.archives[0]) {
		r.Info.Warnf("Only the image files are read. If the data is in the %s among them, give their names, such as %s.", human.Count(len(s.archives), "tar archive"), s.archives[0])
	}
}

// leaveOut records the folders that could not be listed.
func (s *skipped) leaveOut(info *format.Info) {
	var reasons []string
	for _, n := range s.unlisted {
		reasons = append(reasons, n.Err.Error())
		info.LeaveOut(filepath.Clean(n.path), fmt.Errorf("unreadable: the folder cannot be listed: %w", n.Err))
	}
	if reasons != nil {
		info.Warnf("Skipped what could not be listed: %s.", format.Listed(reasons))
	}
}

func (s *skipped) noImagesError(ctx context.Context, r *format.Request, paths []string) error {
	if s.unlisted != nil {
		return format.Incomplete(fmt.Errorf("%s: no images in what could be listed: %w", format.Listed(paths), s.unlisted[0].Err))
	}
	hint, err := r.Suggest(ctx, paths, s.withOthers)
	if err != nil {
		return err
	}
	return fmt.Errorf("%s: no images here or below (no file has the extension of a %s); %s", format.Listed(paths), codec.Names, hint)
}
