package bench

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/dataset"
	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/loader"
)

const (
	// cropMargin is the usual ratio of a stored image's short side to the crop, as 256 is to 224.
	cropMargin = 256.0 / 224
	// Resizing is tried if the median image's short side is this many times the new one.
	worthResizing   = 1.1
	detectShortSide = 600
)

// experiment tries fixes on the sample. A failure costs the advice, and not the run.
func (r *runner) experiment(ctx context.Context, out *result.Result) error {
	if r.config.Demand == nil {
		return nil
	}
	if wanted, err := r.group.Any("the fixes", r.config.AlwaysExperiment || result.Judge(out).Bound != "gpu"); !wanted || err != nil {
		return err
	}
	// A gain is a ratio, which one rank can find for all.
	return r.apart("the fixes", r.group.Leads() && out.Dataset.Profile != nil, func() error { return r.tryFixes(ctx, out) })
}

func (r *runner) tryFixes(ctx context.Context, out *result.Result) error {
	if engine := r.config.gpuEngine; out.Loader != nil || r.config.AlwaysExperiment {
		// The gains are to be a loader's, which decodes on the CPUs.
		defer func() { r.config.gpuEngine = engine }()
		r.config.gpuEngine = ""
	}
	folder, err := os.MkdirTemp(r.config.Scratch, ".iobound-trial-")
	if err == nil {
		defer os.RemoveAll(folder)
		err = r.experimentIn(ctx, folder, out)
	}
	if err != nil && ctx.Err() == nil {
		r.notes = append(r.notes, fmt.Sprintf("Some fixes could not be tried: %v. Give --scratch a folder with room.", err))
	}
	return ctx.Err()
}

func (r *runner) experimentIn(ctx context.Context, folder string, out *result.Result) error {
	tryCold := r.canTryCold(folder, out)
	// Raw pixels are tried as they are: packed as PNG, they would be another workload.
	var original *runner
	if r.data.Info().InMemory {
		original = r.on(r.data)
	} else {
		var err error
		if original, err = r.packSample(ctx, filepath.Join(folder, "original.rec"), 0); err != nil {
			return err
		}
		defer original.data.Close()
	}
	expected := float64(r.cpus) * 1000 / max(out.Pipeline.CPUMillisPerImage, 1e-3)
	if r.config.gpuEngine != "" {
		expected = out.Pipeline.ImagesPerSec
	}
	before, err := original.decodeRate(ctx, "the sample", expected)
	if err != nil {
		return err
	}
	if r.tryGPUDecoding(ctx, original, before, out); r.config.Decode.Pixels == "float32" && original.config.gpuEngine == "" {
		asBytes := r.on(original.data)
		asBytes.config.Decode.Pixels = "uint8"
		after, err := asBytes.decodeRate(ctx, "uint8", expected)
		if err != nil {
			return err
		}
		out.Experiments = append(out.Experiments, result.Experiment{Name: "uint8", Before: before, After: after})
	}
	if tryCold && !r.data.Info().Packed {
		rate, err := original.coldRate(ctx)
		if err != nil {
			return err
		}
		out.Experiments = append(out.Experiments, result.Experiment{Name: "pack", Cold: rate})
	}
	side := r.shortSide(out.Dataset.Profile)
	if side == 0 {
		return nil
	}
	resized, err := r.packSample(ctx, filepath.Join(folder, "resized.rec"), side)
	if err != nil {
		return err
	}
	defer resized.data.Close()
	e := result.Experiment{Name: "resize", Before: before, ShortSide: side, BytesShare: float64(resized.data.Info().Bytes) / float64(original.data.Info().Bytes)}
	if e.After, err = resized.decodeRate(ctx, "resized images", expected); err == nil && tryCold {
		e.Cold, err = resized.coldRate(ctx)
	}
	if err == nil {
		out.Experiments = append(out.Experiments, e)
	}
	return err
}

// canTryCold reports whether a trial file would meet the same storage as the data.
func (r *runner) canTryCold(folder string, out *result.Result) bool {
	if r.config.Scratch == "" || out.Storage == nil {
		return false
	}
	why := ""
	switch {
	case out.Host.CPUShare > 0:
		why = "it takes a run on its own, and not one of several ranks"
	case host.FileSystemOf(folder).Device != r.fileSystem.Device:
		why = "--scratch " + r.config.Scratch + " is on another file system than the data"
	case out.Storage.Cold == nil || r.fileSystem.InMemory():
		why = "this run makes no cold reads"
	default:
		return true
	}
	r.notes = append(r.notes, "The gain in storage from packing is untested: "+why+".")
	return false
}

// shortSide is what the recipe needs of an image, or zero if resizing would gain nothing or change what the network sees.
func (r *runner) shortSide(p *result.Profile) int {
	side := cmp.Or(r.config.Decode.Recipe.ShortSide, detectShortSide)
	switch recipe := r.config.Decode.Recipe; {
	case r.data.Info().InMemory:
		return 0
	case recipe.Name == "train" || recipe.Name == "val":
		side = int(math.Round(cropMargin * float64(max(recipe.Width, recipe.Height))))
	case recipe.Name != "detect":
		return 0
	}
	if float64(min(p.Width[1], p.Height[1])) < worthResizing*float64(side) {
		return 0
	}
	return side
}

// on is this run's settings on another data set, which is small enough to be warm.
func (r *runner) on(data *loader.Dataset) *runner {
	other := &runner{data: data, config: r.config, cpus: r.cpus, failures: newFailures(), shape: r.shape, slotBytes: r.slotBytes, state: warm}
	other.config.Readers, other.order = 0, newOrder("shuffle", data.Info(), data.Units(), r.config.Seed)
	return other
}

// packSample returns a runner whose data must be closed.
func (r *runner) packSample(ctx context.Context, path string, shortSide int) (*runner, error) {
	if _, err := dataset.PackSamples(ctx, r.samples, path, dataset.PackOptions{Resize: shortSide, Workers: r.cpus, MaxPixels: r.config.Decode.MaxPixels}); err != nil {
		return nil, err
	}
	data, err := loader.Open(ctx, []string{path}, loader.Options{})
	if err != nil {
		return nil, err
	}
	return r.on(data), nil
}

func (r *runner) decodeRate(ctx context.Context, name string, expected float64) (*result.Rate, error) {
	point, err := r.decodePoint(ctx, name, expected)
	return &point.Rate, err
}

// decodePoint shrinks the batch where one would outlast a trial.
func (r *runner) decodePoint(ctx context.Context, name string, expected float64) (result.Point, error) {
	l := r.layout(r.cpus)
	l = r.withBatchSize(l, min(l.batchSize, max(2*r.cpus, int(expected*r.shortTrial().Seconds()/2))))
	p, err := r.start(ctx, l, r.order)
	if err != nil {
		return result.Point{}, err
	}
	defer p.stop()
	if err := p.settle(); err != nil {
		return result.Point{}, err
	}
	return r.timeTrials(p, stage{name: name, layout: l, order: r.order, trials: r.sideTrials(), duration: r.shortTrial()}, time.Now())
}

// coldRate reads the packed sample in chunks, past the cache.
func (r *runner) coldRate(ctx context.Context) (*result.Rate, error) {
	s := r.readStage(cold, newOrder("chunk", r.data.Info(), r.data.Units(), r.config.Seed), chunkReaders, 1)
	s.name, s.duration = "packed images", r.shortTrial()
	got, err := r.read(ctx, s)
	if err != nil {
		return nil, err
	}
	return &got.Rate, nil
}
