package bench

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/iobound/iobound/bench/internal/pagecache"
	"github.com/iobound/iobound/bench/internal/pipeline"
	"github.com/iobound/iobound/bench/internal/ranks"
	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/internal/warnings"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/loader"
)

// settlingShare is the share of a cap on object storage up to which a verdict that is not clear gets more trials.
const settlingShare = 0.8

// watchingStorage is do for steps that read. A failure of object storage stops them, and is their error.
func (r *run) watchingStorage(ctx context.Context, steps ...step) error {
	data := r.source.data
	if data.Traffic() == nil {
		return do(ctx, steps...)
	}
	ctx, stop := data.Watch(ctx)
	r.onClose(stop) // the steps may start programs that outlive them
	err := do(ctx, steps...)
	r.recordTraffic()
	return cmp.Or(data.Err(), err)
}

// chooseColdForObjects is for images in object storage, for which there is no page cache.
func (r *run) chooseColdForObjects(context.Context) error {
	if !r.source.data.InObjectStorage() {
		return nil
	}
	if r.settings.Cache == "warm" {
		return errors.New("--cache warm cannot be measured on object storage, which no page cache keeps; leave it out, or give a local copy of the data")
	}
	if r.settings.Cache == "" || r.settings.Cache == "both" {
		r.settings.Cache = "cold"
	}
	return nil
}

func (r *run) recordTraffic() {
	data := r.source.data
	t := data.Traffic()
	o := &result.ObjectStorage{
		Requests: t.Requests, Retries: t.Retries, Throttled: t.Throttled, Bytes: t.Bytes,
		MaxRequests: t.MaxRequests, MaxBytes: t.MaxBytes, CapReached: errors.Is(data.Err(), loader.ErrCap),
		FirstByteMillis: result.Latency{P50: 1000 * t.FirstByteP50.Seconds(), P99: 1000 * t.FirstByteP99.Seconds()},
	}
	if data.InObjectStorage() {
		o.BytesPerSec = cmp.Or(r.out.Storage.Rate(), &r.out.Pipeline.Rate).ImagesPerSec * float64(pipeline.ImageBytes(data.Info()))
	}
	r.out.ObjectStorage = o
}

// ifAffordable is for a step that the verdict does not need. It leaves the rest of a cap to those that it does.
func (m *measurement) ifAffordable(optional step) step {
	return func(ctx context.Context) error {
		if !m.harness.Data.InObjectStorage() {
			return optional(ctx)
		}
		skip, err := m.harness.Loop.Group.Any("the caps on object storage", !m.harness.CanSpare(0))
		if err != nil {
			return err
		}
		if skip {
			warnings.Add(m.out, warnings.NearCap)
			return nil
		}
		return optional(ctx)
	}
}

// withinCaps ends a rule's trials while a verdict can still be given, if only an unclear one.
func (m *measurement) withinCaps(rule trial.StopRule) trial.StopRule {
	return func() map[*trial.Part]int {
		more := rule()
		if len(more) > 0 && m.harness.CapShare(0) > settlingShare {
			warnings.Add(m.out, warnings.NearCap)
			return nil
		}
		return more
	}
}

// hideFirstByteTime adds readers of chunks until about as many receive bytes at once as would read a disk. Few would
// understate a distant bucket, where a real loader streams each shard. Many would make every trial long on a slow link.
func (r *run) hideFirstByteTime(context.Context) error {
	const mostReaders, tolerance = 64, 2.0 / 3
	h := &r.harness
	if !h.Data.InObjectStorage() {
		return nil
	}
	shares, err := ranks.Gather(r.group, "the time to a first byte", h.Cache.FirstByteShare)
	isChunked := h.Data.Info().Streams || h.Data.Info().Packed && r.settings.Order != "shuffle"
	if err != nil || r.settings.Readers > 0 || !isChunked {
		return err
	}
	h.Readers = h.Layout(h.CPUs, h.Cache.Order(pagecache.Cold)).Readers
	for h.Readers < mostReaders && float64(h.Readers)*(1-slices.Max(shares)) < tolerance*pipeline.ChunkReaders {
		h.Readers *= 2
	}
	r.measured.harness.Readers = h.Readers
	return nil
}
