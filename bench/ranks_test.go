package bench

import (
	"context"
	"math"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/iobound/iobound/bench/internal/benchtest"

	"github.com/iobound/iobound/bench/internal/ranks"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/testkit"
)

func TestNoRankRunsAheadAndNoneWorksWhileOneIsAlone(t *testing.T) {
	type event struct {
		rank  int
		stage string
		trial int
	}
	var mu sync.Mutex
	var events []event
	results, config := make([]*result.Result, 4), quick(t)
	config.Cache = "cold"
	data := benchtest.Open(t, testkit.Files(t, testkit.Levels(40)))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0)) // on engine go, each rank lowers it
	benchtest.OnNodes(t, []int{0, 0, 1, 1}, func(ctx context.Context, group *ranks.Group) error {
		shard, err := data.Shard(ctx, group.Rank, group.Size)
		if err != nil {
			return err
		}
		config := config
		config.Progress = func(p Progress) {
			// A trial that runs past its length reports its end more than once.
			trialsDone := p.Done * float64(config.Trials)
			trial := int(math.Ceil(trialsDone)) - 1
			mu.Lock()
			events = append(events, event{group.Rank, p.Stage, trial})
			mu.Unlock()
			if trialsDone == float64(trial+1) {
				// Rank 3 is late for every meeting.
				time.Sleep(time.Duration(group.Rank/3) * 3 * config.Duration)
			}
		}
		r := newRun(config.settings(), group)
		defer r.close()
		r.source.data, r.harness.Decode = shard, config.Decode
		results[group.Rank] = r.out
		return do(ctx, r.prepareWorkload, r.takeTrials)
	})
	latest, alone := 0, -1
	for _, e := range events {
		switch {
		case e.stage == "1 worker" && e.trial < latest:
			t.Fatalf("rank %d was in trial %d after another had begun trial %d", e.rank, e.trial, latest)
		case e.stage == "1 worker" && alone >= 0:
			t.Fatalf("rank %d was at work while rank %d was timed alone", e.rank, alone)
		case e.stage == "1 worker":
			latest = e.trial
		case e.stage == "one rank alone":
			alone = e.rank
		}
	}
	var ranksAlone, nodeAlone []int
	for rank, r := range results {
		if len(r.Pipeline.Trials) != config.Trials || r.Dataset.Images != 10 {
			t.Errorf("rank %d: %+v", rank, r)
		}
		if r.Alone != nil && r.Alone.Cold != nil {
			ranksAlone = append(ranksAlone, rank)
		}
		if r.Alone != nil && r.Alone.NodeCold != nil {
			nodeAlone = append(nodeAlone, rank)
		}
	}
	if latest != config.Trials-1 || alone < 0 || len(ranksAlone) != 1 || !slices.Equal(nodeAlone, []int{ranksAlone[0] &^ 1, ranksAlone[0] | 1}) {
		t.Errorf("%d trials; ranks %v read alone, and %v as a node", latest+1, ranksAlone, nodeAlone)
	}
}
