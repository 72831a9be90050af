package recordio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/iobound/iobound/internal/human"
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
	indexes := make([]loadedIndex, len(parts))
	failures := make([]error, len(parts))
	stopped := store.Parallel(ctx, r.Store, len(parts), func(i int) {
		reader := store.NewReader(ctx, files.byID[parts[i].ID], store.ReadOptions{})
		indexes[i], failures[i] = loadIndex(ctx, r, parts[i].Path, File{ReaderAt: reader, Size: parts[i].Size})
	})
	if err := errors.Join(append(failures, stopped)...); err != nil {
		return false, err
	}
	var without []string
	for i, part := range parts {
		if indexes[i].warning != "" {
			r.Info.Warnf("%s", indexes[i].warning)
		}
		if indexes[i].cut != nil {
			r.Info.LeaveOut(part.Path, indexes[i].cut)
		}
		if len(indexes[i].offsets) == 0 {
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
		part.Offsets = indexes[i].offsets
	}
	return true, nil
}

// loadedIndex is what came of looking for one file's index.
type loadedIndex struct {
	// offsets are nil without a usable index.
	offsets []int64
	warning string
	// cut is set if the file is shorter than its index.
	cut error
}

// loadIndex reads the index that the options name, or else the one beside the file. The file can be
// read without one, so a bad index is an error only if the user named it.
func loadIndex(ctx context.Context, r *format.Request, recPath string, rec File) (loadedIndex, error) {
	path := cmp.Or(r.Options.Index, strings.TrimSuffix(recPath, filepath.Ext(recPath))+".idx")
	var offsets []int64
	err := store.Parse(ctx, r.Store, path, func(file *io.SectionReader) (err error) {
		offsets, err = ParseIndex(file, file.Size())
		if err != nil {
			return err
		}
		return checkOffsets(offsets, recPath, rec)
	})
	if cut := checkLength(offsets, path, rec); cut != nil {
		if r.Options.Index != "" {
			return loadedIndex{}, format.Incomplete(fmt.Errorf("%s: %w", recPath, cut))
		}
		return loadedIndex{warning: fmt.Sprintf("%s: %v. The index is not used.", recPath, cut), cut: cut}, nil
	}
	switch {
	case err != nil && r.Options.Index != "":
		return loadedIndex{}, fmt.Errorf("%w; rebuild the index, or leave it out", err)
	case errors.Is(err, fs.ErrNotExist):
		return loadedIndex{}, nil
	case err != nil:
		return loadedIndex{warning: fmt.Sprintf("%v. The index is not used; rebuild it with MXNet's rec2idx.py.", err)}, nil
	}
	var index loadedIndex
	last := readLast(offsets, rec)
	if isPartial(offsets, last, rec) {
		index.warning = fmt.Sprintf("%s lists only a part of %s, and a run reads only that part. If the index is stale, rebuild it.", path, recPath)
	}
	if last.Next > rec.Size {
		index.cut = errors.New("truncated: the file ends within the padding of its last record; copy it again")
	}
	index.offsets = withoutImageless(offsets, rec.Size)
	return index, nil
}

// checkLength fails if the index lists records past the end of the file.
func checkLength(offsets []int64, indexPath string, rec File) error {
	within, _ := slices.BinarySearch(offsets, rec.Size-FrameBytes+1)
	if within == len(offsets) {
		return nil
	}
	return fmt.Errorf("truncated: it has only %d bytes, and lacks %s of the %s that %s lists; copy it again or, if the index is stale, rebuild the index",
		rec.Size, human.Number(len(offsets)-within), human.Count(len(offsets), "record"), indexPath)
}

// checkOffsets looks for records at a few of the offsets.
func checkOffsets(offsets []int64, recPath string, rec File) error {
	if len(offsets) == 0 {
		return errors.New("it lists no records")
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
func isPartial(offsets []int64, last Record, rec File) bool {
	return offsets[0] > 0 || last.Next > 0 && last.Next < rec.Size
}

// readLast reads the frames of the index's last record. A damaged one has no Next.
func readLast(offsets []int64, rec File) Record {
	var buffer []byte
	last, _ := rec.Read(offsets[len(offsets)-1], &buffer, 0, 0) // reading the samples reports it
	return last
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
