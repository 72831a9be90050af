package store

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"
)

// Parallel calls do for 0 to count-1, with as many calls at once as hide the store's latency.
// It stops early, and fails, only if the context ends.
func Parallel(ctx context.Context, s Store, count int, do func(i int)) error {
	var group errgroup.Group
	group.SetLimit(s.Traits().InFlight)
	for i := 0; i < count && ctx.Err() == nil; i++ {
		group.Go(func() error {
			do(i)
			return nil
		})
	}
	return errors.Join(group.Wait(), ctx.Err())
}
