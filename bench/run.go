package bench

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader"
)

const (
	// Storage and the sweep get trials a quarter as long, and the sweep at most three of them.
	shortTrialShare = 4
	sweepTrials     = 3
	maxSweepPoints  = 5
	// sweepBatchLimit drops a point that nobody asked for if one batch would take longer.
	sweepBatchLimit = 3 * time.Second
)

// runner is the state that the measurements of one run share.
type runner struct {
	data     *loader.Dataset
	config   Config
	cpus     int
	order    *order
	failures *failures

	// shape and slotBytes come from the preview.
	shape     [3]int
	slotBytes int

	plannedTrials, timedTrials int
	// cached is whether the whole data set had been read when timing began.
	cached bool
}

// Run measures a data set. On engine go it lowers GOMAXPROCS for as long as it measures
// fewer workers than that.
func Run(ctx context.Context, data *loader.Dataset, config Config) (*result.Result, error) {
	info := data.Info()
	r := &runner{data: data, cpus: host.CPUs(), failures: newFailures()}
	var err error
	if r.config, err = config.complete(info, r.cpus); err != nil {
		return nil, err
	}
	out := r.describe(info)
	r.order = newOrder(r.config.Order, info, data.Units(), r.config.Seed)
	// What can fail quickly goes first, before any GPU time is spent.
	if err := r.preview(ctx); err != nil {
		return nil, err
	}
	if err := r.chooseBatchSize(); err != nil {
		return nil, err
	}
	out.Settings = r.config.settings(r.shape)
	if config.Dump != nil {
		if out.Dumped, err = r.dump(ctx); err != nil {
			return nil, err
		}
	}
	var demandWarnings []string
	if config.Demand != nil {
		if out.Demand, demandWarnings, err = config.Demand(ctx, r.shape[1], r.shape[2]); err != nil {
			return nil, err
		}
	}
	if err = r.measureAll(ctx, out); errors.Is(err, errNowCached) {
		err = r.measureAll(ctx, out)
	}
	if err != nil {
		return nil, err
	}
	r.failures.report(&out.Pipeline)
	out.Verdict = result.Judge(out)
	out.Warnings = append([]string{}, slices.Concat(demandWarnings, r.warnings(out), info.Warnings)...)
	return out, nil
}

func (r *runner) describe(info loader.Info) *result.Result {
	out := &result.Result{
		Format:  result.Format,
		Started: time.Now().UTC().Truncate(time.Second),
		Dataset: result.Dataset{
			Kind: info.Kind, Layout: info.Layout, Paths: info.Paths, Set: info.Set, Root: info.Root,
			Images: info.Images, Estimated: info.Estimated, Bytes: info.Bytes, Generated: r.config.Generated,
		},
		Host:     result.Host{CPUs: r.cpus, CPUModel: host.CPUModel(), Platform: runtime.GOOS + "/" + runtime.GOARCH},
		Pipeline: result.Pipeline{Engine: r.config.Decode.Engine, Library: decode.Library(r.config.Decode.Engine)},
	}
	if r.config.Generated {
		out.Dataset.Paths = nil
	}
	return out
}

// measureAll measures every stage in one state of the page cache, or returns errNowCached.
func (r *runner) measureAll(ctx context.Context, out *result.Result) error {
	withStorage := r.config.Demand != nil && !r.data.Info().InMemory
	stages := r.pipelineStages()
	if withStorage {
		reading := stage{name: "storage", layout: r.layout(r.cpus), trials: r.config.Trials, duration: r.shortTrial()}
		reading.layout.readOnly = true
		stages = slices.Insert(stages, 0, reading)
	}
	r.timedTrials, r.plannedTrials = 0, 0
	for _, s := range stages {
		r.plannedTrials += s.trials
	}
	if r.config.Loader != nil {
		r.plannedTrials += r.config.Trials
	}
	asked := slices.Max(r.config.Workers)
	var sweep []result.Point
	for _, s := range stages {
		if len(sweep) > 0 && r.tooSlowToSweep(s.layout.workers, sweep[len(sweep)-1]) {
			continue
		}
		point, err := r.measure(ctx, s)
		switch {
		case err != nil:
			return err
		case s.layout.readOnly && r.cached:
			out.Storage = &result.Storage{Warm: &point.Rate}
		case s.layout.readOnly:
			out.Storage = &result.Storage{AsFound: &point.Rate}
		default:
			if sweep = append(sweep, point); point.Workers == asked {
				out.Pipeline.Point = point
			}
		}
	}
	slices.Reverse(sweep)
	if out.Pipeline.Sweep = sweep; r.config.Loader != nil {
		return r.measureLoader(ctx, out)
	}
	return nil
}

func (r *runner) shortTrial() time.Duration { return max(r.config.Duration/shortTrialShare, 1) }

// pipelineStages lists the worker counts to measure, falling. The most that were asked for
// get full trials and so, since a verdict is about the whole machine, does one worker a CPU.
func (r *runner) pipelineStages() (stages []stage) {
	counts, asked := slices.Clone(r.config.Workers), slices.Max(r.config.Workers)
	deciding := asked
	if r.config.Demand != nil {
		deciding = max(asked, r.cpus)
		counts = append(counts, deciding)
		for n := 1; n < deciding && len(r.config.Workers) == 1; n *= 2 {
			if n<<maxSweepPoints >= deciding {
				counts = append(counts, n)
			}
		}
	}
	slices.Sort(counts)
	for _, workers := range slices.Backward(slices.Compact(counts)) {
		s := stage{name: human.Count(workers, "worker"), layout: r.layout(workers), trials: r.config.Trials, duration: r.config.Duration}
		if workers != asked && workers != deciding {
			s.trials, s.duration = min(s.trials, sweepTrials), r.shortTrial()
		}
		stages = append(stages, s)
	}
	return stages
}

// tooSlowToSweep projects a batch's time from the point measured just before.
func (r *runner) tooSlowToSweep(workers int, previous result.Point) bool {
	rate := previous.ImagesPerSec * float64(workers) / float64(previous.Workers)
	return !slices.Contains(r.config.Workers, workers) && float64(r.config.BatchSize)/rate > sweepBatchLimit.Seconds()
}
