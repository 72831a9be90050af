package bench

import (
	"context"

	"github.com/iobound/iobound/bench/result"
)

// measureLoader hands on the pipeline's order, so that the loader meets the page cache in the same state.
func (r *runner) measureLoader(ctx context.Context, out *result.Result) (err error) {
	if err := r.enter(ctx, r.state == cold); err != nil {
		return err
	}
	o := r.orderIn(r.state)
	spans := func(yield func(first, end int) bool) {
		next := make([]span, 1)
		for o.take(next); yield(next[0].first, next[0].end); {
			o.take(next)
		}
	}
	if out.Loader, err = r.config.Loader(ctx, out, spans); err != nil || out.Loader == nil || r.state != asFound {
		return err
	}
	if r.order.read.Add(int64(out.Loader.ImagesRead)); r.order.looped() != r.cached && !r.data.Info().InMemory {
		return errNowCached
	}
	return nil
}
