package job

import (
	"context"
	"os"

	"github.com/iobound/iobound/bench/internal/experiment"
	"github.com/iobound/iobound/bench/internal/job/dataloader"
	"github.com/iobound/iobound/bench/internal/meter"
	"github.com/iobound/iobound/bench/internal/pagecache"
	"github.com/iobound/iobound/bench/internal/pipeline"
	"github.com/iobound/iobound/bench/internal/stop"
	"github.com/iobound/iobound/bench/result"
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
func (l *stockLoader) tryChanges(ctx context.Context, h meter.Harness) error {
	if r := l.Out; l.Group != nil || r.Demand == nil || r.Loader.ImagesPerSec >= r.Demand.ImagesPerSec {
		return nil
	}
	l.Progress.Wait("trying fixes in the stock DataLoader")
	changes := l.changes(ctx, h)
	// Their imports overlap. A launch that fails is made again, and reported then.
	launched := make([]*dataloader.Launched, len(changes))
	for i := range changes {
		launched[i], _ = dataloader.Launch(ctx, l.Demand.Python, l.Out.Loader.Processes)
		defer launched[i].Close()
	}
	for i, c := range changes {
		if err := l.tryChange(ctx, h, c, launched[i]); err != nil && ctx.Err() == nil {
			l.warn("The fix %s could not be tried in the stock DataLoader: %v.", c.Name, err)
		}
	}
	return ctx.Err()
}

func (l *stockLoader) tryChange(ctx context.Context, h meter.Harness, c stockChange, launched *dataloader.Launched) error {
	changed, data, order := *l.Out, h.Data, h.Cache.Order(h.Cache.State)
	changed.Settings.Pixels = c.pixels
	if c.side > 0 {
		folder, err := os.MkdirTemp("", "iobound-resized-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(folder)
		if data, err = h.Repacking().Resized(c.side).Trial(ctx, folder, "sample", h.CPUs); err != nil {
			return err
		}
		defer data.Close()
		order = pipeline.NewOrder("shuffle", data.Info(), data.Units(), h.Seed)
	}
	session, err := l.request(h, l.LoaderWorkers).Start(ctx, launched, &changed, data, order.Ranges())
	if err != nil {
		return err
	}
	defer session.Close()
	before, after := l.newPart(h, l.session, 0), l.newPart(h, session, 0)
	if err := stop.Compare(ctx, h.Loop, before, after); err != nil {
		return err
	}
	c.Before, c.After, c.Alone = stop.Before(before, after), after.Rate(), true
	l.Out.Loader.Tried = append(l.Out.Loader.Tried, c.Tried)
	return nil
}
