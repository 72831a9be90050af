package job

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/iobound/iobound/bench/internal/meter"
	"github.com/iobound/iobound/bench/internal/pagecache"
	"github.com/iobound/iobound/bench/internal/stop"
	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/rates"
)

const (
	// fewLaunches are enough to show how launches differ.
	fewLaunches = 3
	// A command that takes longer than slowStart to give a rate is launched only once, unless a guard needs more.
	slowStart = 20 * time.Second
)

// commandLoader times the user's own loader. It cannot be paused without spoiling its own clock, so each trial is a launch.
type commandLoader struct {
	*Job
	part *trial.Part
	// launches are the command's, and oldLaunches those of OldLoader.
	launches, oldLaunches []*result.Loader
	// more is the command with a worker for each CPU, once that was tried.
	more *result.Loader
}

func (l *commandLoader) Start(_ context.Context, h meter.Harness) (*trial.Part, error) {
	l.part = &trial.Part{Meter: trial.Once(l.launchBoth), Patient: true, AfterTrial: l.record}
	switch {
	case l.Guarded:
		l.part.Length, l.part.Planned = l.guardedSpan(), max(2, l.Trials)
		if l.part.Length > l.TrialTime {
			l.part.Planned = min(l.part.Planned, fewLaunches)
		}
	case l.Out.Demand != nil && h.Cache.State == pagecache.Warm && l.Trials >= fewLaunches:
		l.part.Length, l.part.Planned = l.span()/fewLaunches, fewLaunches
	default:
		// Where training reads the disk, a second launch might find what the first left in the page cache.
		l.part.Length, l.part.Planned = l.span(), 1
	}
	return l.part, nil
}

// guardedSpan follows the baseline's, since a loader's first seconds are often not like its later ones.
func (l *commandLoader) guardedSpan() time.Duration {
	if l.BaselineSpan > 0 && !l.OldLoader.Given() {
		return min(l.BaselineSpan, l.Limit)
	}
	return l.TrialTime
}

// workers is how many the command has, or zero if that is not known.
func (l *commandLoader) workers() int {
	if strings.Contains(l.Loader.Command+l.OldLoader.Command, WorkersMark) {
		return cmp.Or(l.LoaderWorkers, l.Out.Pipeline.Workers)
	}
	return l.LoaderWorkers
}

// launchBoth lets an older command go first every other time, so that neither always finds what the other left in the page cache.
func (l *commandLoader) launchBoth(ctx context.Context) (result.Trial, error) {
	type turn struct {
		source Source
		into   *[]*result.Loader
	}
	turns := []turn{{l.Loader, &l.launches}}
	if l.OldLoader.Given() {
		turns = slices.Insert(turns, len(l.launches)%2, turn{l.OldLoader, &l.oldLaunches})
	}
	for _, t := range turns {
		launched, reading, err := l.launch(ctx, t.source, l.workers(), l.part.Length)
		if err != nil {
			return result.Trial{}, err
		}
		if len(*t.into) == 0 || launched.Unfinished != "" {
			l.warnOfReading(t.source, reading)
		}
		*t.into = append(*t.into, launched)
	}
	return wholeLaunch(l.launches[len(l.launches)-1]), nil
}

func (l *commandLoader) record() {
	if first := l.launches[0]; !l.Guarded && len(l.launches) == 1 && slices.Max(append(first.StartSeconds, 0)) > slowStart.Seconds() {
		l.part.Planned = 1
	}
	loader := *oneTrialEach(l.launches)
	if loader.Unfinished != "" && l.Group == nil {
		l.part.Planned = len(l.launches) // each further launch might wait for the time limit too
	}
	loader.Baseline = oneTrialEach(l.oldLaunches)
	loader.MoreWorkers = l.more
	loader.Rate = rates.WithDrift(loader.Rate)
	l.Out.Loader = &loader
}

func (l *commandLoader) Finish(ctx context.Context, h meter.Harness) error {
	if !strings.Contains(l.Loader.Command, WorkersMark) {
		return nil
	}
	if wanted, err := l.wantsMoreWorkers(); !wanted || err != nil {
		return err
	}
	l.Progress.Wait("trying more workers")
	before, launchedBefore := l.launcher(l.workers())
	after, launchedAfter := l.launcher(l.Out.Host.CPUs)
	repeatable, err := l.Group.Any("launching again", len(l.launches) > 1)
	switch {
	case err != nil:
	case repeatable:
		err = stop.Compare(ctx, h.Loop, before, after)
	default:
		err = h.Loop.Run(ctx, []*trial.Part{after}, trial.AtLeast(1, after))
	}
	if err != nil {
		return err
	}
	l.more = new(*oneTrialEach(*launchedAfter))
	l.more.Baseline = oneTrialEach(*launchedBefore)
	if !repeatable {
		l.more.Rate = rates.WithDrift(l.more.Rate) // it was measured at another time
	}
	l.record()
	return nil
}

// launcher is a part that launches the command with some workers.
func (l *commandLoader) launcher(workers int) (*trial.Part, *[]*result.Loader) {
	var launches []*result.Loader
	launch := func(ctx context.Context) (result.Trial, error) {
		launched, _, err := l.launch(ctx, l.Loader, workers, l.part.Length)
		if err != nil {
			return result.Trial{}, err
		}
		launches = append(launches, launched)
		return wholeLaunch(launched), nil
	}
	return &trial.Part{Meter: trial.Once(launch), Length: l.part.Length, Patient: true}, &launches
}

func (l *commandLoader) Close() {}
