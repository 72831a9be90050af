package bench

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/iobound/iobound/bench/internal/gpuengine"
	"github.com/iobound/iobound/bench/internal/pagecache"
	"github.com/iobound/iobound/bench/internal/pipeline"
	"github.com/iobound/iobound/bench/internal/ranks"
	"github.com/iobound/iobound/bench/internal/repack"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/internal/memory"
	"github.com/iobound/iobound/loader"
)

// prepareWorkload settles the work on each image and the size of a batch, and proves that they can be done.
func (r *run) prepareWorkload(ctx context.Context) error {
	return r.watchingStorage(ctx, r.chooseColdForObjects, r.completeSettings, r.preview, r.chooseBatchSize, r.checkEngine, r.agreeWithRanks, r.dump)
}

func (r *run) completeSettings(context.Context) (err error) {
	h, info := &r.harness, r.source.data.Info()
	h.CPUs = wholeCPUs(r.group)
	if gpuengine.IsEngine(h.Decode.Engine) {
		h.GPU.Engine = h.Decode.Engine
		h.Decode.Engine = ""
	}
	if h.Decode, err = h.Decode.Complete(); err != nil {
		return err
	}
	r.typed = r.settings
	r.settings = r.settings.withDefaults(info, h.CPUs)
	s := r.settings
	h.Data, h.Readers, h.GPU.Python = r.source.data, s.Readers, s.Python
	h.Duration, h.Trials, h.Seed = s.Duration, s.Trials, s.Seed
	h.Failures = pipeline.NewFailures()
	h.Origin = repack.Origin{MaxPixels: r.typed.MaxPixels, ForMXNet: s.ForMXNet}
	if len(s.Paths) > 0 {
		h.Origin.Options = &s.Data
	}
	r.describeSource()
	return s.check()
}

// wholeCPUs rounds a rank's share up, so that the ranks leave none idle.
func wholeCPUs(group *ranks.Group) int {
	const slack = 1e-6
	return max(1, int(math.Ceil(group.Allocation().CPUs-slack)))
}

// firstReads are the options for the few reads that come before the cache is prepared.
func (r *run) firstReads() loader.ReadOptions {
	return loader.ReadOptions{Cold: r.settings.Cache == "cold"}
}

func (r *run) newOrder() *pipeline.Order {
	return pipeline.NewOrder(r.settings.Order, r.source.data.Info(), r.source.data.Units(), r.settings.Seed)
}

func (r *run) preview(ctx context.Context) error {
	shape, slotBytes, err := r.harness.Preview(ctx, r.firstReads())
	r.harness.SlotBytes = slotBytes
	r.out.Settings = describeSettings(r.settings, r.harness.Decode, shape)
	return err
}

func (r *run) chooseBatchSize(context.Context) error {
	h, order := &r.harness, r.newOrder()
	h.BatchSize = cmp.Or(r.settings.BatchSize, h.DefaultBatchSize())
	r.limitMemory(h.Layout(max(slices.Max(r.settings.Workers), h.CPUs), order))
	h.Cache = pagecache.New(h.Workload, order)
	r.out.Settings.BatchSize = h.BatchSize
	return h.CheckMemory(h.Layout(max(slices.Max(r.settings.Workers), h.CPUs), order), r.group.Allocation().Memory())
}

// limitMemory gives the images in flight most of what the batches leave of this rank's memory.
func (r *run) limitMemory(l pipeline.Layout) {
	batches := int64(l.Batches) * int64(l.BatchSize) * int64(r.harness.SlotBytes)
	r.onClose(memory.Limit((r.group.Allocation().Memory() - batches) / 4 * 3))
	r.harness.ReadAhead = memory.ReadAhead()
}

// checkEngine fails early if the engine cannot run, and names it in the result.
func (r *run) checkEngine(ctx context.Context) error {
	p, err := pipeline.Open(ctx, r.harness.Workload, r.harness.Layout(1, r.harness.Cache.Order(pagecache.AsFound)))
	if err != nil {
		return err
	}
	defer p.Close()
	r.out.Pipeline.Engine, r.out.Pipeline.Library = p.Engine().Name, p.Engine().Library
	return nil
}

func (r *run) dump(ctx context.Context) (err error) {
	if r.settings.Dump != nil {
		r.out.Dumped, err = r.harness.Dump(ctx, r.settings.Dump, r.newOrder(), r.firstReads())
	}
	return err
}

func describeSettings(s Settings, options decode.Options, shape [3]int) result.Settings {
	recipe := options.Recipe
	described := result.Settings{
		Recipe: recipe.Name, Shape: shape, ShapeVaries: recipe.Width == 0,
		Flip: recipe.Flip, RandomCrop: recipe.RandomCrop || recipe.Name == "train",
		Area: recipe.Area, Aspect: recipe.Aspect, Side: recipe.Side,
		Pixels: options.Pixels, Order: s.Order, Seed: s.Seed, TrialSeconds: s.Duration.Seconds(),
	}
	if recipe.LongSide > 0 {
		described.Scale = [2]int{recipe.ShortSide, recipe.LongSide}
	}
	if options.Pixels == "float32" {
		described.Mean, described.Std = recipe.Mean[:recipe.Channels], recipe.Std[:recipe.Channels]
	}
	return described
}
