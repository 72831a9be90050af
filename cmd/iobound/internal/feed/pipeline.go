package feed

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/iobound/iobound/decode"
)

// pipeline makes a Loader's batches.
type pipeline struct {
	settings settings
	options  decode.Options
	data     *labelled
	layout   layout
	slots    *slots
	// A group is empty, waits for readers, or waits for a worker.
	empty, undecoded chan *group
	unread           chan part
	// begun has the batches in the order in which the Loader gets them.
	begun chan *batch
}

func newPipeline(ctx context.Context, s settings) (p *pipeline, err error) {
	p = &pipeline{settings: s}
	if p.options, err = s.options(); err != nil {
		return nil, err
	}
	if p.data, err = openData(ctx, s); err != nil {
		return nil, err
	}
	if err := p.allocate(); err != nil {
		return nil, errors.Join(err, p.data.Close())
	}
	return p, nil
}

func (p *pipeline) allocate() (err error) {
	// This fails at once for an index whose images were not found.
	reader, err := p.data.NewReader()
	if err != nil {
		return err
	}
	defer reader.Close()
	if p.layout, err = newLayout(p.settings, p.data.samples(), imageBytes(p.data.Info()), tensorBytes(p.options)); err != nil {
		return err
	}
	l := p.layout
	p.empty = make(chan *group, l.groups)
	p.unread = make(chan part, l.groups*mostParts)
	p.undecoded = make(chan *group, l.groups)
	p.begun = make(chan *batch, l.slots)
	for range l.groups {
		p.empty <- newGroup(l.groupSize)
	}
	p.slots, err = newSlots(l.slots, l.slotBytes)
	return err
}

func (p *pipeline) describe() *opened {
	r := p.options.Recipe
	return &opened{
		Samples: p.data.samples(), Classes: p.data.classes, Warnings: p.data.warnings, Workers: p.layout.workers,
		Shape: [3]int{r.Channels, r.Height, r.Width}, Slots: p.layout.slots, SlotBytes: p.layout.slotBytes,
	}
}

// run works until the context ends, or something fails.
func (p *pipeline) run(ctx context.Context, commands <-chan command, tell func(reply) error) error {
	defer p.data.Close()
	all, ctx := errgroup.WithContext(ctx)
	// Packed data is read by the lanes of its order.
	for i := 0; i < p.layout.readers && !p.data.Info().Packed; i++ {
		all.Go(func() error { return p.read(ctx) })
	}
	for range p.layout.workers {
		all.Go(func() error { return p.decode(ctx) })
	}
	all.Go(func() error { return p.deliver(ctx, tell) })
	all.Go(func() error { return p.obey(ctx, commands, all) })
	return all.Wait()
}

func (p *pipeline) obey(ctx context.Context, commands <-chan command, all *errgroup.Group) error {
	endTurn := func() {}
	defer func() { endTurn() }()
	for {
		c, err := receive(ctx, commands)
		switch {
		case err != nil:
		case c.Free != nil:
			err = p.slots.release(*c.Free)
		case c.Seek != nil:
			endTurn()
			endTurn = p.startTurn(ctx, *c.Seek, all)
		default:
			err = errors.New("the Loader sent an unknown command")
		}
		if err != nil {
			return err
		}
	}
}

func (p *pipeline) startTurn(ctx context.Context, from position, all *errgroup.Group) (end func()) {
	ctx, end = context.WithCancel(ctx)
	all.Go(func() error {
		err := p.dispatch(ctx, from)
		select {
		case <-ctx.Done():
			return nil
		default:
			return err
		}
	})
	return end
}

// deliver tells the Loader of each batch once it is whole, and frees those that it no longer wants.
func (p *pipeline) deliver(ctx context.Context, tell func(reply) error) error {
	for {
		b, err := receive(ctx, p.begun)
		if err != nil {
			return err
		}
		if _, err := receive(ctx, b.done); err != nil {
			return err
		}
		// After a failure of object storage every image seems bad, and none may be skipped for that.
		if err := p.data.Err(); err != nil {
			return err
		}
		if b.ctx.Err() != nil {
			err = p.slots.release(b.slot)
		} else {
			err = tell(reply{Batch: b.finish(p.layout.tensorBytes)})
		}
		if err != nil {
			return err
		}
	}
}
