package loader

import (
	"context"
	"errors"
	"fmt"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/recordio"
)

// recordFiles is a data set of RecordIO files. With an index for each file a unit is a
// record; otherwise it is a range of bytes.
type recordFiles struct {
	parts
	indexed bool
	limits  limit.Limits
}

func (f *part) direct() recordio.File { return recordio.File{ReaderAt: f.file, Size: f.size} }

func (o *opener) openRecordIO(paths []string) (format, error) {
	info := o.info
	paths, err := chooseSplit(paths, info)
	if err != nil {
		return nil, err
	}
	r := &recordFiles{limits: o.budget.Limits}
	r.newScanner = func(options ReadOptions, headsOnly bool) scanner { return r.scanner(options, headsOnly) }
	if err = r.open(paths); err == nil && !o.WithoutIndex {
		err = r.loadIndexes(o)
	}
	if err == nil {
		err = r.divide(o.ctx, info)
	}
	if err != nil {
		return nil, errors.Join(err, r.close())
	}
	info.Bytes, info.Packed, info.FixedShards = r.bytes, true, true
	info.Layout = human.Count(len(paths), "RecordIO file") + " with an index"
	if !r.indexed {
		info.Layout, info.Order = human.Count(len(paths), "RecordIO file")+" without an index", "chunk"
	}
	return r, nil
}

func (r *recordFiles) open(paths []string) error {
	for _, path := range paths {
		file, size, err := openRegular(path)
		if err != nil {
			return err
		}
		r.add(&part{path: path, packedFile: &packedFile{file: file}, size: size, to: size})
	}
	return nil
}

func (r *recordFiles) loadIndexes(o *opener) error {
	warnings, failures := make([]string, len(r.files)), make([]error, len(r.files))
	err := inParallel(o.ctx, len(r.files), func(i int) { warnings[i], failures[i] = r.files[i].loadIndex(o.ctx, o.Index) })
	if err = errors.Join(append(failures, err)...); err != nil {
		return err
	}
	var without []string
	for i, f := range r.files {
		if warnings[i] != "" {
			o.info.warn("%s", warnings[i])
		}
		if f.offsets == nil {
			without = append(without, f.path)
		}
	}
	r.indexed = len(without) == 0
	if !r.indexed && len(without) < len(r.files) {
		o.info.warn("No index is used, because there is none for %s.", listed(without))
	}
	return nil
}

// divide counts or estimates the images, and cuts the files into units.
func (r *recordFiles) divide(ctx context.Context, info *Info) error {
	if r.indexed {
		r.divideByIndex(info)
		return r.checkForImages(ctx)
	}
	for _, f := range r.files {
		f.offsets = nil
	}
	c, err := r.countImages(ctx, info)
	if err != nil {
		return err
	} else if c.images == 0 {
		return r.noImagesError(c)
	}
	r.divideIntoRanges(info.Images)
	return nil
}

func (r *recordFiles) divideByIndex(info *Info) {
	for _, f := range r.files {
		f.firstUnit, r.unitCount = r.unitCount, r.unitCount+len(f.offsets)
	}
	info.Images, r.unitBytes = r.unitCount, r.bytes/int64(r.unitCount)
}

func (r *recordFiles) noImagesError(c census) error {
	if c.firstProblem == "" {
		c.firstProblem = r.files[0].path + ": its records have labels and no payload"
	} else if c.pastLimit {
		return errors.New(c.firstProblem)
	}
	return fmt.Errorf("found no images: %s; pack the images with MXNet's im2rec", c.firstProblem)
}

// checkForImages looks at some indexed records, to refuse a file of something else at once.
func (r *recordFiles) checkForImages(ctx context.Context) error {
	var stretches []stretch
	count := min(r.unitCount, samplePlaces)
	for i := range count {
		unit := i * r.unitCount / count
		f, _ := r.locate(unit)
		offset := f.offsets[unit-f.firstUnit]
		stretches = append(stretches, stretch{f, offset, offset + recordio.FrameBytes})
	}
	c, err := r.takeCensus(ctx, stretches, maxWindowBytes)
	if err == nil && c.images == 0 {
		return r.noImagesError(c)
	}
	return err
}

func (r *recordFiles) contents(ctx context.Context) (Contents, error) {
	c, err := r.takeCensus(ctx, r.everything(), r.unitBytes)
	contents := c.contents(r.bytes)
	switch {
	case r.indexed && r.unitCount != c.images+c.unusable:
		contents.Warnings = append(contents.Warnings,
			fmt.Sprintf("The index lists %s and the data holds %s; a run follows the index.", human.Count(r.unitCount, "image"), human.Number(c.images)))
	case r.indexed && c.listed < c.images:
		contents.Warnings = append(contents.Warnings,
			fmt.Sprintf("The index is stale: it has the wrong offset for %s. Rebuild it with MXNet's rec2idx.py.", human.Count(c.images-c.listed, "image")))
	}
	return contents, err
}

func (r *recordFiles) scanner(options ReadOptions, headsOnly bool) *recordScanner {
	return &recordScanner{headsOnly: headsOnly, limits: r.limits, reader: packedReader{ReadOptions: options}}
}

func (r *recordFiles) cursor(options ReadOptions) (cursor, error) {
	if r.indexed {
		return &partCursor{set: &r.parts, begin: (&indexScanner{recordScanner: r.scanner(options, false)}).begin}, nil
	}
	return r.rangeCursor(options), nil
}

func (r *recordFiles) close() (err error) {
	for _, f := range r.files {
		err = errors.Join(err, f.close())
	}
	return err
}
