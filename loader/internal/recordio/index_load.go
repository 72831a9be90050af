package recordio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/packed"
	"github.com/iobound/iobound/loader/internal/store"
)

const (
	indexProbes = 8
	// imagelessBytes is the size of an InsightFace record that holds two labels and no image.
	imagelessBytes = FrameBytes + HeaderBytes + 2*4
)

// loadIndexes sets the parts' offsets, if every part has a usable index, and reports whether they do.
func loadIndexes(ctx context.Context, r *format.Request, parts []*packed.Part, files *recordFiles) (bool, error) {
	offsets := make([][]int64, len(parts))
	warnings := make([]string, len(parts))
	failures := make([]error, len(parts))
	stopped := store.Parallel(ctx, r.Store, len(parts), func(i int) {
		reader := store.NewReader(ctx, files.byID[parts[i].ID], store.ReadOptions{})
		offsets[i], warnings[i], failures[i] = loadIndex(ctx, r, parts[i].Path, File{ReaderAt: reader, Size: parts[i].Size})
	})
	if err := errors.Join(append(failures, stopped)...); err != nil {
		return false, err
	}
	var without []string
	for i, part := range parts {
		if warnings[i] != "" {
			r.Info.Warnf("%s", warnings[i])
		}
		if len(offsets[i]) == 0 {
			without = append(without, part.Path)
		}
	}
	if len(without) > 0 {
		if len(without) < len(parts) {
			r.Info.Warnf("No index is used, because there is none for %s.", format.Listed(without))
		}
		return false, nil
	}
	for i, part := range parts {
		part.Offsets = offsets[i]
	}
	return true, nil
}

// loadIndex reads the index that the options name, or else the one beside the file. The file can be
// read without one, so a bad index is an error only if the user named it.
func loadIndex(ctx context.Context, r *format.Request, recPath string, rec File) (offsets []int64, warning string, err error) {
	path := cmp.Or(r.Options.Index, strings.TrimSuffix(recPath, filepath.Ext(recPath))+".idx")
	err = store.Parse(ctx, r.Store, path, func(file *io.SectionReader) (err error) {
		offsets, err = ParseIndex(file, file.Size())
		if err != nil {
			return err
		}
		return checkIndex(offsets, recPath, rec)
	})
	switch {
	case err != nil && r.Options.Index != "":
		return nil, "", fmt.Errorf("%w; rebuild the index, or leave it out", err)
	case errors.Is(err, fs.ErrNotExist):
		return nil, "", nil
	case err != nil:
		return nil, fmt.Sprintf("%v. The index is not used; rebuild it with MXNet's rec2idx.py.", err), nil
	}
	if isPartial(offsets, rec) {
		warning = fmt.Sprintf("%s lists only a part of %s, and a run reads only that part. If the index is stale, rebuild it.", path, recPath)
	}
	return withoutImageless(offsets, rec.Size), warning, nil
}

// checkIndex looks for records at a few of the offsets.
func checkIndex(offsets []int64, recPath string, rec File) error {
	if len(offsets) == 0 {
		return errors.New("it lists no records")
	}
	last := offsets[len(offsets)-1]
	if last >= rec.Size {
		return fmt.Errorf("it lists a record at byte %d, but %s has only %d bytes, so the index is stale or the file truncated", last, recPath, rec.Size)
	}
	for probe := range indexProbes + 1 {
		offset := offsets[probe*(len(offsets)-1)/indexProbes]
		if !rec.StartsAt(offset) {
			return fmt.Errorf("it lists a record at byte %d, where %s has none, so the index is stale or the file damaged", offset, recPath)
		}
	}
	return nil
}

// isPartial reports whether the file has records before the index's first, or after its last.
func isPartial(offsets []int64, rec File) bool {
	var buffer []byte
	last, _ := rec.Read(offsets[len(offsets)-1], &buffer, 0, 0) // a damaged record has no Next
	return offsets[0] > 0 || last.Next > 0 && last.Next < rec.Size
}

// withoutImageless drops records by their size, which makes the count exact without reading any.
func withoutImageless(offsets []int64, fileSize int64) []int64 {
	kept := offsets[:0]
	for i, offset := range offsets {
		if recordEnd(offsets, i, fileSize)-offset > imagelessBytes {
			kept = append(kept, offset)
		}
	}
	return kept
}

// recordEnd is where indexed record i most likely ends: at the next one, or at the end of the part.
func recordEnd(offsets []int64, i int, partEnd int64) int64 {
	if i+1 < len(offsets) {
		return offsets[i+1]
	}
	return partEnd
}
