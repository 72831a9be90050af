// Package repack plans the fixes that write a data set again. It picks the output that the user's loader
// reads already, writes trial files in that format, and words the command if iobound pack would accept it.
package repack

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/iobound/iobound/dataset"
	"github.com/iobound/iobound/loader"
)

// The formats, as iobound pack names them.
const (
	Folder   = "folder"
	Tar      = "tar"
	RecordIO = "recordio"
)

// Origin is what is known of how the user gave the data set.
type Origin struct {
	// Options opened it. They are nil where no command could open it again.
	Options *loader.Options
	// MaxPixels is as in decode.Options.
	MaxPixels int
	// ForMXNet is set if training is MXNet's, which reads RecordIO.
	ForMXNet bool
}

// Source is a data set, with some of its samples.
type Source struct {
	Origin
	Data    *loader.Dataset
	Samples []loader.Sample
}

// Plan is one way to write a data set again.
type Plan struct {
	Source
	// Format is that of the trial files.
	Format string
	// Foreign is set if the user's loader reads another format, which pack cannot write.
	Foreign bool
	// Side is the images' new short side, or zero.
	Side int
}

// Resized keeps the format that the data has.
func (s Source) Resized(side int) Plan {
	p := Plan{Source: s, Side: side}
	switch kind := s.Data.Info().Kind; {
	case kind == RecordIO || s.takesRecordIO():
		p.Format = RecordIO
	case kind == Tar:
		p.Format = Tar
	case s.hasOwnFiles() && s.mostOthers() <= 1:
		p.Format = Folder
	default:
		// A shard holds samples of any shape.
		p.Format = Tar
		p.Foreign = true
	}
	return p
}

// Sharded puts separate files into large ones.
func (s Source) Sharded() Plan {
	if s.takesRecordIO() {
		return Plan{Source: s, Format: RecordIO}
	}
	return Plan{Source: s, Format: Tar}
}

func (s Source) takesRecordIO() bool { return s.ForMXNet && s.mostOthers() == 0 }

// hasOwnFiles is false for the members of an archive.
func (s Source) hasOwnFiles() bool {
	extents := s.Data.Extents(0, 1)
	return !s.Data.Info().Packed && len(extents) > 0 && extents[0].Length == 0
}

func (s Source) mostOthers() (most int) {
	for i := range s.Samples {
		most = max(most, len(s.Samples[i].Others))
	}
	return most
}

func (s Source) hasLabels() bool {
	return slices.ContainsFunc(s.Samples, func(sample loader.Sample) bool { return len(sample.Label) > 0 })
}

// Trial writes the samples under a name in a folder, and opens them.
func (p Plan) Trial(ctx context.Context, folder, name string, workers int) (*loader.Dataset, error) {
	path := filepath.Join(folder, name) + map[string]string{Tar: ".tar", RecordIO: ".rec"}[p.Format]
	options := dataset.PackOptions{To: p.Format, Resize: p.Side, Workers: workers, MaxPixels: p.MaxPixels}
	if _, err := dataset.PackSamples(ctx, p.Samples, path, options); err != nil {
		return nil, err
	}
	return loader.Open(ctx, []string{path}, loader.Options{})
}
