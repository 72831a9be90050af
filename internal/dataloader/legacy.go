package dataloader

import (
	"context"
	"iter"
	"time"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/ranks"
	"github.com/iobound/iobound/loader"
)

// Measure times the DataLoader with a run's settings. spans are the data set's units, in the order to read them.
func (q Request) Measure(ctx context.Context, r *result.Result, data *loader.Dataset, spans iter.Seq2[int, int]) (*result.Loader, error) {
	group := ranks.From(ctx)
	trials := len(r.Pipeline.Trials)
	q.Memory = group.Seat().Memory()
	q.Images = int(r.Pipeline.ImagesPerSec * max(1, float64(q.Workers)/float64(r.Pipeline.Workers)) * r.Settings.TrialSeconds * float64(trials+2))
	s, err := q.Start(ctx, nil, r, data, spans)
	if err == nil {
		defer s.Close()
		err = s.Resume(ctx)
	}
	// The ranks meet twice whatever becomes of this one's loader. A failure to meet ends the context.
	_ = group.Meet("the DataLoader, 1")
	for i := 0; i < trials && err == nil; i++ {
		err = s.Trial(ctx, time.Duration(r.Settings.TrialSeconds*float64(time.Second)))
	}
	_ = group.Meet("the DataLoader, 2")
	if err != nil {
		return nil, err
	}
	return s.Loader(), nil
}
