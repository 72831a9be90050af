// Package pack writes images to a .rec, an .idx and a .lst, as MXNet's im2rec does.
package pack

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/scan"
	"github.com/iobound/iobound/loader"
)

const namedFailures = 100

// Options say how to pack. With neither Resize nor Quality, images keep their bytes.
type Options struct {
	// Resize is the length of an image's shorter side, and Quality that of its JPEG.
	Resize, Quality    int
	Workers, MaxPixels int
	Shuffle            bool
	Seed               uint64
	// Replace allows existing files to be replaced.
	Replace bool
	// Progress is told the share that is done.
	Progress func(done float64)
}

// Summary is what was written.
type Summary struct {
	Paths  [3]string `json:"paths"`
	Images int       `json:"images"`
	Bytes  int64     `json:"bytes"`
	// Skipped counts the images that could not be read or decoded, and Failures names the first hundred.
	Skipped  int              `json:"skipped"`
	Failures []result.Failure `json:"failures,omitempty"`
}

// item is an image on its way to the files.
type item struct {
	// id is its place in the source, or -1 where that is not known.
	id      int
	name    string
	label   []float64
	payload []byte
	failure *result.Failure
}

// Dataset packs a whole data set. The files do not depend on the number of workers.
func Dataset(ctx context.Context, data *loader.Dataset, path string, o Options) (*Summary, error) {
	return write(path, o, func(s scan.Scan[item]) error { return s.Dataset(ctx, data) })
}

// Samples packs images that have been read already.
func Samples(ctx context.Context, samples []loader.Sample, path string, o Options) (*Summary, error) {
	return write(path, o, func(s scan.Scan[item]) error { return s.Samples(ctx, samples) })
}

func write(path string, o Options, run func(scan.Scan[item]) error) (*Summary, error) {
	f, err := createFiles(path)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be written: %w; give a place that can", path, err)
	}
	defer f.discard()
	summary := &Summary{Paths: f.paths}
	err = run(scan.Scan[item]{
		Workers: o.Workers, Shuffle: o.Shuffle, Seed: o.Seed, Progress: o.Progress,
		NewWorker: func() (func(scan.Read) item, func(), error) {
			e, err := newEncoder(o)
			return e.item, func() { e.decoder.Close() }, err
		},
		Collect: func(it item) error { return writeError(path, summary.add(f, it)) },
	})
	if err != nil {
		return nil, err
	} else if summary.Images == 0 && summary.Skipped > 0 {
		return nil, fmt.Errorf("no image could be decoded, so nothing was written; the first was %s: %s", summary.Failures[0].Name, summary.Failures[0].Reason)
	}
	if err := f.publish(o.Replace); err != nil {
		return nil, writeError(path, err)
	}
	summary.Bytes = f.offset
	return summary, nil
}

func writeError(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s was not written: %w; free some space, or give another place", path, err)
}

func (e *encoder) item(read scan.Read) item {
	it, err := item{id: read.ID, name: read.StoredName(), label: slices.Clone(read.Label)}, read.Err
	if err == nil {
		it.payload, err = e.payload(read.Sample)
	}
	if len(it.payload) > maxPayload {
		err = errors.New("too large: a record holds under 512 MB")
	}
	if err != nil {
		it.failure = &result.Failure{Name: read.Name(), Reason: err.Error()}
	}
	return it
}

func (s *Summary) add(f *files, it item) error {
	if it.failure != nil {
		if s.Skipped++; s.Skipped <= namedFailures {
			s.Failures = append(s.Failures, *it.failure)
		}
		return nil
	}
	if it.id < 0 {
		it.id = s.Images
	}
	s.Images++
	return f.add(it.id, it)
}
