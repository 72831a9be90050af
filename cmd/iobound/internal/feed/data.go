package feed

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/iobound/iobound/loader"
)

// unlimited lifts the caps on object storage, which are for measuring. Training reads all of its data, again and again.
const unlimited = 1 << 60

// item is one sample of an epoch.
type item struct {
	// index is its place in the data set.
	index int
	// sample is nil until it has been read. It has a name even after an error.
	sample *loader.Sample
	label  int64
	err    error
}

// order is how a data set is gone through.
type order interface {
	// samples is their exact number.
	samples() int
	// epoch yields a rank's samples, shuffled unless rng is nil. An error ends it.
	epoch(ctx context.Context, s share, rng *rand.Rand) iter.Seq2[item, error]
	// read fills in an item that came without its sample.
	read(r *loader.Reader, it *item)
}

// labelled is a classification set.
type labelled struct {
	*loader.Dataset
	order
	classes, warnings []string
}

func openData(ctx context.Context, s settings) (*labelled, error) {
	options := loader.Options{Set: s.Split, Root: string(s.Root), Column: s.Column, MaxRequests: unlimited, MaxDownloadBytes: unlimited}
	var paths []string
	for _, path := range s.Paths {
		paths = append(paths, string(path))
	}
	data, err := loader.Open(ctx, paths, options)
	if err != nil {
		return nil, err
	}
	if info := data.Info(); info.LabelsInPaths && info.ImagesPerSample > 0 {
		// To ImageFolder, the folders mask and no_mask are two classes.
		defer data.Close()
		options.Samples = "files"
		if data, err = data.Reopen(ctx, options); err != nil {
			return nil, err
		}
	}
	l := &labelled{Dataset: data, classes: data.Info().ClassNames}
	for _, warning := range data.Info().Warnings {
		l.warn("%s", warning)
	}
	if err := l.index(ctx, s); err != nil {
		return nil, errors.Join(err, data.Close())
	}
	return l, nil
}

func (l *labelled) warn(format string, args ...any) {
	l.warnings = append(l.warnings, forPython(fmt.Sprintf(format, args...)))
}

func (l *labelled) index(ctx context.Context, s settings) (err error) {
	info := l.Info()
	if paths := slices.Sorted(maps.Keys(info.LeftOut)); paths != nil && !s.SkipsBad {
		return fmt.Errorf(`%s: %w; mend it, or train without it by on_error="skip"`, paths[0], info.LeftOut[paths[0]])
	}
	switch {
	case info.LabelsInPaths:
		return l.indexFolders()
	// A record may have a class beside its boxes, as ImageNet's do. In an index, a class may be that of a box.
	case info.HasBoxes && !info.Packed || info.ImagesPerSample > 0:
		return fmt.Errorf("%s has boxes, masks or several images in a sample; %s", info.Paths[0], onlyClasses)
	case info.Packed:
		return l.indexBlocks(ctx, s.Shuffle)
	}
	l.order, err = listFiles(l.Dataset)
	return err
}

const onlyClasses = "iobound.Loader is for one class to an image, so use a DataLoader"

// classOf refuses any label but one class.
func classOf(s *loader.Sample) (int64, error) {
	switch label := s.Label; {
	case s.LabelErr != nil:
		return 0, s.LabelErr
	case len(label) == 0:
		return 0, errors.New("it has no label that iobound reads")
	case len(label) > 1:
		return 0, fmt.Errorf("its label has %d values", len(label))
	case label[0] < 0 || label[0] != math.Trunc(label[0]) || label[0] >= 1<<53:
		return 0, fmt.Errorf("its label %v is no whole number from 0 up", label[0])
	}
	return int64(s.Label[0]), nil
}

// imageBytes is the average size of a stored image.
func imageBytes(info loader.Info) int { return int(max(1, info.Bytes/int64(max(1, info.Images)))) }

// shuffled returns the numbers below count, in their order if rng is nil.
func shuffled(count int, rng *rand.Rand) []uint32 {
	numbers := make([]uint32, count)
	for i := range numbers {
		numbers[i] = uint32(i)
	}
	if rng != nil {
		rng.Shuffle(count, func(i, j int) { numbers[i], numbers[j] = numbers[j], numbers[i] })
	}
	return numbers
}
