// Package experiment tries fixes. The trials of each take turns with those of the unchanged setting, so that its gain has an interval.
package experiment

import (
	"context"
	"slices"

	"github.com/iobound/iobound/bench/internal/meter"
	"github.com/iobound/iobound/bench/internal/ranks"
	"github.com/iobound/iobound/bench/internal/stop"
	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/result"
)

const (
	// A trial of reading, and one of decoding, is as long as a deciding one divided by these.
	readingDivisor, decodingDivisor = 4, 5
	// plannedPairs is how many trials a change with a clear effect gets.
	plannedPairs = 4
	// notableReading is the share of a loader's time from which faster reads could show in training.
	notableReading = 0.05
)

func plan(h meter.Harness, divisor int) meter.Plan {
	return meter.Plan{Length: h.Deciding(divisor).Length, Trials: plannedPairs}
}

// compare gives some meters turns, and closes them.
func compare(ctx context.Context, loop trial.Loop, before *meter.Meter, changes ...*meter.Meter) error {
	defer before.Close()
	var parts []*trial.Part
	for _, change := range changes {
		defer change.Close()
		parts = append(parts, change.Part)
	}
	return stop.Compare(ctx, loop, before.Part, parts...)
}

// candidates are the points of the storage sweeps that look like fixes, by their places, or -1.
type candidates struct {
	Readers, Order int
	// ForLoader is set if the readers are to be held against a loader's workers.
	ForLoader bool
}

// TryReading measures those points of the storage sweeps again that look like fixes. Ranks read together.
func TryReading(ctx context.Context, h meter.Harness, out *result.Result, v *result.Verdict) error {
	all, err := ranks.Gather(h.Loop.Group, "the fixes in reading", findCandidates(out, v))
	at := slices.IndexFunc(all, func(c candidates) bool { return c.Readers >= 0 || c.Order >= 0 })
	if at < 0 || err != nil {
		return err
	}
	chosen, s, state := all[at], out.Storage, h.Cache.SweepState()
	if chosen.Readers >= 0 {
		point, present := &s.Readers[chosen.Readers], h
		if chosen.ForLoader {
			present = h.WithReaders(s.Detail().AtLoader.Readers)
		}
		change := h.WithReaders(point.Readers).Reading("more readers", state, h.Cache.Order(state), plan(h, readingDivisor))
		if err := confirm(ctx, present, change, point, out.Settings.Order); err != nil {
			return err
		}
	}
	if chosen.Order < 0 {
		return nil
	}
	point := &s.Orders[chosen.Order]
	change := h.WithReaders(h.Readers).Reading("chunked order", state, h.OtherOrder(point.Order), plan(h, readingDivisor))
	return confirm(ctx, h, change, point, out.Settings.Order)
}

func findCandidates(out *result.Result, v *result.Verdict) candidates {
	found, s := candidates{Readers: -1, Order: -1}, out.Storage
	if s.Rate() == nil || s.Detail() == nil {
		return found
	}
	readers, rate := out.Pipeline.Readers, s.Rate().ImagesPerSec
	switch atLoader := s.Detail().AtLoader; {
	case v.Bound == "loader" && v.SupplyImagesPerSec > notableReading*atLoader.ImagesPerSec:
		found.ForLoader = true
		readers, rate = atLoader.Readers, atLoader.ImagesPerSec
	case v.Bound != "storage":
		return found
	}
	found.Readers = slices.IndexFunc(s.Readers, func(p result.ReadPoint) bool {
		return p.Readers == s.KneeReaders && p.Readers > readers && p.ImagesPerSec >= stop.WorthTrying*rate
	})
	found.Order = slices.IndexFunc(s.Orders, func(p result.ReadPoint) bool {
		return p.Order == "chunk" && out.Settings.Order == "shuffle" && p.ImagesPerSec >= stop.WorthTrying*s.Rate().ImagesPerSec
	})
	return found
}

// confirm replaces a point's rate with a new one. The best of many short measurements is likely too good.
func confirm(ctx context.Context, present meter.Harness, change *meter.Meter, point *result.ReadPoint, orderName string) error {
	before := readingAsItIs(present)
	if err := compare(ctx, present.Loop, before, change); err != nil {
		return err
	}
	point.Rate = change.Rate()
	point.Before = new(before.ReadPoint(orderName))
	return nil
}

func readingAsItIs(h meter.Harness) *meter.Meter {
	state := h.Cache.State
	return h.Reading("storage, unchanged", state, h.Cache.Order(state), plan(h, readingDivisor))
}
