package traced

import (
	"encoding/json"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/testkit"
)

// scriptedJob answers its nth command with a window of 16 batches that took n seconds, in which its workers made so many.
func scriptedJob(t *testing.T, made ...float64) *training {
	t.Helper()
	var answers strings.Builder
	for i, batches := range made {
		testkit.Check(t, json.NewEncoder(&answers).Encode(reply{Images: 16, Batches: 16, Seconds: float64(i + 1), MadeBatches: batches}))
	}
	ours, theirs := net.Pipe()
	t.Cleanup(func() { testkit.Check(t, ours.Close()) })
	go func() { _, _ = io.Copy(io.Discard, theirs) }()
	p := &process{conn: ours, decoder: json.NewDecoder(strings.NewReader(answers.String()))}
	exited := make(chan struct{})
	j := &job{own: []*process{p}, limit: time.Minute, exited: exited, stop: func() { close(exited) }}
	return &training{job: j, stepsPerBatch: 1, stepSeconds: 0.1}
}

func TestNoTrialIsTimedWhileTheQueuesFill(t *testing.T) {
	for name, c := range map[string]struct {
		workers int
		made    []float64
		first   float64
	}{
		"the loader is the limit": {16, []float64{16, 16, 16}, 2},
		"the loader is ahead":     {16, []float64{32, 19, 16, 16, 16}, 4},
		"the queues are endless":  {16, []float64{32, 32, 32, 32, 32, 32}, maxFillingRounds + 1},
		"there is no queue":       {0, []float64{0, 0}, 1},
	} {
		job, s := scriptedJob(t, c.made...), &source{DataLoader: result.DataLoader{Workers: c.workers}}
		for _, want := range []float64{c.first, c.first + 1} {
			got, _, err := job.live(t.Context(), s, time.Second)
			if err != nil || got.Seconds != want {
				t.Errorf("%s: a trial is window %v, want %v (%v)", name, got.Seconds, want, err)
			}
		}
	}
}
