package feed

import (
	"context"
	"encoding/binary"
	"errors"
	"iter"
	"math/rand/v2"
	"time"
)

// dispatch hands out the work on every batch from a position on, epoch after epoch.
func (p *pipeline) dispatch(ctx context.Context, at position) error {
	if err := at.check(p.data.samples()); err != nil {
		return err
	}
	for {
		if err := p.dispatchEpoch(ctx, at); err != nil {
			return err
		}
		at.Epoch++
		at.Batch = 0
	}
}

// epochItems gives the samples of an epoch one by one.
type epochItems struct {
	pull func() (item, error, bool)
	// cropSeed and a sample's index make the seed of its crop, which so does not depend on who decodes it.
	cropSeed uint64
}

func (e epochItems) next() (item, error) {
	it, err, more := e.pull()
	if !more {
		return it, errors.New("the epoch has fewer samples than were counted")
	}
	return it, err
}

func (p *pipeline) dispatchEpoch(ctx context.Context, at position) error {
	rng := epochRandom(p.settings.Seed, at.Epoch)
	items := epochItems{cropSeed: rng.Uint64()}
	if !p.settings.Shuffle {
		rng = nil
	}
	pull, stop := iter.Pull2(p.data.epoch(ctx, at.share, rng))
	defer stop()
	items.pull = pull
	start := func(batch int) int {
		return at.start(batch, min(p.settings.BatchSize, p.data.samples()), p.data.samples())
	}
	for range start(at.Batch) {
		if _, err := items.next(); err != nil {
			return err
		}
	}
	for n := at.Batch; n < at.Batches; n++ {
		if err := p.dispatchBatch(ctx, at.Turn, start(n+1)-start(n), items); err != nil {
			return err
		}
	}
	return nil
}

// epochRandom is the same on every rank.
func epochRandom(seed, epoch uint64) *rand.Rand {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], seed)
	binary.LittleEndian.PutUint64(key[8:], epoch)
	return rand.New(rand.NewChaCha8(key))
}

func (p *pipeline) dispatchBatch(ctx context.Context, turn, size int, items epochItems) error {
	slot, err := receive(ctx, p.slots.free)
	if err != nil {
		return err
	}
	b := &batch{
		ctx: ctx, turn: turn, slot: slot, began: time.Now(), memory: p.slots.at(slot),
		labels: make([]int64, size), failures: make([]*failure, size), done: make(chan struct{}),
	}
	b.pending.Store(1)
	p.begun <- b
	for first := 0; first < size && err == nil; first += p.layout.groupSize {
		err = p.dispatchGroup(b, first, min(p.layout.groupSize, size-first), items)
	}
	// After any other error the process ends, and the batch must not pass for whole until then.
	if err == nil || ctx.Err() != nil {
		b.release()
	}
	return err
}

func (p *pipeline) dispatchGroup(b *batch, place, size int, items epochItems) error {
	g, err := receive(b.ctx, p.empty)
	if err != nil {
		return err
	}
	g.batch, g.place, g.cropSeed = b, place, items.cropSeed
	g.items = g.items[:size]
	for i := range g.items {
		if g.items[i], err = items.next(); err != nil {
			p.empty <- g
			return err
		}
	}
	b.pending.Add(1)
	if g.items[0].sample != nil {
		p.undecoded <- g
		return nil
	}
	g.unread.Store(int32(size))
	for first := 0; first < size; first += p.layout.partSize {
		p.unread <- part{g, first, min(first+p.layout.partSize, size)}
	}
	return nil
}
