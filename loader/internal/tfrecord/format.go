// Package tfrecord is the format of TensorFlow's TFRecord files, plain or compressed, whose records are tf.train.Example.
package tfrecord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/packed"
	"github.com/iobound/iobound/loader/internal/store"
)

// leadingRecords are read to learn what a sample is.
const leadingRecords = 32

// Format is a data set of TFRecord files.
type Format struct{}

// Traits implements format.Format.
func (Format) Traits() format.Traits {
	return format.Traits{Name: "tfrecord", HoldsImages: true, TakesColumn: true, Endings: []string{".tfrecord", ".tfrecords", ".tfrec"}}
}

// Open implements format.Format.
func (Format) Open(ctx context.Context, r *format.Request, paths []string) (format.Source, error) {
	splits := readSplits(ctx, r, paths)
	choose := chooseByName
	if splits != nil {
		choose = chooseSplit
	}
	paths, err := choose(slices.Clone(paths), r.Info)
	if err != nil {
		return nil, err
	}
	s, err := openFiles(ctx, r, paths)
	if err != nil {
		return nil, err
	}
	if err := s.understand(ctx, r); err != nil {
		return nil, err
	}
	if err := s.divide(ctx, r.Info); err != nil {
		return nil, fmt.Errorf("%s: %w", format.Listed(paths), err)
	}
	// Whoever names some of a split's files means only those.
	namesFolder := !slices.ContainsFunc(r.Info.Paths, func(path string) bool { return !store.IsFolder(ctx, r.Store, path) })
	if splits != nil && namesFolder {
		s.sets = map[string]int{}
		for _, stated := range splits {
			s.sets[stated.Name] = stated.records()
			if stated.Name == r.Info.Set {
				s.checkSplit(stated, r.Info)
			}
		}
	}
	if splits != nil && s.schema.labelKey == "label" {
		r.Info.ClassNames = readClassNames(ctx, r, paths[0])
	}
	r.Info.Layout = human.Count(len(s.set.Parts), "TFRecord file") + ", " + format.Listed(s.compressionNames())
	r.Info.Packed = true
	r.Info.Streams = s.streams()
	r.Info.Order = "chunk"
	return s, nil
}

// file is one TFRecord file.
type file struct {
	path, compression string
	size              int64
}

func openFiles(ctx context.Context, r *format.Request, paths []string) (*source, error) {
	examined := make([]file, len(paths))
	failures := make([]error, len(paths))
	err := store.Parallel(ctx, r.Store, len(paths), func(i int) {
		examined[i], failures[i] = examine(ctx, r, paths[i])
	})
	if err != nil {
		return nil, err
	}
	usable, err := format.OpenEach(r, paths, func(i int) (file, error) { return examined[i], failures[i] })
	if err != nil {
		return nil, err
	}
	s := newSource(&files{store: r.Store, limits: r.Budget.Limits})
	for id, f := range usable {
		s.compressions = append(s.compressions, f.compression)
		s.set.Add(&packed.Part{Path: f.path, ID: id, Size: f.size, To: f.size})
	}
	return s, nil
}

func examine(ctx context.Context, r *format.Request, path string) (file, error) {
	f, c, err := r.DetectFile(ctx, path)
	switch {
	case err != nil:
		return file{}, err
	case f != Format{}:
		return file{}, fmt.Errorf("%s: not a TFRecord file", path)
	case c.Size == 0:
		return file{}, format.Incomplete(fmt.Errorf("%s: the file is empty; copy or write it again", path))
	}
	return file{path: path, compression: compressionOf(c.Head), size: c.Size}, nil
}

func (s *source) compressionNames() []string {
	var names []string
	for _, compression := range s.compressions {
		names = append(names, cmp.Or(compression, "plain"))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// understand chooses the schema, and describes a sample in r.Info.
func (s *source) understand(ctx context.Context, r *format.Request) error {
	examples, err := s.leadingExamples(ctx)
	if err != nil {
		return err
	}
	s.schema, err = chooseSchema(examples[0], r.Options.Column)
	if err != nil {
		return fmt.Errorf("%s: %w", s.set.Parts[0].Path, err)
	}
	var otherKeys []string
	images := len(examples)
	for _, e := range examples {
		var sample format.Sample
		_ = s.schema.fill(e, &sample) // reading reports it
		images += len(sample.Others)
		for _, other := range sample.Others {
			otherKeys = append(otherKeys, fmt.Sprintf("%q", other.Name))
		}
		s.detection = s.detection || s.schema.isDetection(e)
		if sample.Width > 0 {
			r.Info.TakePixels(sample.Channels, sample.Height, sample.Width)
		}
	}
	if s.detection {
		r.Info.Recipe = "detect"
		r.Info.HasBoxes = true
	}
	s.separate = r.Options.CountsFiles() && otherKeys != nil
	if s.separate {
		r.Info.Understood = "Each image of a record is a sample of its own."
		return nil
	}
	if otherKeys != nil {
		r.Info.ImagesPerSample = float64(images) / float64(len(examples))
	}
	slices.Sort(otherKeys)
	r.Info.Understood = s.schema.describe(slices.Compact(otherKeys))
	return nil
}

// leadingExamples returns at least one, or else the first problem.
func (s *source) leadingExamples(ctx context.Context) ([]example, error) {
	scanner := s.newScanner(ctx, store.ReadOptions{})
	defer scanner.Close()
	var examples []example
	var problem error
	var bytes int
	for _, r := range s.starts(sampledStreams, s.set.Bytes) {
		scanner.Start(r, packed.MaxWindowBytes)
		for tried := 0; tried < leadingRecords && bytes < packed.ExactUpToBytes; tried++ {
			var sample format.Sample
			err := scanner.nextExample(&sample)
			if errors.Is(err, io.EOF) {
				break
			}
			if err == nil {
				examples = append(examples, slices.Clone(scanner.example))
				bytes += len(sample.Buffer)
			} else if problem == nil {
				problem = fmt.Errorf("%s: %w", sample.Place.Name(), err)
			}
		}
		if examples != nil {
			return examples, nil
		}
	}
	switch {
	case problem == nil:
		return nil, fmt.Errorf("%s: it holds no records; write it again", s.set.Parts[0].Path)
	case errors.Is(problem, errCut):
		return nil, format.Incomplete(problem)
	case errors.Is(problem, errNoExample):
		return nil, fmt.Errorf("%w; %s", problem, format.MeasureTheJob)
	}
	return nil, problem
}
