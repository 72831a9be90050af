package job

import (
	"cmp"
	"context"
	"os"

	"github.com/iobound/iobound/bench/internal/experiment"
	"github.com/iobound/iobound/bench/internal/job/dataloader"
	"github.com/iobound/iobound/bench/internal/meter"
	"github.com/iobound/iobound/bench/internal/pagecache"
	"github.com/iobound/iobound/bench/internal/pipeline"
	"github.com/iobound/iobound/bench/internal/stop"
	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/loader"
)

// stockChange is a fix to time in the stock DataLoader.
type stockChange struct {
	result.Tried
	// pixels is the type of its batches, and side, unless it is zero, the short side of its images.
	pixels string
	side   int
}

func (l *stockLoader) changes(ctx context.Context, h meter.Harness) (all []stockChange) {
	if l.Out.Settings.Pixels == "float32" {
		code := "transforms.PILToTensor()  # in place of ToTensor and Normalize"
		all = append(all, stockChange{Tried: result.Tried{Name: "uint8", Setting: "Keep batches as uint8, and normalise them on the GPU", Code: code}, pixels: "uint8"})
	}
	// The resized sample is in the page cache, which would flatter it beside cold reads.
	if side := experiment.ShortSide(h, l.Out.Dataset.Profile); side > 0 && h.Cache.State == pagecache.Warm {
		code := h.Repacking().Resized(side).Command(ctx)
		tried := result.Tried{Name: "resize", Setting: l.Out.Dataset.ResizeSetting(side, code), Code: code}
		all = append(all, stockChange{Tried: tried, pixels: l.Out.Settings.Pixels, side: side})
	}
	return all
}

// tryChanges is for a DataLoader that is too slow, in a run on its own. A failure costs the figure, and not the run.
// All changes take turns with the same trials of the unchanged loader, since each trial is a whole round of the workers.
func (l *stockLoader) tryChanges(ctx context.Context, h meter.Harness) error {
	if r := l.Out; l.Group != nil || r.Demand == nil || r.Loader.ImagesPerSec >= r.Demand.ImagesPerSec {
		return nil
	}
	l.Progress.Wait("trying fixes in the stock DataLoader")
	var all []*changedLoader
	// Their imports overlap. A launch that fails is made again, and reported then.
	for _, change := range l.changes(ctx, h) {
		c := &changedLoader{stockChange: change}
		c.launched, _ = dataloader.Launch(ctx, l.Demand.Python, l.Out.Loader.Processes)
		defer c.close()
		all = append(all, c)
	}
	var parts []*trial.Part
	for _, c := range all {
		if c.meter.err = l.startChanged(ctx, h, c); c.meter.err == nil {
			parts = append(parts, c.part)
		}
	}
	before := l.newPart(h, l.session, 0)
	failure := stop.Compare(ctx, h.Loop, before, parts...)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	for _, c := range all {
		if err := cmp.Or(c.meter.err, failure); err != nil {
			l.warn("The fix %s could not be tried in the stock DataLoader: %v.", c.Name, err)
			continue
		}
		c.Before, c.After, c.Alone = stop.Before(before, c.part), c.part.Rate(), true
		l.Out.Loader.Tried = append(l.Out.Loader.Tried, c.Tried)
	}
	return nil
}

// changedLoader is a stock DataLoader with a change, and what it runs on. Any of that may be missing.
type changedLoader struct {
	stockChange
	launched *dataloader.Launched
	folder   string
	resized  *loader.Dataset
	session  *dataloader.Session
	meter    optional
	part     *trial.Part
}

func (l *stockLoader) startChanged(ctx context.Context, h meter.Harness, c *changedLoader) (err error) {
	changed, data, order := *l.Out, h.Data, h.Cache.Order(h.Cache.State)
	changed.Settings.Pixels = c.pixels
	if c.side > 0 {
		if c.folder, err = os.MkdirTemp("", "iobound-resized-"); err != nil {
			return err
		}
		if c.resized, err = h.Repacking().Resized(c.side).Trial(ctx, c.folder, "sample", h.CPUs); err != nil {
			return err
		}
		data = c.resized
		order = pipeline.NewOrder("shuffle", data.Info(), data.Units(), h.Seed)
	}
	if c.session, err = l.request(h, l.LoaderWorkers).Start(ctx, c.launched, &changed, data, order.Ranges()); err != nil {
		return err
	}
	c.part = l.newPart(h, c.session, 0)
	c.meter.meter = c.part.Meter
	c.part.Meter = &c.meter
	return nil
}

func (c *changedLoader) close() {
	_ = c.launched.Close()
	if c.session != nil {
		_ = c.session.Close()
	}
	if c.resized != nil {
		_ = c.resized.Close()
	}
	_ = os.RemoveAll(c.folder)
}
