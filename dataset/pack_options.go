package dataset

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/iobound/iobound/dataset/internal/im2rec"
	"github.com/iobound/iobound/dataset/internal/imagefolder"
	"github.com/iobound/iobound/dataset/internal/webdataset"
)

// The values of PackOptions.To.
const (
	toRecordIO = "recordio"
	toFolder   = "folder"
	toTar      = "tar"
)

const maxQuality = 100

// PackOptions are the settings of [Pack] and [PackSamples]. Zero values take the defaults.
// With neither Resize nor Quality, images keep their bytes.
type PackOptions struct {
	// To is "recordio", "folder" or "tar". The default is tar for a name that ends in .tar, and otherwise recordio.
	To string
	// Resize is the length in pixels that each image's shorter side is scaled to. Its masks are scaled with it.
	Resize int
	// Quality is that of the JPEGs that are written, up to 100. The default with Resize is 95.
	Quality int
	// ShardBytes and ShardSamples bound a tar shard. Without them, train.tar is one file, and numbered shards hold 1 GB.
	ShardBytes   int64
	ShardSamples int
	// KeepPaths gives the files in a folder the paths that an index has for them, in place of a folder for each class.
	KeepPaths bool
	// DropBoxes allows a data set with boxes to be packed without them.
	DropBoxes bool
	// Order is "shuffle" or "sequential". By default Pack shuffles, unless the data set is packed already.
	// PackSamples keeps the order that it is given.
	Order string
	// Seed chooses the shuffle.
	Seed uint64
	// Workers is the number of images that are worked on at once. The default is one per usable CPU, and at least 16.
	// It has no effect on what is written.
	Workers int
	// MaxPixels is as in [decode.Options]. A larger image is skipped.
	MaxPixels int
	// Replace allows existing files to be replaced. A file of the data set never is.
	Replace bool
	// Progress, if set, is called with the share that is done, from 0 to 1.
	Progress func(done float64)
}

// at fills in To for an output's name.
func (o PackOptions) at(path string) PackOptions {
	switch {
	case o.To != "":
	case filepath.Ext(path) == ".tar":
		o.To = toTar
	default:
		o.To = toRecordIO
	}
	return o
}

func (o PackOptions) recodes() bool { return o.Resize > 0 || o.Quality > 0 }

func (o PackOptions) shardLimit() webdataset.Limit {
	return webdataset.Limit{Bytes: o.ShardBytes, Samples: o.ShardSamples}
}

func (o PackOptions) limitsShards() bool { return o.shardLimit() != webdataset.Limit{} }

// Check returns the error, if any, for which packing to path would be refused at once.
// Packing checks this itself. A caller can learn it here before it spends time on opening a data set.
func (o PackOptions) Check(path string) error {
	o = o.at(path)
	if err := o.checkValues(); err != nil {
		return err
	}
	switch {
	case o.To == toFolder:
		return imagefolder.CheckAbsent(path)
	case o.To == toTar:
		names, err := webdataset.ParseNames(path, o.limitsShards())
		if err != nil {
			return err
		}
		return names.Check(o.Replace)
	case filepath.Ext(path) != ".rec":
		return fmt.Errorf("%s is no name for RecordIO; give one that ends in .rec", path)
	case o.Replace:
		return nil
	}
	return im2rec.CheckAbsent(path)
}

func (o PackOptions) checkValues() error {
	switch {
	case o.To != toRecordIO && o.To != toFolder && o.To != toTar:
		return fmt.Errorf("unknown format %q; use recordio, folder or tar", o.To)
	case o.Quality > maxQuality:
		return fmt.Errorf("--quality %d is too high; give 1 to %d", o.Quality, maxQuality)
	case o.Quality < 0 || o.Resize < 0:
		return fmt.Errorf("the quality is %d and the size %d; neither can be below 0", o.Quality, o.Resize)
	case o.Order != "" && o.Order != "shuffle" && o.Order != "sequential":
		return fmt.Errorf("unknown order %q; use shuffle or sequential", o.Order)
	case o.ShardBytes < 0 || o.ShardSamples < 0:
		return errors.New("the size of a shard cannot be below 0")
	case o.limitsShards() && o.To != toTar:
		return errors.New("--shard-size is for tar shards; leave it out, or give a name that ends in .tar")
	case o.KeepPaths && o.To != toFolder:
		return errors.New("--keep-paths is for --to folder; leave it out")
	}
	return nil
}
