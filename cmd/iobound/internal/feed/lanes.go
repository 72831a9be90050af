package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/iobound/iobound/loader"
)

// Of the blocks that are being read, some take turns to give a sample. The numbers decide the order of every shuffle.
const openLanes, mixedLanes = 16, 8

var errLost = errors.New("missing: it was counted, and the data ends before it")

// lane is a block that is being read.
type lane struct {
	items chan item
	// err is set before items is closed.
	err error
}

// interleave yields the blocks' samples, taking one from each of so many in turn.
func (b *blocks) interleave(ctx context.Context, queue []block, width int) iter.Seq2[item, error] {
	return func(yield func(item, error) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		// A reader is used again, since some take megabytes.
		idle := make(chan *loader.Reader, openLanes)
		var lanes []*lane
		defer func() { go closeReaders(lanes, idle) }()
		for at := 0; len(lanes) > 0 || len(queue) > 0; {
			for ; len(lanes) < openLanes && len(queue) > 0; queue = queue[1:] {
				lanes = append(lanes, b.startLane(ctx, queue[0], idle))
			}
			at %= min(width, len(lanes))
			select {
			case <-ctx.Done():
				yield(item{}, ctx.Err())
				return
			case it, more := <-lanes[at].items:
				if !more && lanes[at].err == nil {
					lanes = slices.Delete(lanes, at, at+1)
				} else if !more {
					yield(item{}, lanes[at].err)
					return
				} else if at++; !yield(it, nil) {
					return
				}
			}
		}
	}
}

// closeReaders waits for lanes that have been told to stop.
func closeReaders(lanes []*lane, idle chan *loader.Reader) {
	for _, l := range lanes {
		for range l.items { //nolint:revive // only its end matters
		}
	}
	close(idle)
	for reader := range idle {
		_ = reader.Close() // its files were only read
	}
}

func (b *blocks) startLane(ctx context.Context, one block, idle chan *loader.Reader) *lane {
	l := &lane{items: make(chan item, b.readAhead)}
	go func() {
		defer close(l.items)
		var reader *loader.Reader
		select {
		case reader = <-idle:
		default:
			if reader, l.err = b.data.NewReaderContext(ctx, loader.ReadOptions{}); l.err != nil {
				return
			}
		}
		l.err = b.readBlock(ctx, reader, one, l.items)
		idle <- reader
	}()
	return l
}

// readBlock gives as many items as were counted, whatever it finds, so that the ranks stay in step.
func (b *blocks) readBlock(ctx context.Context, reader *loader.Reader, one block, items chan<- item) error {
	reader.Select(one.firstUnit, one.endUnit)
	var current, latest loader.Sample
	for n := range one.end {
		err := reader.Next(&current)
		if ended := cmp.Or(b.data.Err(), ctx.Err()); ended != nil {
			return ended
		}
		if errors.Is(err, io.EOF) {
			err = errLost
		} else {
			latest = current
		}
		if n < one.skip {
			continue
		}
		it := item{index: one.first + n, sample: new(latest.Clone()), err: err}
		if err == nil {
			it.label, it.err = classOf(it.sample)
		}
		if err := send(ctx, items, it); err != nil {
			return err
		}
	}
	if one.end == one.count && reader.Next(&current) == nil {
		return fmt.Errorf("%s was not there when the Loader counted the samples; make a new Loader if the data has changed", current.Name())
	}
	return nil
}
