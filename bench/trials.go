package bench

import (
	"cmp"
	"context"

	"github.com/iobound/iobound/bench/internal/machine"
	"github.com/iobound/iobound/bench/internal/pagecache"
	"github.com/iobound/iobound/dataset"
)

const (
	thumbnails = 12
	// profileDivisor gives the time for describing data of which there is no sample, as a share of a trial.
	profileDivisor = 10
)

// takeTrials does all the timing.
func (r *run) takeTrials(ctx context.Context) error { return r.watchingStorage(ctx, r.timeEverything) }

func (r *run) timeEverything(ctx context.Context) error {
	m := &measurement{
		harness: r.harness, out: r.out, demand: r.demand, loader: r.loader, scratch: r.settings.Scratch,
		untilSettled: r.settings.stopsEarly() && r.typed.Trials == 0, unseenLoader: r.unseenLoader, defaultEngine: r.typed.Engine == "",
	}
	r.measured = m
	if r.loader != nil {
		r.onClose(r.loader.Close)
	}
	if err := do(ctx, r.startDemand, r.prepareCache, r.hideFirstByteTime); err != nil {
		return err
	}
	m.machine = machine.New(r.harness, r.machineRequest(), r.out)
	r.onClose(m.machine.Close)
	steps := m.forVerdict()
	switch {
	case r.onlyCeiling:
		steps = m.forCeiling()
	case r.settings.TestIO:
		steps = m.forTestIO()
	}
	return do(ctx, append(steps, r.addTrials, r.profileLast)...)
}

func (r *run) startDemand(ctx context.Context) (err error) {
	if r.demand != nil {
		r.onClose(r.demand.Close)
		r.measured.demandPart, err = r.demand.Start(ctx, r.harness)
	}
	return err
}

// prepareCache puts the page cache in the state that the verdict is for, and describes the sample that this reads.
func (r *run) prepareCache(ctx context.Context) error {
	s, h, info := r.settings, r.harness, r.source.data.Info()
	h.Progress.Wait("warming up")
	if s.Cache == "" {
		return nil
	}
	memory := cmp.Or(r.out.Host.MemoryShareBytes, r.out.Host.MemoryBytes)
	q := pagecache.Request{Setting: s.Cache, Order: s.Order, Seed: s.Seed, Time: s.Duration, MemoryBytes: memory, Group: r.group}
	if info.InMemory || r.source.generated {
		q.Setting = "warm" // there is no storage of the user's to read cold
	}
	storage, err := h.Cache.Prepare(ctx, q)
	if err != nil {
		return err
	}
	r.out.Settings.Cache = storage.State
	if (!s.TestIO || r.group != nil) && !info.InMemory {
		r.out.Storage = storage
	}
	profile, err := h.Cache.Profile(ctx, 0)
	if profile != nil && !s.TestIO && !s.NoThumbnails {
		profile.Thumbnails = dataset.Thumbnails(h.Cache.Samples, h.Decode, s.Seed, min(thumbnails, h.BatchSize))
	}
	r.out.Dataset.Profile = profile
	return err
}

func (r *run) machineRequest() machine.Request {
	s, alone := r.settings, r.group == nil
	return machine.Request{
		Workers: s.Workers, LoaderWorkers: s.Loader.Workers, OpenTime: r.source.openTime, AllCPUs: r.cpusToSpare,
		// Every rank needs as many points, so none sweeps by its own CPUs.
		FewerWorkers: !s.TestIO && !r.onlyCeiling && alone && len(s.Workers) == 1 && r.harness.GPU.Engine == "",
	}
}

func (r *run) addTrials(ctx context.Context) error {
	if r.extend == nil {
		return nil
	}
	return r.extend(ctx, r.measured)
}

// profileLast describes data whose cache was left as found, so that a guard can say what changed in it.
// Done any earlier, it would alter that cache.
func (r *run) profileLast(ctx context.Context) (err error) {
	if cache := r.harness.Cache; cache.State == pagecache.AsFound {
		r.out.Dataset.Profile, err = cache.Profile(ctx, r.settings.Duration/profileDivisor)
	}
	return err
}
