package traced

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/iobound/iobound/bench/internal/ranks"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/command"
)

// observedTrials is how many stretches a watched run is cut into, for its intervals.
const observedTrials = 12

// Observe runs the job to its own end, and writes what it saw into the result.
// Once the job has run, any error is a *command.Exited.
func Observe(ctx context.Context, q Request, attached command.Attached, out *result.Result) error {
	h, err := newHook()
	if err != nil {
		return err
	}
	defer h.remove()
	attached.Args, attached.Env, attached.Leftovers = q.Command, h.environment("observe"), h.leftovers()
	stopWatching := watchGPUs(context.WithoutCancel(ctx))
	status, err := attached.Run(ctx)
	watched := stopWatching()
	if err != nil {
		return fmt.Errorf("the job is no program that runs here, since %w; after --, give its words as you would type them", err)
	}
	if err := q.summarise(h.events(), watched, out); err != nil {
		return &command.Exited{Status: status, Err: err}
	}
	out.Trace.ExitStatus = status
	return nil
}

// watchedRank is one training process's whole run.
type watchedRank struct {
	Hello        hello
	Spans, Steps events
}

func (q Request) summarise(seen events, watched *result.Watch, out *result.Result) error {
	each, err := ranks.Gather(q.Group, "the job's end", watchedRanks(seen))
	if err != nil {
		return err
	}
	all := slices.Concat(each...)
	if len(all) == 0 {
		return fmt.Errorf("there is no report of the job, since %w", seen.whyUnseen())
	}
	slices.SortStableFunc(all, func(a, b watchedRank) int { return cmp.Compare(a.Hello.Rank, b.Hello.Rank) })
	var hellos []hello
	var timed events
	for _, one := range all {
		hellos = append(hellos, one.Hello)
		timed = append(timed, one.Steps...)
	}
	if err := q.describe(out, hellos); err != nil {
		return err
	}
	out.Trace.Observed, out.Trace.GPUBusyShare = true, busyShare(watched, hellos)
	recordWatched(out, all, hellos)
	compareRanks(out, q.launcher(), func(r result.JobRank) float64 { return 1 - r.WaitShare })
	describeSteps(out, timed, func(rank int) events { return all[rank].Steps })
	warnOfHook(out, seen)
	return nil
}

// watchedRanks takes each process's training loaders. If none trained, it takes those that gave several epochs.
func watchedRanks(seen events) (all []watchedRank) {
	spans := slices.DeleteFunc(seen.of("span"), func(e event) bool { return e.Images <= 0 || !(e.WorkSeconds >= 0 && e.WaitSeconds >= 0) })
	trained := map[string]bool{}
	for _, e := range spans {
		trained[e.Label] = trained[e.Label] || e.Trained
	}
	anyTrained := slices.ContainsFunc(spans, func(e event) bool { return e.Trained })
	spansOf, stepsOf := spans.byLabel(), seen.of("steps", "cpus").byLabel()
	byProcess := map[string]int{}
	for _, e := range seen.of("hello") {
		own := spansOf[e.Label]
		if e.Hello == nil || len(own) == 0 || anyTrained && !trained[e.Label] {
			continue
		}
		at, known := byProcess[e.Process]
		if !known {
			at, byProcess[e.Process] = len(all), len(all)
			all = append(all, watchedRank{Hello: *e.Hello})
			all[at].Hello.Trains = anyTrained
		}
		all[at].append(own, stepsOf[e.Label], e.Began)
	}
	return slices.DeleteFunc(all, func(r watchedRank) bool { return sumOf(r.Spans).WorkSeconds <= 0 })
}

// append adds a loader that came after the rank's others. One that was in use beside them is left out, as its time is theirs.
func (r *watchedRank) append(spans, steps events, began float64) {
	if len(r.Spans) > 0 {
		last := r.Spans[len(r.Spans)-1]
		if began < last.Began {
			return
		}
		for i := range spans {
			spans[i].Epoch += last.Epoch + 1
		}
	}
	r.Spans = append(r.Spans, spans...)
	r.Steps = append(r.Steps, steps...)
}

func sumOf(spans events) (sum event) {
	for _, e := range spans {
		sum.Images += e.Images
		sum.WorkSeconds += e.WorkSeconds
		sum.WaitSeconds += e.WaitSeconds
		sum.HandoverSeconds += min(max(e.HandoverSeconds, 0), e.WaitSeconds)
	}
	return sum
}

func (e event) seconds() float64 { return e.WorkSeconds + e.WaitSeconds }

// stretches joins spans into at most some number of sums, of about equal time.
func stretches(spans events, count int) (sums events) {
	share, start, sofar := sumOf(spans).seconds()/float64(count), 0, 0.0
	for i, e := range spans {
		if sofar += e.seconds(); sofar >= share*float64(len(sums)+1) && len(sums) < count-1 || i == len(spans)-1 {
			sums = append(sums, sumOf(spans[start:i+1]))
			start = i + 1
		}
	}
	return sums
}

// recordWatched goes by the rank that waits most, since the others do their waiting inside a collective.
func recordWatched(out *result.Result, all []watchedRank, hellos []hello) {
	t, waitsMost := out.Trace, 0
	for rank, one := range all {
		sum := sumOf(afterWarmUp(one.Spans))
		t.Ranks[rank].WaitShare = sum.WaitSeconds / sum.seconds()
		t.Ranks[rank].HandoverShare = sum.HandoverSeconds / sum.seconds()
		if t.Ranks[rank].WaitShare > t.Ranks[waitsMost].WaitShare {
			waitsMost = rank
		}
	}
	spans := all[waitsMost].Spans
	var achieved, fed []result.Trial
	for _, sum := range stretches(afterWarmUp(spans), observedTrials) {
		achieved = append(achieved, result.Trial{Images: sum.Images * len(all), Seconds: max(sum.seconds(), 1e-9)})
		fed = append(fed, result.Trial{Images: sum.Images * len(all), Seconds: max(sum.WorkSeconds, 1e-9)})
	}
	out.Achieved = &result.Achieved{Rate: result.Measured(achieved), DataWaitShare: new(t.Ranks[waitsMost].WaitShare)}
	out.Demand = newDemand(result.Measured(fed), "job", hellos)
	out.Demand.Basis = "derived"
	h := hellos[0]
	out.Loader = &result.Loader{
		Rate: result.Rate{ImagesPerSec: out.Achieved.ImagesPerSec, Basis: "derived"}, Source: "job",
		Workers: h.Workers * len(all), Processes: len(all), BatchSize: t.DataLoader.BatchSize, Software: h.Software,
	}
	for _, sum := range stretches(spans, maxTimeline) {
		t.Timeline = append(t.Timeline, sum.JobStep)
	}
	t.Epochs = epochsOf(spans, len(all))
}

// afterWarmUp leaves out the first span, in which the workers start and the first kernels are tuned.
func afterWarmUp(spans events) events {
	const fewest = 4
	if len(spans) < fewest || sumOf(spans[1:]).WorkSeconds <= 0 {
		return spans
	}
	return spans[1:]
}

func epochsOf(spans events, ranks int) (epochs []result.JobEpoch) {
	for len(spans) > 0 {
		end := slices.IndexFunc(spans, func(e event) bool { return e.Epoch != spans[0].Epoch })
		if end < 0 {
			end = len(spans)
		}
		if sum := sumOf(spans[:end]); sum.seconds() > 0 {
			images := sum.Images * ranks
			epochs = append(epochs, result.JobEpoch{
				Images: images, Seconds: sum.seconds(), ImagesPerSec: float64(images) / sum.seconds(), WaitShare: sum.WaitSeconds / sum.seconds(),
			})
		}
		spans = spans[end:]
	}
	return epochs
}
