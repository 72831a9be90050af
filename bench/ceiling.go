package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/iobound/iobound/bench/internal/warnings"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/decode"
)

const (
	ceilingTrials, ceilingDuration = 3, 600 * time.Millisecond
	// maxFoundOpenTime bounds the listing of a folder that the user did not name.
	maxFoundOpenTime = 30 * time.Second
	// With a larger share of images that fail, the pipeline does not do the job's work.
	mostFailed = 0.1
)

// ceiling is a brief run of iobound's own pipeline on a traced job's data, on the engine that iobound.Loader has. Its run is nil until that is open.
type ceiling struct{ *run }

func (c *ceiling) open(ctx context.Context, s Settings, paths []string) error {
	r := newRun(Settings{
		Paths: paths, Data: s.Data, Recipe: s.Recipe, Engine: cmp.Or(s.Engine, decode.FastestEngine()), Pixels: s.Pixels, MaxPixels: s.MaxPixels, BatchSize: s.BatchSize,
		Workers: s.Workers, Readers: s.Readers, Order: s.Order, Cache: s.Cache, Seed: s.Seed, NoThumbnails: s.NoThumbnails, Python: s.Python,
		Duration: min(cmp.Or(s.Duration, ceilingDuration), ceilingDuration), Trials: ceilingTrials, Version: s.Version, Progress: s.Progress,
		CheckData: s.CheckData,
	}, nil)
	r.onlyCeiling = true
	if err := r.openData(ctx); err != nil {
		r.close()
		return err
	}
	c.run = r
	return nil
}

func (c *ceiling) close() {
	if c.run != nil {
		c.run.close()
	}
}

// measure decodes to the size and the type of the job's own batches, unless others were typed.
func (c *ceiling) measure(ctx context.Context, job result.Settings) error {
	s := &c.settings
	if channels := job.Shape[0]; s.Recipe.Shape == nil && (channels == 1 || channels == 3) && s.Recipe.Name == "" {
		s.Recipe.Name, s.Recipe.Shape = "train", job.Shape[:]
	}
	if job.Pixels == "uint8" {
		s.Pixels = cmp.Or(s.Pixels, job.Pixels)
	}
	if err := do(ctx, c.chooseRecipe, c.prepareWorkload, c.takeTrials); err != nil {
		return err
	}
	if failures := c.out.Pipeline.Failures; len(failures) > 0 && c.out.Pipeline.FailedShare > mostFailed {
		return fmt.Errorf("iobound cannot decode some of its files, such as %s: %s", failures[0].Name, failures[0].Reason)
	}
	return nil
}

func (r *tracedRun) openTypedData(ctx context.Context) error {
	if len(r.settings.Paths) == 0 || r.group != nil {
		return nil
	}
	return r.ceiling.open(ctx, r.settings, r.settings.Paths)
}

// wantsCeiling is false for a job that was only watched or only loaded, unless its data was named. Ctrl-C ends a watch for good.
func (r *tracedRun) wantsCeiling(ctx context.Context) bool {
	s := r.settings
	if s.Job.Observe {
		return len(s.Paths) > 0 && ctx.Err() == nil
	}
	return len(s.Paths) > 0 || !s.TestIO
}

// measureCeiling comes once the job is gone. The verdict stands without it.
func (r *tracedRun) measureCeiling(ctx context.Context) error {
	if !r.wantsCeiling(ctx) {
		return nil
	}
	err := r.findData(ctx)
	if err == nil {
		err = r.ceiling.measure(ctx, r.out.Settings)
	}
	if r.ceiling.run != nil {
		r.out.ObjectStorage = r.ceiling.out.ObjectStorage
	}
	if err != nil {
		if ctx.Err() == nil {
			warnings.Add(r.out, "The machine's limit was not measured, since %v.", err)
		}
		return ctx.Err()
	}
	found := r.ceiling.out
	r.out.Dataset, r.out.Storage, r.out.Pipeline = found.Dataset, found.Storage, found.Pipeline
	r.out.Settings.Recipe, r.out.Settings.Order, r.out.Settings.Cache = found.Settings.Recipe, found.Settings.Order, found.Settings.Cache
	r.out.Settings.Seed, r.out.Settings.TrialSeconds = found.Settings.Seed, found.Settings.TrialSeconds
	return nil
}

func (r *tracedRun) findData(ctx context.Context) error {
	switch {
	case r.group != nil:
		return errors.New("the job has an iobound for each task; run iobound DATA under the same launcher for it")
	case r.ceiling.run != nil:
		return nil
	}
	const fix = "name the data set before the --"
	found, err := r.session.Data()
	if err != nil {
		return fmt.Errorf("%w; %s", err, fix)
	}
	opening, cancel := context.WithTimeout(ctx, maxFoundOpenTime)
	defer cancel()
	if err = r.ceiling.open(opening, r.settings, slices.Clone(found.Paths)); errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("listing %s took over %v; %s", found.Paths[0], maxFoundOpenTime, fix)
	}
	if err != nil {
		return err
	}
	if err := found.CheckSamples(r.ceiling.source.data.Info().ImagesPerSample); err != nil {
		return fmt.Errorf("%w; %s", err, fix)
	}
	return nil
}
