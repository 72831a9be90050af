package loader

import (
	"context"
	"errors"
	"fmt"
	"sort"

	"golang.org/x/sync/errgroup"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/recordio"
)

// recordFile is one RecordIO file.
type recordFile struct {
	path string
	packedFile
	size int64
	// offsets are those of the index, or nil without one.
	offsets []int64
	// firstUnit is the number of units in the files before this one.
	firstUnit int
}

func (f *recordFile) name(offset int64) string { return fmt.Sprintf("%s at byte %d", f.path, offset) }

func (f *recordFile) direct() recordio.File { return recordio.File{ReaderAt: f.file, Size: f.size} }

// recordFiles is a data set of RecordIO files. With an index for each file a unit is a
// record; otherwise it is a range of bytes, as long as the average record.
type recordFiles struct {
	files     []*recordFile
	bytes     int64
	indexed   bool
	unitBytes int64
	unitCount int
}

func openRecordIO(ctx context.Context, paths []string, options Options, info *Info) (format, error) {
	paths, err := chooseSplit(paths, info)
	if err != nil {
		return nil, err
	}
	r := &recordFiles{}
	if err = r.open(paths, options.Index, info); err == nil {
		err = r.divide(ctx, info)
	}
	if err != nil {
		return nil, errors.Join(err, r.close())
	}
	info.Bytes, info.Packed = r.bytes, true
	info.Layout = human.Count(len(paths), "RecordIO file") + " with an index"
	if !r.indexed {
		info.Layout, info.Order = human.Count(len(paths), "RecordIO file")+" without an index", "chunk"
	}
	return r, nil
}

func (r *recordFiles) open(paths []string, typedIndex string, info *Info) error {
	for _, path := range paths {
		file, size, err := openRegular(path)
		if err != nil {
			return err
		}
		r.files, r.bytes = append(r.files, &recordFile{path: path, packedFile: packedFile{file: file}, size: size}), r.bytes+size
	}
	var group errgroup.Group
	group.SetLimit(parallelIO)
	warnings := make([]string, len(r.files))
	for i, f := range r.files {
		group.Go(func() (err error) {
			warnings[i], err = f.loadIndex(typedIndex)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var without []string
	for i, f := range r.files {
		if warnings[i] != "" {
			info.warn("%s", warnings[i])
		}
		if f.offsets == nil {
			without = append(without, f.path)
		}
	}
	r.indexed = len(without) == 0
	if !r.indexed && len(without) < len(r.files) {
		info.warn("No index is used, because there is none for %s.", listed(without))
	}
	return nil
}

// divide counts or estimates the images, and cuts the files into units.
func (r *recordFiles) divide(ctx context.Context, info *Info) error {
	if r.indexed {
		for _, f := range r.files {
			f.firstUnit, r.unitCount = r.unitCount, r.unitCount+len(f.offsets)
		}
		info.Images, r.unitBytes = r.unitCount, r.bytes/int64(r.unitCount)
		return r.checkForImages(ctx)
	}
	var err error
	if info.Images, info.Estimated, err = r.estimateImages(ctx); err != nil {
		return err
	}
	r.unitBytes = (r.bytes/int64(info.Images) + 3) &^ 3
	for _, f := range r.files {
		f.offsets, f.firstUnit = nil, r.unitCount
		r.unitCount += int((f.size + r.unitBytes - 1) / r.unitBytes)
	}
	return nil
}

func (r *recordFiles) units() int { return r.unitCount }

// locate returns the file that holds a unit, and the unit after that file's last.
func (r *recordFiles) locate(unit int) (*recordFile, int) {
	after := sort.Search(len(r.files), func(i int) bool { return r.files[i].firstUnit > unit })
	if after == len(r.files) {
		return r.files[after-1], r.unitCount
	}
	return r.files[after-1], r.files[after].firstUnit
}

func (r *recordFiles) cursor(options ReadOptions) (cursor, error) {
	return &recordCursor{set: r, scanner: recordScanner{reader: packedReader{ReadOptions: options}}}, nil
}

func (r *recordFiles) close() (err error) {
	for _, f := range r.files {
		err = errors.Join(err, f.close())
	}
	return err
}
