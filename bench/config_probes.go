package bench

import (
	"context"

	"github.com/iobound/iobound/bench/internal/meter"
	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/internal/warnings"
	"github.com/iobound/iobound/bench/result"
)

// configDemand is the probe that Config.Demand and Config.Share make.
type configDemand struct {
	Config
	out *result.Result
}

func (d *configDemand) Start(ctx context.Context, _ meter.Harness) (*trial.Part, error) {
	demand, notes, err := d.Demand(ctx, d.out.Settings.Shape[1], d.out.Settings.Shape[2])
	d.out.Demand = demand
	warnings.AddAll(d.out, notes)
	return nil, err
}

func (d *configDemand) StartSharing(ctx context.Context, h meter.Harness) (_ *trial.Part, err error) {
	if d.Share == nil || d.out.Demand.Source != "probe" {
		return nil, nil
	}
	if d.out.Sharing, err = d.Share(ctx, d.out.Demand, h.Decode, h.Cache.Sources()); err != nil {
		warnings.Add(d.out, warnings.NoSharing, err)
	}
	return nil, ctx.Err()
}

func (*configDemand) Finish(context.Context, meter.Harness) error { return nil }

func (*configDemand) Close() {}

// configLoader is the probe that Config.Loader makes. That takes all of its trials at once, so it comes after the pipeline's.
type configLoader struct {
	Config
	out *result.Result
}

func (*configLoader) Start(context.Context, meter.Harness) (*trial.Part, error) { return nil, nil }

// Finish hands on the pipeline's order, so that the loader meets the page cache in the same state.
func (l *configLoader) Finish(ctx context.Context, h meter.Harness) (err error) {
	if err := h.Cache.Enter(ctx, h.Cache.State); err != nil {
		return err
	}
	l.out.Loader, err = l.Loader(ctx, l.out, h.Cache.Order(h.Cache.State).Ranges())
	if err != nil || l.out.Loader == nil {
		return err
	}
	return h.Cache.CountLoaderReads(l.out.Loader.ImagesRead)
}

func (*configLoader) Close() {}
