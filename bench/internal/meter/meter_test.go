package meter

import (
	"context"
	"errors"
	"math"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iobound/iobound/bench/internal/benchtest"
	"github.com/iobound/iobound/bench/internal/pagecache"
	"github.com/iobound/iobound/bench/internal/pipeline"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/testkit"
)

func TestStallsAreLaidOnTheTimeline(t *testing.T) {
	p := summarise([]stall{{500 * time.Millisecond, 2250 * time.Millisecond}, {59 * time.Second, time.Minute}}, time.Minute)
	if line := p.Timeline; line[0] != 0.5 || line[1] != 1 || line[2] != 0.25 || line[3] != 0 || line[59] != 1 || math.Abs(p.WaitShare-2.75/60) > 1e-9 || p.LongestStallSeconds != 1.75 {
		t.Errorf("%+v", p)
	}
}

// steadySource finishes a batch some time after the last one was taken.
type steadySource struct {
	every time.Duration
	due   time.Time
}

func (s *steadySource) Next(<-chan struct{}) (*pipeline.Batch, error) {
	s.due = s.due.Add(s.every)
	time.Sleep(time.Until(s.due))
	return &pipeline.Batch{Finished: s.due}, nil
}

func (*steadySource) Release(*pipeline.Batch) {}

func TestAPacedConsumerWaitsForWhatTheSupplyLacks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for every, want := range map[time.Duration]float64{50 * time.Millisecond: 0, 400 * time.Millisecond: 0.75} {
			paced, err := Harness{}.pace(t.Context(), &steadySource{every, time.Now()}, 100*time.Millisecond, time.Minute)
			testkit.Check(t, err)
			if math.Abs(paced.WaitShare-want) > 0.002 {
				t.Errorf("with a batch every %v it waits %v of the time, want %v", every, paced.WaitShare, want)
			}
		}
	})
}

func TestCPUTimeIsMeasuredInEveryTrial(t *testing.T) {
	var u usage
	start := time.Now()
	// The second trial is half as fast, since it gets one CPU and not two. Between the trials, other work runs.
	u.add(clocks{at: start}, clocks{at: start.Add(time.Second), cpu: 2 * time.Second})
	u.add(clocks{at: start.Add(time.Minute), cpu: time.Minute}, clocks{at: start.Add(61 * time.Second), cpu: 61 * time.Second})
	point := result.Point{Workers: 2, Rate: result.Measured([]result.Trial{{Images: 1000, Seconds: 1}, {Images: 500, Seconds: 1}})}
	u.describe(&point, false)
	if point.CPUMillisPerImage != 2 {
		t.Errorf("%v ms of CPU per image, want 2", point.CPUMillisPerImage)
	}
}

// tinyMeter decodes a few tiny images with one worker, in trials of some length.
func tinyMeter(t *testing.T, length time.Duration) *Meter {
	t.Helper()
	data := benchtest.Open(t, testkit.Files(t, testkit.Levels(8)))
	w := pipeline.Workload{Data: data, Decode: benchtest.Tiny(t), CPUs: 1, BatchSize: 4, SlotBytes: 16, Failures: pipeline.NewFailures()}
	h := Harness{Workload: w, Cache: pagecache.New(w, pipeline.NewOrder("shuffle", data.Info(), data.Units(), 1))}
	m := h.Decoding("decoding", 1, pagecache.AsFound, Plan{Length: length, Trials: 1})
	t.Cleanup(m.Close)
	return m
}

func TestATrialThatFindsItsBatchesWaitingStillClocksWork(t *testing.T) {
	// On one processor, the worker runs only once the trial waits for it.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	m := tinyMeter(t, time.Nanosecond)
	testkit.Check(t, m.Resume(t.Context()))
	// Batches pile up, as they do while the consumer has no CPU.
	testkit.Check(t, m.consumer.takeOver())
	time.Sleep(100 * time.Millisecond)
	trial, err := m.Trial(t.Context())
	testkit.Check(t, err)
	m.Trials = append(m.Trials, trial)
	testkit.Check(t, m.Pause(t.Context()))
	if point := m.Point(); m.usage.stream.Busy <= 0 || len(point.Stages) == 0 {
		t.Errorf("%+v", point)
	}
}

func TestAMeterThatIsStoppedBetweenTrialsStillPauses(t *testing.T) {
	m := tinyMeter(t, time.Millisecond)
	ctx, cancel := context.WithCancel(t.Context())
	testkit.Check(t, m.Resume(ctx))
	cancel()
	// The consumer meets the end of the stream before the trial begins.
	m.consumer.stopped <- <-m.consumer.stopped
	if _, err := m.Trial(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("the trial ends with %v", err)
	}
	testkit.Check(t, m.Pause(ctx))
}
