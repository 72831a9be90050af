package overwrite

import (
	"context"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/iobound/iobound/internal/codec"
)

// fewImages is how many image files are looked up one by one in any case.
const fewImages = 1024

// DataSet is an open loader.Dataset.
type DataSet interface {
	Units() int
	Files() iter.Seq2[string, bool]
}

// KeepData is Keep for every file of a data set.
//
// Looking up a million images takes minutes on network storage, and warms the caches that a run is about to
// measure. So that is done only if an output may be one of them under another name.
func (o Outputs) KeepData(ctx context.Context, role string, data DataSet) error {
	existing := o.where(func(t target) bool { return t.file != nil })
	if len(existing) == 0 {
		return nil
	}
	everyImage := data.Units() <= fewImages || slices.ContainsFunc(existing, target.mayBeAnyImage)
	for path, isImage := range data.Files() {
		if err := ctx.Err(); err != nil {
			return err
		}
		if isImage && !everyImage && !existing.haveName(filepath.Base(path)) {
			continue
		}
		if err := existing.Keep(role, path); err != nil {
			return err
		}
	}
	return nil
}

func (o Outputs) haveName(name string) bool {
	return slices.ContainsFunc(o, func(t target) bool { return filepath.Base(t.place) == name })
}

// mayBeAnyImage is false for the picture of an earlier report, unless that has a second name.
func (t target) mayBeAnyImage() bool {
	stat, _ := t.file.Sys().(*syscall.Stat_t)
	if t.Routine && stat != nil && stat.Nlink == 1 && filepath.Base(t.place) == filepath.Base(t.Path) {
		return false
	}
	file, err := os.Open(t.place)
	if err != nil {
		return true
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, codec.SniffBytes)) // what was read decides
	return codec.HasEnding(t.place) || codec.Sniff(head) != ""
}

// KeepFolder protects what a data folder holds and iobound does not read, such as annotations. If the working
// folder is within it, that is where the user's own outputs live too, and it protects nothing.
func (o Outputs) KeepFolder(role, folder string) error {
	folder = realPath(folder)
	if isBelow(realPath(".")+"/", folder) {
		return nil
	}
	for _, t := range o {
		if t.file != nil && !t.Routine && !t.Appends && isBelow(t.place, folder) {
			return t.refusal(role, t.place)
		}
	}
	return nil
}
