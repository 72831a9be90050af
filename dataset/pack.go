package dataset

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/dataset/internal/im2rec"
	"github.com/iobound/iobound/dataset/internal/imagefolder"
	"github.com/iobound/iobound/dataset/internal/scan"
	"github.com/iobound/iobound/loader"
)

const (
	maxQuality     = 100
	listedFailures = 100
)

// notPacked says what RecordIO has no place for, by the kind of data set.
var notPacked = map[string]string{
	"voc":   "the annotations",
	"coco":  "the annotations",
	"roidb": "the boxes",
	"tar":   "members other than images and their .cls labels",
}

// PackOptions are the settings of [Pack] and [PackSamples]. Zero values take the defaults.
// With neither Resize nor Quality, images keep their bytes.
type PackOptions struct {
	// To is "recordio", the default, or "folder".
	To string
	// Resize is the length in pixels that each image's shorter side is scaled to.
	Resize int
	// Quality is that of the JPEGs that are written, up to 100. The default with Resize is 95.
	Quality int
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

// Check returns the error, if any, for which packing to path would be refused at once.
// Packing checks this itself. A caller can learn it here before it spends time on opening a data set.
func (o PackOptions) Check(path string) error {
	switch {
	case o.To != "" && o.To != "recordio" && o.To != "folder":
		return fmt.Errorf("unknown format %q; use recordio or folder", o.To)
	case o.To != "folder" && filepath.Ext(path) != ".rec":
		return fmt.Errorf("%s is no name for RecordIO; give one that ends in .rec", path)
	case o.Quality > maxQuality:
		return fmt.Errorf("--quality %d is too high; give 1 to %d", o.Quality, maxQuality)
	case o.Quality < 0 || o.Resize < 0:
		return fmt.Errorf("the quality is %d and the size %d; neither can be below 0", o.Quality, o.Resize)
	case o.Order != "" && o.Order != "shuffle" && o.Order != "sequential":
		return fmt.Errorf("unknown order %q; use shuffle or sequential", o.Order)
	case o.To == "folder":
		return imagefolder.CheckAbsent(path)
	case o.Replace:
		return nil
	}
	return im2rec.CheckAbsent(path)
}

// PackSummary says what was packed. As JSON it is the output of `iobound pack`.
type PackSummary struct {
	// Paths are the files that were written: the .rec, the .idx and the .lst, or the one folder.
	Paths  []string `json:"paths"`
	Images int      `json:"images"`
	// Bytes is the size of the .rec, or of the folder's files.
	Bytes int64 `json:"bytes"`
	// Skipped counts the images that could not be read or decoded, and Failures names the first hundred.
	Skipped  int              `json:"skipped"`
	Failures []result.Failure `json:"failures,omitempty"`
	// Warnings are sentences about what the new files lack.
	Warnings []string `json:"-"`
}

// Pack writes a data set to the RecordIO file at path, with an .idx and a .lst beside it, as MXNet's im2rec does,
// or to a new folder. It decodes every image, and skips those that fail. The files appear only when all are complete.
// It fails for a label that cannot be read or would be changed, and if only some images have labels.
func Pack(ctx context.Context, data *loader.Dataset, path string, options PackOptions) (*PackSummary, error) {
	if err := options.Check(path); err != nil {
		return nil, err
	}
	if err := keepInputs(ctx, data, path, options); err != nil {
		return nil, err
	}
	info := data.Info()
	// Read in chunks, a file that is sorted by class would give batches of one class.
	shuffle := options.Order == "shuffle" || options.Order == "" && !info.Packed
	keepNames := !info.Packed && !info.InMemory
	labels := &labelCheck{toFolder: options.To == "folder"}
	// Files that keep their names are copied without any label.
	if !labels.toFolder || !keepNames {
		if err := labels.addAll(ctx, data); err != nil {
			return nil, err
		}
	}
	summary, err := pack(path, options, keepNames, func(scanner scan.Scanner[sourcedRecord]) error {
		scanner.Shuffle, scanner.Seed = shuffle, options.Seed
		if info.Packed {
			scanner.Collect = labels.before(scanner.Collect)
		}
		return scanner.Dataset(ctx, data)
	})
	if err != nil {
		return nil, err
	}
	summary.Warnings = labels.warnings()
	if options.To == "folder" {
		summary.Warnings = append(summary.Warnings, folderWarnings(info, options)...)
		return summary, nil
	}
	if shuffle && info.Streams {
		summary.Warnings = append(summary.Warnings,
			"A compressed shard can only be read from its start, so only the shards are shuffled. To shuffle the images, pack the new file again.")
	}
	if lost := notPacked[info.Kind]; lost != "" {
		summary.Warnings = append(summary.Warnings, "Not packed: "+lost+". The .lst has each image's name.")
	}
	return summary, nil
}

func folderWarnings(info loader.Info, options PackOptions) []string {
	lost := notPacked[info.Kind]
	switch {
	case lost == "":
		return nil
	case options.Resize > 0:
		return []string{"Not copied: " + lost + ". Boxes and masks do not fit the resized images."}
	}
	return []string{"Not copied: " + lost + "."}
}

// PackSamples is [Pack] for samples that have been read already. It is meant for trial files, and checks no labels.
func PackSamples(ctx context.Context, samples []loader.Sample, path string, options PackOptions) (*PackSummary, error) {
	if err := options.Check(path); err != nil {
		return nil, err
	}
	return pack(path, options, false, func(scanner scan.Scanner[sourcedRecord]) error { return scanner.Samples(ctx, samples) })
}

// pack writes the samples that run feeds to the scanner.
func pack(path string, options PackOptions, keepNames bool, run func(scan.Scanner[sourcedRecord]) error) (*PackSummary, error) {
	writer, paths, err := createOutput(path, options, keepNames)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be written: %w; give a place that can", path, err)
	}
	defer writer.Discard()
	summary := &PackSummary{Paths: paths}
	err = run(scan.Scanner[sourcedRecord]{
		Workers:   options.Workers,
		Progress:  options.Progress,
		NewWorker: func() (scan.Worker[sourcedRecord], error) { return withSource(newEncoder(options)) },
		Collect:   func(r sourcedRecord) error { return writeError(path, summary.add(writer, r.record)) },
	})
	if err != nil {
		return nil, err
	}
	if summary.Images == 0 && summary.Skipped > 0 {
		first := summary.Failures[0]
		return nil, fmt.Errorf("no image could be decoded, so nothing was written; the first was %s: %s", first.Name, first.Reason)
	}
	if err := writer.Commit(options.Replace); err != nil {
		return nil, writeError(path, err)
	}
	summary.Bytes = writer.Size()
	return summary, nil
}

// add writes a record, or counts its failure.
func (s *PackSummary) add(writer output, r record) error {
	if r.failure != nil {
		s.Skipped++
		if len(s.Failures) < listedFailures {
			s.Failures = append(s.Failures, *r.failure)
		}
		return nil
	}
	if r.ID == scan.NoIndex {
		r.ID = s.Images
	}
	s.Images++
	return writer.Write(r.Record)
}

func writeError(path string, err error) error {
	if err == nil {
		return nil
	}
	if errors.As(err, new(*imagefolder.NameError)) {
		return fmt.Errorf("%s was not written, since %w", path, err)
	}
	return fmt.Errorf("%s was not written: %w; free some space, or give another place", path, err)
}
