package experiment

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"

	"github.com/iobound/iobound/bench/internal/meter"
	"github.com/iobound/iobound/bench/internal/pagecache"
	"github.com/iobound/iobound/bench/internal/pipeline"
	"github.com/iobound/iobound/bench/internal/repack"
	"github.com/iobound/iobound/bench/internal/stop"
	"github.com/iobound/iobound/bench/internal/warnings"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/loader"
)

const (
	// cropMargin is the usual ratio of a stored image's short side to the crop, as 256 is to 224.
	cropMargin = 256.0 / 224
	// Resizing is tried if the median image's short side is this many times the new one.
	worthResizing   = 1.1
	detectShortSide = 600
	// batchesPerTrial is how many a trial should span, so that its warm-up is short beside it.
	batchesPerTrial = 4
)

// OnSample tries the fixes that change the images or their decoding, on the cache's sample.
type OnSample struct {
	// Harness is the run's own. It has no GPU engine if the gains are to be those of a loader, which decodes on the CPUs.
	Harness meter.Harness
	Out     *result.Result
	Verdict *result.Verdict
	// Scratch is a folder for trial files, or empty for the temporary one.
	Scratch string
}

// Try adds the experiments to the result. A failure costs the advice, and not the run.
func (s OnSample) Try(ctx context.Context) error {
	folder, err := os.MkdirTemp(s.Scratch, ".iobound-trial-")
	if err == nil {
		defer os.RemoveAll(folder)
		err = s.tryIn(ctx, folder)
	}
	if err != nil && ctx.Err() == nil {
		warnings.Add(s.Out, "Some fixes could not be tried: %v. Give --scratch a folder with room.", err)
	}
	return ctx.Err()
}

func (s OnSample) tryIn(ctx context.Context, folder string) error {
	source, cpus := s.Harness.Repacking(), s.Harness.CPUs
	// Raw pixels are tried as they are: packed as PNG, they would be another workload.
	original := s.Harness.Data
	if !original.Info().InMemory {
		copied, err := source.Resized(0).Trial(ctx, folder, "original", cpus)
		if err != nil {
			return err
		}
		defer copied.Close()
		original = copied
	}
	s.tryGPUDecoding(ctx, s.on(original))
	var changes []*change
	if h := s.on(original); h.Decode.Pixels == "float32" && h.GPU.Engine == "" {
		h.Decode.Pixels = "uint8"
		changes = append(changes, &change{Experiment: result.Experiment{Name: "uint8"}, decoding: s.decoding(h, "uint8")})
	}
	tryCold := s.canTryCold(folder)
	if tryCold && !s.Harness.Data.Info().Packed {
		plan := source.Sharded()
		packed, err := plan.Trial(ctx, folder, "packed", cpus)
		if err != nil {
			return err
		}
		defer packed.Close()
		changes = append(changes, &change{Experiment: describe(ctx, "pack", plan), reading: s.coldReading(packed)})
	}
	if side := ShortSide(s.Harness, s.Out.Dataset.Profile); side > 0 {
		plan := source.Resized(side)
		resized, err := plan.Trial(ctx, folder, "resized", cpus)
		if err != nil {
			return err
		}
		defer resized.Close()
		resize := &change{Experiment: describe(ctx, "resize", plan), decoding: s.decoding(s.on(resized), "resized images")}
		resize.BytesShare = float64(resized.Info().Bytes) / float64(original.Info().Bytes)
		// Decoding gains alike in any format, but reading does not.
		if tryCold && !plan.Foreign {
			resize.reading = s.coldReading(resized)
		}
		changes = append(changes, resize)
	}
	return s.measure(ctx, s.on(original), changes)
}

func describe(ctx context.Context, name string, plan repack.Plan) result.Experiment {
	return result.Experiment{Name: name, ShortSide: plan.Side, Format: plan.Format, Code: plan.Command(ctx)}
}

// change is an experiment with its meters, either of which may be nil.
type change struct {
	result.Experiment
	decoding, reading *meter.Meter
}

// measure compares the decoding first, since cold reads may drop the sample from the cache.
func (s OnSample) measure(ctx context.Context, original meter.Harness, changes []*change) error {
	var decodings, readings []*meter.Meter
	for _, c := range changes {
		if c.decoding != nil {
			decodings = append(decodings, c.decoding)
		}
		if c.reading != nil {
			readings = append(readings, c.reading)
		}
	}
	decodingBefore, readingBefore := s.decoding(original, "the sample"), readingAsItIs(s.Harness)
	if err := compare(ctx, s.Harness.Loop, decodingBefore, decodings...); err != nil {
		return err
	}
	if err := compare(ctx, s.Harness.Loop, readingBefore, readings...); err != nil {
		return err
	}
	for _, c := range changes {
		if c.decoding != nil {
			c.Before = new(stop.Before(decodingBefore.Part, c.decoding.Part))
			c.After = new(c.decoding.Rate())
			c.Decoded = c.decoding.Point().Decoded
		}
		if c.reading != nil {
			c.StorageBefore = new(stop.Before(readingBefore.Part, c.reading.Part))
			c.Cold = new(c.reading.Rate())
		}
		s.Out.Experiments = append(s.Out.Experiments, c.Experiment)
	}
	return nil
}

// on is the run's settings on another data set, which is small enough to be warm.
func (s OnSample) on(data *loader.Dataset) meter.Harness {
	h := s.Harness
	h.Data = data
	h.Failures = pipeline.NewFailures()
	h.Cache = pagecache.NewWarm(h.Workload, h.OtherOrder("shuffle"))
	return h
}

// decoding shrinks the batch where a few would outlast a trial.
func (s OnSample) decoding(h meter.Harness, name string) *meter.Meter {
	expected := float64(h.CPUs) * 1000 / max(s.Out.Pipeline.CPUMillisPerImage, 1e-3)
	if s.Out.Pipeline.Decoded != nil {
		expected = s.Out.Pipeline.ImagesPerSec
	}
	trials := plan(h, decodingDivisor)
	h.BatchSize = min(h.BatchSize, max(2*h.CPUs, int(expected*trials.Length.Seconds()/batchesPerTrial)))
	return h.Decoding(name, h.CPUs, pagecache.Warm, trials)
}

// coldReading reads a trial's files past the cache: packed ones in chunks, and separate ones as the data is read.
func (s OnSample) coldReading(packed *loader.Dataset) *meter.Meter {
	if !packed.Info().Packed {
		h := s.on(packed).WithReaders(s.Out.Pipeline.Readers)
		return h.Reading("resized files", pagecache.Cold, h.OtherOrder(s.Out.Settings.Order), plan(h, readingDivisor))
	}
	h := s.on(packed).WithReaders(pipeline.ChunkReaders)
	return h.Reading("packed images", pagecache.Cold, h.OtherOrder("chunk"), plan(h, readingDivisor))
}

// canTryCold reports whether a trial file would meet the same storage as the data.
func (s OnSample) canTryCold(folder string) bool {
	if s.Scratch == "" || s.Out.Storage == nil {
		return false
	}
	var why string
	switch data := s.Harness.Cache.FileSystem; {
	case s.Out.Storage.InObjectStorage():
		why = "iobound writes nothing to object storage"
	case s.Out.Host.CPUShare > 0:
		why = "that needs a run with one rank"
	case host.FileSystemOf(folder).Device != data.Device:
		why = fmt.Sprintf("--scratch %s is on another file system than the data", s.Scratch)
	case s.Out.Storage.Cold == nil || data.InMemory():
		why = "this run makes no cold reads"
	default:
		return true
	}
	warnings.Add(s.Out, "The gain in storage from packing is untested: %s.", why)
	return false
}

// ShortSide is what the recipe needs of an image, or zero if resizing would gain nothing or change what the network sees.
func ShortSide(h meter.Harness, profile *result.Profile) int {
	recipe := h.Decode.Recipe
	side := cmp.Or(recipe.ShortSide, detectShortSide)
	switch {
	case profile == nil || h.Data.Info().InMemory || profile.Codecs["raw pixels"] > 0:
		return 0
	case recipe.Name == "train" || recipe.Name == "val":
		side = int(math.Round(cropMargin * float64(max(recipe.Width, recipe.Height))))
	case recipe.Name != "detect":
		return 0
	}
	if float64(min(profile.Width[1], profile.Height[1])) < worthResizing*float64(side) {
		return 0
	}
	return side
}
