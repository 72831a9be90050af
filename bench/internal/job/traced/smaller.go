package traced

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"

	"github.com/iobound/iobound/bench/internal/repack"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/dataset"
	"github.com/iobound/iobound/loader"
)

const (
	// cropMargin is the usual ratio of a stored image's short side to the crop, as 256 is to 224.
	cropMargin = 256.0 / 224
	// Resizing is tried if the median image's short side is this many times the new one, and JPEG's own scaling from worthDraft.
	worthResizing, worthDraft = 1.1, 2
	mostCopies                = 256
)

// decodingCandidates are the fixes that make decoding cheaper. Without an error, some may still be missing.
func (s *Session) decodingCandidates(ctx context.Context) ([]candidate, error) {
	all := []candidate{{result.Tried{Name: "decode", Setting: "Decode to uint8 tensors, and use torchvision's v2 transforms"}, variant{change: "decode"}}}
	shape, files := s.out.Settings.Shape, s.timed.files(imageEndings)
	found, _ := s.Data() // the ceiling's warning says why there is none
	root := found.Paths
	// Another image cannot stand in where boxes or masks go with each, in files of their own.
	if root == nil || len(files) == 0 || shape[1] == 0 || math.Abs(s.profile.opensPerImage-1) > 0.1 {
		return all, nil
	}
	side := int(math.Round(cropMargin * float64(max(shape[1], shape[2]))))
	copies, stored, err := writeCopies(ctx, s.training.hook.path("smaller"), files, side)
	if err != nil || copies == nil {
		return all, err
	}
	code := resizeCommand(ctx, root[0], side)
	resize := result.Tried{Name: "resize", Setting: fmt.Sprintf("Store the images at %d px, and train on that copy", side), Code: code}
	all = append([]candidate{{resize, variant{change: "resize", options: arguments{"copies": copies, "endings": imageEndings}}}}, all...)
	if stored >= worthDraft*side {
		draft := result.Tried{Name: "draft", Setting: "Let Pillow decode JPEGs at a reduced size"}
		all = append(all, candidate{draft, variant{change: "draft", options: arguments{"side": side}}})
	}
	return all, nil
}

// resizeCommand is empty unless pack would copy the folder with its paths, which the job's own code needs.
func resizeCommand(ctx context.Context, folder string, side int) string {
	data, err := loader.Open(ctx, []string{folder}, loader.Options{})
	if err != nil {
		return ""
	}
	defer data.Close()
	if !data.Info().LabelsInPaths {
		return ""
	}
	return repack.Source{Origin: repack.Origin{Options: &loader.Options{}}, Data: data}.Resized(side).Command(ctx)
}

// writeCopies resizes some files as iobound pack would. It returns the path and the size of each copy, or none if the
// files are small already, and the shorter of their median sides.
func writeCopies(ctx context.Context, folder string, files []string, side int) (copies [][2]any, stored int, err error) {
	originals, resized := filepath.Join(folder, "originals"), filepath.Join(folder, "resized")
	if err := os.MkdirAll(originals, 0o700); err != nil {
		return nil, 0, err
	}
	count := min(len(files), mostCopies)
	for i := range count {
		file := files[i*len(files)/count]
		if err := os.Symlink(file, filepath.Join(originals, strconv.Itoa(i)+filepath.Ext(file))); err != nil {
			return nil, 0, err
		}
	}
	data, err := loader.Open(ctx, []string{originals}, loader.Options{})
	if err != nil {
		return nil, 0, err
	}
	defer data.Close()
	sizes, err := dataset.Profile(ctx, data)
	if sizes == nil || err != nil {
		return nil, 0, err
	}
	const median = 1
	if stored = min(sizes.Width[median], sizes.Height[median]); float64(stored) < worthResizing*float64(side) {
		return nil, stored, nil
	}
	if _, err := dataset.Pack(ctx, data, resized, dataset.PackOptions{To: "folder", Resize: side}); err != nil {
		return nil, 0, err
	}
	entries, err := os.ReadDir(resized)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			copies = append(copies, [2]any{filepath.Join(resized, entry.Name()), info.Size()})
		}
	}
	return copies, stored, err
}
