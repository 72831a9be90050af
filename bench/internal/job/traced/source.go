package traced

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/iobound/iobound/bench/result"
)

const (
	// An epoch of up to this many trials' length is timed whole.
	shortEpoch = 3
	// After a pause, a round that takes less than this is left untimed, since workers that were asleep come out of it early.
	cheapRound = 500 * time.Millisecond
	// Workers that are this many times as fast as the job keep their queues full, so their pace is only an echo of the job's.
	farAhead = 1.5
)

// source is a loader inside the job: its own, or a copy.
type source struct {
	name string
	result.DataLoader
	// startSeconds is how long its workers take to start for an epoch.
	startSeconds float64
	// aloneSeconds and liveSeconds are its latest time for a batch: alone, and in the job.
	aloneSeconds, liveSeconds float64
	// isSettled is set once it has fed the job for a while.
	isSettled bool
}

// window is a trial's plan, in batches.
type window struct {
	skip, count int
	// room is how many must come without an epoch's turn. It is zero if turns are timed as they come.
	room int
}

// round is how many batches there are in a round, in which each worker gives one.
func (s *source) round() int { return max(1, s.Workers) }

// plan spans whole rounds, or whole epochs where those are short. A part of either would mislead.
func (s *source) plan(length time.Duration, batchSeconds float64) window {
	spanning := func(unit int) int {
		const most = 1e6
		return unit * int(min(max(1, math.Round(length.Seconds()/(float64(unit)*batchSeconds))), most))
	}
	w := window{skip: 2, count: max(2, spanning(s.round()))}
	if float64(s.round())*batchSeconds < cheapRound.Seconds() {
		w.skip = s.round() + 1
	}
	epoch := s.EpochBatches
	switch {
	case epoch == 0:
	case float64(epoch)*batchSeconds <= shortEpoch*length.Seconds() || w.skip+w.count+(s.PrefetchFactor+1)*s.round() > epoch:
		w.skip, w.count = min(w.skip, epoch), max(2, spanning(epoch))
	default:
		w.room = w.skip + w.count
	}
	return w
}

// turnSeconds is what an epoch's turn costs a job with some time for a step: the workers' start, and a round in which the two do not overlap.
func (s *source) turnSeconds(stepSeconds float64) float64 {
	return s.startSeconds + float64(s.Workers)*min(s.aloneSeconds, stepSeconds)
}

// turnsCount is false if starting the workers is nothing beside an epoch, and no trial would meet an epoch's turn.
func (s *source) turnsCount(length time.Duration) bool {
	const negligible = 0.03
	batchSeconds := max(s.aloneSeconds, s.liveSeconds)
	return s.plan(length, batchSeconds).room == 0 || s.startSeconds > negligible*batchSeconds*float64(s.EpochBatches)
}

// trial goes by the workers' pace where they may be the limit, and gives a window that avoided the epoch's turn its share of that.
func (s *source) trial(w window, all replies, stepSeconds float64) result.Trial {
	t := result.Trial{Images: all.images(), Seconds: all.seconds()}
	if farAhead*s.aloneSeconds > stepSeconds {
		t.Seconds = all.pacedSeconds()
	}
	if w.room > 0 {
		t.Seconds += s.turnSeconds(stepSeconds) * float64(all.batches()) / float64(s.EpochBatches)
	}
	return t
}

// learnEpoch is for a data set whose length shows only at its end.
func (s *source) learnEpoch(all replies) {
	if batches := most(all, func(r reply) int { return r.EpochBatches }); batches > 0 {
		s.EpochBatches = batches
	}
}

// variant is a way in which a copy differs from the job's loader.
type variant struct {
	// settings are arguments of DataLoader. change is a name in python/iobound/trace/changes.py, which gets options.
	settings arguments
	change   string
	options  arguments
}

// pipelineSource is how an iobound.Loader is timed: its threads work on one batch, so it has no rounds, and they never restart.
var pipelineSource = result.DataLoader{PersistentWorkers: true}

var errInapplicable = errors.New("it does not suit this data set")

// open starts a copy of the job's loader, and warms it up.
func (j *job) open(ctx context.Context, name string, v variant) (*source, reply, error) {
	s := &source{name: name, DataLoader: j.hellos[0].DataLoader}
	s.EpochBatches = 0
	if workers, ok := v.settings["num_workers"].(int); ok {
		s.Workers = workers
	}
	if factor, ok := v.settings["prefetch_factor"].(int); ok {
		s.PrefetchFactor = factor
	}
	s.PersistentWorkers = s.PersistentWorkers || v.settings["persistent_workers"] == true
	if s.IsPipeline() || v.change == "pipeline" {
		s.DataLoader = pipelineSource
	}
	all, err := j.ask(ctx, "open", arguments{"name": name, "settings": orEmpty(v.settings), "change": v.change, "options": orEmpty(v.options)})
	if err != nil {
		return s, reply{}, err
	}
	if at := slices.IndexFunc(all, func(r reply) bool { return r.Inapplicable }); at >= 0 {
		return s, all[at], cmp.Or(j.closeCopy(ctx, s), errInapplicable)
	}
	s.learnEpoch(all)
	firstBatch := most(all, func(r reply) float64 { return r.FirstBatchSeconds })
	s.aloneSeconds = all.seconds() / float64(s.round())
	if !s.PersistentWorkers {
		s.startSeconds = max(0, firstBatch-all.seconds())
	}
	return s, all[0], nil
}

func orEmpty(a arguments) arguments {
	if a == nil {
		return arguments{}
	}
	return a
}

func (j *job) closeCopy(ctx context.Context, s *source) error {
	_, err := j.ask(ctx, "close", arguments{"name": s.name})
	return err
}

// drain times a copy with no training step.
func (j *job) drain(ctx context.Context, s *source, w window) (replies, error) {
	all, err := j.ask(ctx, "drain", arguments{"name": s.name, "skip": w.skip, "count": w.count, "room": w.room})
	if err == nil {
		s.learnEpoch(all)
		s.aloneSeconds = all.seconds() / float64(w.count)
	}
	return all, err
}
