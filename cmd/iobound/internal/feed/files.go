package feed

import (
	"context"
	"fmt"
	"iter"
	"math/rand/v2"

	"github.com/iobound/iobound/loader"
)

// files is the order of a data set whose every sample can be read by itself. It is shuffled as a whole.
type files struct {
	units  []uint32
	labels []int64
}

func (f *files) add(unit int, label int64) {
	f.units = append(f.units, uint32(unit))
	f.labels = append(f.labels, label)
}

// listFiles takes the labels of an index, so that a bad one is found before training starts.
func listFiles(data *loader.Dataset) (*files, error) {
	f := &files{}
	for sample := range data.Labels() {
		label, err := classOf(sample)
		if err != nil {
			return nil, fmt.Errorf("%s: %w; %s", sample.Row(), err, onlyClasses)
		}
		f.add(len(f.units), label)
	}
	if f.samples() == 0 {
		return nil, fmt.Errorf("%s has no labels that iobound reads; %s", data.Info().Paths[0], onlyClasses)
	}
	return f, nil
}

func (f *files) samples() int { return len(f.units) }

// epoch deals the samples out in turn, as DistributedSampler does.
func (f *files) epoch(_ context.Context, s share, rng *rand.Rand) iter.Seq2[item, error] {
	return func(yield func(item, error) bool) {
		indexes := shuffled(f.samples(), rng)
		for at := s.Rank; at < len(indexes); at += s.WorldSize {
			index := int(indexes[at])
			if !yield(item{index: index, label: f.labels[index]}, nil) {
				return
			}
		}
	}
}

func (f *files) read(r *loader.Reader, it *item) {
	unit := int(f.units[it.index])
	r.Select(unit, unit+1)
	it.err = r.Next(it.sample)
}
