package experiment

import (
	"context"

	"github.com/iobound/iobound/bench/internal/meter"
	"github.com/iobound/iobound/bench/internal/stop"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/decode"
)

// TryFastEngine compares engine fast with engine turbo on the run's own data, if the CPUs or the loader are the limit.
// Ranks measure together.
func TryFastEngine(ctx context.Context, h meter.Harness, out *result.Result, v *result.Verdict) error {
	wanted, err := h.Loop.Group.Any("trying engine fast", v.Bound == "decode" || v.Bound == "loader")
	if !wanted || err != nil {
		return err
	}
	pointless, err := h.Loop.Group.Any("whether engine fast can gain", !fastCanGain(out.Dataset.Profile))
	if pointless || err != nil {
		return err
	}
	workers, state := out.Pipeline.Sweep[len(out.Pipeline.Sweep)-1].Workers, h.Cache.State
	turbo := h.Decoding("engine turbo", workers, state, plan(h, decodingDivisor))
	h.Decode.Engine = "fast"
	fast := h.Decoding("engine fast", workers, state, plan(h, decodingDivisor))
	if err := compare(ctx, h.Loop, turbo, fast); err != nil {
		return err
	}
	out.Pipeline.Fast = &result.FastEngine{Point: fast.Point(), Before: stop.Before(turbo.Part, fast.Part)}
	return nil
}

func fastCanGain(profile *result.Profile) bool {
	return decode.FastestEngine() == "fast" && profile != nil && 2*profile.Codecs["JPEG"] >= profile.Sampled
}
