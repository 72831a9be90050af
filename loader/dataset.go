package loader

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/store"
)

// Info is what opening a data set found out.
type Info struct {
	// Kind is "recordio", "tar", "parquet", "arrow", "zip", "lmdb", "tfrecord", "folder", "imdb", "list", "voc", "coco", "yolo", "metadata" or "roidb". Layout says more, in words.
	Kind, Layout string
	Paths        []string
	// Set is the split that was opened, and Root the folder in which an index's images were found. Several are joined by ";".
	Set, Root string
	// Images is the number in the split. If Estimated is set, it comes from a sample.
	Images    int
	Estimated bool
	// ImagesPerSample is their mean number in a sample, or zero if each has one. Images counts samples.
	ImagesPerSample float64
	// Understood says how samples and labels were found, where that took a guess, and which flag changes it.
	Understood string
	// Bytes is the split's size, or zero if that is unknown. Of many files, a sample is measured.
	Bytes int64
	// Packed is set where neighbouring units lie next to each other in a file.
	Packed bool
	// Streams is set where a unit is a whole file or a row group, which can only be read from its start.
	Streams bool
	// Shards is the number of tar files, each of which a training loader gives to one worker.
	Shards int
	// FixedShards is set where training keeps a rank to its own shard from epoch to epoch.
	FixedShards bool
	// InMemory is set where reading involves no storage.
	InMemory bool
	// Recipe, Channels and Order are the format's conventions, where it has any.
	Recipe, Order string
	Channels      int
	// CropSide is that of a random square crop, and Scale the short side and the most for the long side in the recipe detect.
	CropSide int
	Scale    [2]int
	Flip     bool
	Warnings []string
	// LeftOut has, each with the reason, the shards and RecordIO files that could not be opened, the RecordIO
	// files that are shorter than their index, and the folders that could not be listed.
	LeftOut map[string]error
	// ClassNames has the name of each label from 0 on, where the data set names its classes.
	ClassNames []string
	// LabelsInPaths is set where the samples' stored names say all that is known of their classes and splits.
	LabelsInPaths bool
	// HasBoxes is set where boxes or outlines go with the images. A Sample does not hold them.
	HasBoxes bool
}

// Dataset is an open data set. It is safe for concurrent use.
type Dataset struct {
	info   format.Info
	source format.Source
	place  place
	// store knows the open files of the data set, its shards and all their readers.
	store   store.Store
	isShard bool
	// files are those of Files that are no images.
	files []string
}

// Info describes the data set.
func (d *Dataset) Info() Info { return Info(d.info) }

// Units is the number of units.
func (d *Dataset) Units() int { return d.source.Units() }

// Count is the exact number of samples in the units from first up to end, with those that cannot be read.
// Where no index has that, it reads the head of each record, and all of a compressed file.
func (d *Dataset) Count(ctx context.Context, first, end int) (int, error) {
	first = min(max(first, 0), d.Units())
	end = min(max(end, first), d.Units())
	counter, ok := d.source.(format.Counter)
	if !ok {
		return end - first, nil
	}
	count, err := counter.Count(ctx, first, end)
	return count, cmp.Or(d.Err(), err)
}

// Close closes the data set's files, and any that its readers or those of its shards still hold.
// On a shard it does nothing.
func (d *Dataset) Close() error {
	if d.isShard {
		return nil
	}
	return d.store.Close()
}

// Shard is the part of a data set that one of count ranks reads, counting from 0. The shards share no
// image and leave none out. A shard uses the data set's open files, and so needs no closing.
//
// RecordIO is cut as MXNet cuts it. Tar files are dealt out whole, as by WebDataset, unless there are
// fewer than ranks. Every other format gives a rank each count-th image, as PyTorch's DistributedSampler does.
func (d *Dataset) Shard(ctx context.Context, index, count int) (*Dataset, error) {
	if index < 0 || index >= count {
		return nil, fmt.Errorf("there is no shard %d of %d: they count from 0", index, count)
	}
	shard := &Dataset{info: d.info, place: d.place, store: d.store, isShard: true, files: d.files}
	source, err := d.source.Shard(ctx, format.Rank{Index: index, Count: count}, &shard.info)
	if failure := d.Err(); failure != nil {
		return nil, failure
	}
	if errors.Is(err, format.ErrEmptyShard) {
		return nil, fmt.Errorf("%s: of its %s, shard %d of %d would get none; start fewer ranks, or give more data",
			format.Listed(d.info.Paths), human.Count(d.info.Images, "image"), index, count)
	}
	if err != nil {
		return nil, err
	}
	shard.source = source
	return shard, nil
}

// Extent is where stored images lie, so that another program can read them.
type Extent struct {
	Path string
	// Length is zero if the file is one image. Otherwise it is a RecordIO file or a tar shard, as Info.Kind
	// says, and the images are those that start within Length bytes from Offset. A compressed shard is meant whole.
	Offset, Length int64
}

// Extents gives those of the units from first up to, and not including, end. A data set that is InMemory has none.
func (d *Dataset) Extents(first, end int) []Extent {
	stored := d.source.Extents(max(first, 0), min(end, d.Units()))
	if len(stored) == 0 {
		return nil
	}
	extents := make([]Extent, len(stored))
	for i, extent := range stored {
		extents[i] = Extent(extent)
	}
	return extents
}
