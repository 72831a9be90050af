package bench

import (
	"context"

	"github.com/iobound/iobound/bench/result"
)

// measureLoader goes on with the run's order, so that the loader meets the page cache as the pipeline did.
func (r *runner) measureLoader(ctx context.Context, out *result.Result) (err error) {
	spans := func(yield func(first, end int) bool) {
		next := make([]span, 1)
		for r.order.take(next); yield(next[0].first, next[0].end); {
			r.order.take(next)
		}
	}
	if out.Loader, err = r.config.Loader(ctx, out, spans); err != nil || out.Loader == nil {
		return err
	}
	if r.order.read.Add(int64(out.Loader.ImagesRead)); r.order.looped() != r.cached && !r.data.Info().InMemory {
		return errNowCached
	}
	return nil
}
