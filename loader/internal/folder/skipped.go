package folder

import (
	"context"
	"fmt"
	"path/filepath"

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
	// example is the first of the others.
	example  string
	archives []string
	unlisted []*node
}

func (s *skipped) add(n *node) {
	if s.others == 0 && n.Others.Len() > 0 {
		s.example = n.path + n.Others.At(0)
	}
	s.others += n.Others.Len()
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

func (s *skipped) warn(info *format.Info) {
	if s.others > 0 {
		info.Warnf("Skipped %s without an image's ending, such as %s.", human.Count(s.others, "file"), s.example)
	}
	if s.archives != nil {
		info.Warnf("Only the image files are read. For the %s among them, give their names, such as %s.", human.Count(len(s.archives), "tar archive"), s.archives[0])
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

func (s *skipped) noImagesError(paths []string) error {
	if s.unlisted != nil {
		return format.Incomplete(fmt.Errorf("%s: no images in what could be listed: %w", format.Listed(paths), s.unlisted[0].Err))
	}
	hint := "give a folder of images, or the file that training reads"
	if s.others > 0 {
		hint = fmt.Sprintf("if the data set is a file in it, such as %s, give that file", s.example)
	}
	return fmt.Errorf("%s: no images here or below (no file has the ending of a %s); %s", format.Listed(paths), codec.Names, hint)
}
