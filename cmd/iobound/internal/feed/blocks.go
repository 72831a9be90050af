package feed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"

	"golang.org/x/sync/errgroup"

	"github.com/iobound/iobound/loader"
)

const (
	// A block is large enough for an efficient read, and small enough to shuffle data that is sorted by class.
	blockBytes, mostBlockSamples = 1 << 20, 32
	// The shuffle buffer holds at most this much.
	bufferBytes, mostBuffered = 256 << 20, 1 << 16
	// counters is how many blocks are counted at once.
	counters = 16
	// A data set whose first samples have one label, so many of them, is taken to be sorted by class.
	sortedRun = 32
)

// block is some units that are read in one go.
type block struct {
	firstUnit, endUnit int
	// Its samples have the indexes from first on. Those from skip up to end are wanted.
	first, skip, end int
	// count is the number of all its samples.
	count int
}

// blocks is the order of a packed data set. It shuffles blocks, reads several in turn, and mixes their samples in a buffer.
type blocks struct {
	data *loader.Dataset
	all  []block
	// buffered is the size of the shuffle buffer, and readAhead that of a block's queue.
	buffered, readAhead int
}

func (l *labelled) indexBlocks(ctx context.Context, shuffles bool) error {
	isSorted, err := checkFirstLabels(ctx, l.Dataset)
	if err != nil {
		return err
	}
	b, err := countBlocks(ctx, l.Dataset)
	if err != nil {
		return err
	}
	if shuffles && isSorted && l.Info().Streams && b.samples() > b.buffered {
		l.warn("The data seems sorted by class, and can only be read in long runs, so a batch will have few classes. Write a shuffled copy with iobound pack --order shuffle.")
	}
	l.order = b
	return nil
}

// checkFirstLabels refuses a data set that has no classes at once. A later sample without one is a bad image.
func checkFirstLabels(ctx context.Context, data *loader.Dataset) (isSorted bool, err error) {
	reader, err := data.NewReaderContext(ctx, loader.ReadOptions{})
	if err != nil {
		return false, err
	}
	defer reader.Close()
	reader.Select(0, data.Units())
	var sample loader.Sample
	var refusal error
	counts := map[int64]int{}
	for range sortedRun {
		if err := reader.Next(&sample); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			continue
		}
		label, err := classOf(&sample)
		if err == nil {
			counts[label]++
			isSorted = counts[label] == sortedRun
		} else if refusal == nil {
			refusal = fmt.Errorf("%s: %w; %s", sample.Row(), err, onlyClasses)
		}
	}
	if len(counts) == 0 && refusal != nil {
		return false, refusal
	}
	return isSorted, data.Err()
}

// countBlocks finds the exact number of samples in each, without which ranks could not get equal shares.
func countBlocks(ctx context.Context, data *loader.Dataset) (*blocks, error) {
	bytes := imageBytes(data.Info())
	b := &blocks{data: data, buffered: min(max(bufferBytes/bytes, 1), mostBuffered), readAhead: min(max(blockBytes/bytes, 1), mostBlockSamples)}
	units := b.readAhead
	if data.Info().Streams {
		units = 1
	}
	b.all = make([]block, (data.Units()+units-1)/units)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(counters)
	for i := range b.all {
		one := &b.all[i]
		one.firstUnit = i * units
		one.endUnit = min(one.firstUnit+units, data.Units())
		group.Go(func() (err error) {
			one.count, err = data.Count(ctx, one.firstUnit, one.endUnit)
			return err
		})
	}
	err := group.Wait()
	for i := 1; i < len(b.all); i++ {
		b.all[i].first = b.all[i-1].first + b.all[i-1].count
	}
	return b, err
}

func (b *blocks) samples() int {
	last := b.all[len(b.all)-1]
	return last.first + last.count
}

func (b *blocks) epoch(ctx context.Context, s share, rng *rand.Rand) iter.Seq2[item, error] {
	own := b.of(s, rng)
	if rng == nil {
		return b.interleave(ctx, own, 1)
	}
	return mixed(b.interleave(ctx, own, mixedLanes), b.buffered, rng)
}

// of gives a rank one stretch of the blocks, so that it shares at most two with other ranks.
func (b *blocks) of(s share, rng *rand.Rand) (own []block) {
	before, wanted := s.span(b.samples())
	for _, at := range shuffled(len(b.all), rng) {
		one := b.all[at]
		one.skip = min(before, one.count)
		one.end = min(one.skip+wanted, one.count)
		before -= one.skip
		wanted -= one.end - one.skip
		if one.end > one.skip {
			own = append(own, one)
		}
	}
	return own
}

// read is never needed, since every item comes with its sample.
func (*blocks) read(*loader.Reader, *item) {}

// mixed passes items through a shuffle buffer.
func mixed(items iter.Seq2[item, error], size int, rng *rand.Rand) iter.Seq2[item, error] {
	return func(yield func(item, error) bool) {
		var buffer []item
		takeOne := func() bool {
			at, last := rng.IntN(len(buffer)), len(buffer)-1
			taken := buffer[at]
			buffer[at], buffer[last] = buffer[last], item{}
			buffer = buffer[:last]
			return yield(taken, nil)
		}
		for it, err := range items {
			if err != nil {
				yield(it, err)
				return
			}
			buffer = append(buffer, it)
			if len(buffer) == size && !takeOne() {
				return
			}
		}
		for len(buffer) > 0 {
			if !takeOne() {
				return
			}
		}
	}
}
