package traced

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/iobound/iobound/bench/result"
)

func TestATrialSpansWholeRoundsOrWholeEpochs(t *testing.T) {
	for _, c := range []struct {
		epoch int
		want  window
	}{{0, window{9, 96, 0}}, {5000, window{9, 96, 105}}, {30, window{9, 90, 0}}, {4, window{4, 100, 0}}} {
		s := source{DataLoader: result.DataLoader{Workers: 8, PrefetchFactor: 2, EpochBatches: c.epoch}}
		if got := s.plan(time.Second, 0.0101); got != c.want {
			t.Errorf("an epoch of %d: %+v, want %+v", c.epoch, got, c.want)
		}
	}
}

func TestATrialGoesByTheWorkersPace(t *testing.T) {
	rank := func(made, waited float64) reply {
		return reply{Batches: 16, Seconds: 2, MadeBatches: made, WaitSeconds: waited}
	}
	for name, c := range map[string]struct {
		all                replies
		aloneSeconds, want float64
	}{
		"a backlog shrank":          {replies{rank(10, 0)}, 0.1, 3.2},
		"a backlog grew":            {replies{rank(20, 1)}, 0.1, 1.6},
		"it grew, with little wait": {replies{rank(20, 0.25)}, 0.1, 1.75},
		"nothing was counted":       {replies{rank(0, 1)}, 0.1, 2},
		"the workers were held up":  {replies{rank(4, 1)}, 0.1, 2},
		"the workers are far ahead": {replies{rank(15, 0)}, 0.05, 2},
		"one of two ranks counts":   {replies{rank(0, 0), rank(24, 1)}, 0.1, 1.6},
	} {
		s := source{aloneSeconds: c.aloneSeconds}
		if got := s.trial(window{}, c.all, 0.1).Seconds; got != c.want {
			t.Errorf("%s: %v s, want %v", name, got, c.want)
		}
	}
}

func TestKeepingTheWorkersIsTriedOnlyWhereItCouldGain(t *testing.T) {
	for _, c := range []struct {
		epoch        int
		startSeconds float64
		want         bool
	}{{1000, 1, false}, {1000, 10, true}, {30, 0, true}, {0, 0, true}} {
		s := source{DataLoader: result.DataLoader{Workers: 8, PrefetchFactor: 2, EpochBatches: c.epoch}, startSeconds: c.startSeconds, aloneSeconds: 0.1}
		if got := s.turnsCount(defaultLength); got != c.want {
			t.Errorf("%+v: %v", c, got)
		}
	}
}

func TestTheDataIsFoundFromTheFilesThatWereRead(t *testing.T) {
	for files, want := range map[string]string{
		"/d/train/cat/a.JPEG /d/train/dog/b.png /usr/lib/x.py": "[/d/train]",
		"/d/train/a.jpg /d/train2/b.jpg":                       "[/d]",
		"/d/s-1.tar /d/s-0.tar /d/s-1.tar":                     "[/d/s-0.tar /d/s-1.tar]",
		"/home/a/x/a.jpg /home/b/y/b.jpg":                      "not seen",
		"/a/a.jpg /b/b.jpg":                                    "not seen",
		"/d/all.h5":                                            "not seen",
	} {
		found, err := findData(events{{Files: strings.Fields(files)}}, profile{opensPerImage: 1})
		paths := found.Paths
		if got := fmt.Sprint(paths, err); !strings.Contains(got, want) {
			t.Errorf("%s: %s, want %s", files, got, want)
		}
	}
	pairs, err := findData(events{{Files: []string{"/d/images/a.jpg", "/d/masks/a.png"}}}, profile{opensPerImage: 2})
	for imagesPerSample, agrees := range map[float64]bool{0: false, 1.9: true, 2: true, 3: false} {
		if err != nil || (pairs.CheckSamples(imagesPerSample) == nil) != agrees {
			t.Errorf("a job that opens two images for a sample, and data with %v: %v, %v", imagesPerSample, err, pairs.CheckSamples(imagesPerSample))
		}
	}
}

func TestWaitingIsToldApartFromComputing(t *testing.T) {
	p := newProfile(events{{Images: 10, Steps: []timedStep{
		{Name: "decode", Kind: "decode", CPUSeconds: 0.02, WaitSeconds: 0.05},
		{Name: "Set.__getitem__", Kind: "other", CPUSeconds: -0.001, WaitSeconds: 0.03},
	}}}, 1)
	wantSteps(t, p, "read read 5 5 0.5", "waiting in Set.__getitem__ read 3 3 0.3", "decode decode 2 0 0.2")
}

func TestWaitingForOthersToComputeIsComputing(t *testing.T) {
	const lock = "waiting for a lock other 1 1 0.1"
	asleep := []string{"waiting in Set.__getitem__ read 9 9 0.9", lock}
	partly := []string{"waiting in Set.__getitem__ read 7 7 0.7", "Set.__getitem__ other 2 0 0.2", lock}
	computing := []string{"Set.__getitem__ other 9 0 0.9", lock}
	for name, c := range map[string]struct {
		batch         event
		cpusPerWorker float64
		want          []string
	}{
		"a program":                   {event{ProgramSeconds: 0.02}, 8, partly},
		"threads on one CPU":          {event{HelperSeconds: 0.1, AwaitedThreads: 8}, 1, computing},
		"one thread, with spare CPUs": {event{HelperSeconds: 0.1, AwaitedThreads: 1}, 8, computing},
		"threads on five CPUs":        {event{HelperSeconds: 0.1, AwaitedThreads: 8}, 5, partly},
		"threads of a pinned worker":  {event{HelperSeconds: 0.1, AwaitedThreads: 8, CPUs: []int{3}}, 8, computing},
		"a native pool that spins":    {event{HelperSeconds: 0.1}, 1, asleep},
	} {
		t.Run(name, func(t *testing.T) {
			c.batch.Images = 10
			c.batch.Steps = []timedStep{{Name: "Set.__getitem__", Kind: "other", WaitSeconds: 0.09}, {Name: lockStep, Kind: "other", WaitSeconds: 0.01}}
			wantSteps(t, newProfile(events{c.batch}, c.cpusPerWorker), c.want...)
		})
	}
}

func TestWorkersShareTheCPUsThatTheyMayRunOn(t *testing.T) {
	narrow := events{{CPUs: []int{0, 1, 2}}, {CPUs: []int{2, 3}}}
	for name, c := range map[string]struct {
		nodes, workers int
		timed          events
		want           float64
	}{
		"no affinity is known":   {1, 2, nil, 8},
		"a narrowed one":         {1, 2, narrow, 2},
		"no workers":             {1, 0, narrow, 4},
		"numbers of other nodes": {2, 2, narrow, 8},
	} {
		out := &result.Result{Trace: &result.Trace{CPUs: 16}, Loader: &result.Loader{Workers: 64}, Cluster: &result.Cluster{Nodes: c.nodes}}
		if got := cpusPerWorker(out, &result.Loader{Workers: c.workers, Processes: 1}, c.timed); got != c.want {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}

func TestAWiderAffinityIsTriedWhereTheWorkersCouldUseIt(t *testing.T) {
	for _, c := range []struct {
		workers              int
		allowed, helperShare float64
		want                 bool
	}{{8, 1, 0, true}, {8, 8, 0, false}, {8, 8, 1, true}, {8, 16, 1, false}, {32, 16, 0, false}, {8, 0, 1, false}} {
		trace := &result.Trace{DataLoader: result.DataLoader{Workers: c.workers}, Ranks: []result.JobRank{{}}, CPUs: 16, WorkerCPUs: c.allowed}
		first := candidates(trace, profile{helperShare: c.helperShare}, false, false)[0]
		if got := first.Name == "affinity"; got != c.want {
			t.Errorf("%+v: %s comes first", c, first.Name)
		}
	}
}

// wantSteps takes each step's name, kind, milliseconds, milliseconds asleep and share.
func wantSteps(t *testing.T, p profile, want ...string) {
	t.Helper()
	var got []string
	for _, s := range p.steps {
		got = append(got, fmt.Sprintf("%s %s %.2g %.2g %.2g", s.Name, s.Kind, s.MillisPerImage, s.WaitMillis, s.Share))
	}
	if !slices.Equal(got, want) {
		t.Errorf("%q, want %q", got, want)
	}
}

func TestTheWorkersThatAreTried(t *testing.T) {
	for _, c := range []struct {
		workers     int
		cpus, waits float64
		want        int
	}{{0, 16, 0, 16}, {4, 16, 0, 16}, {16, 16, 0, 24}, {64, 8, 0, 8}, {4, 4, 0.75, 16}, {16, 16, 1, 64}} {
		if got := betterWorkers(c.workers, c.cpus, c.waits); got != c.want {
			t.Errorf("%+v: %d", c, got)
		}
	}
}

// The log is the job's to write, and a full disk may cut it anywhere.
func FuzzEvents(f *testing.F) {
	f.Add([]byte(`{"kind": "hello", "label": "1", "process": "1", "hello": {"workers": 2, "batch_size": 4}}
{"kind": "span", "label": "1", "images": 8, "work_seconds": 0.1, "wait_seconds": 0.3, "trained": true}
{"kind": "span", "label": "1", "epoch": 1, "images": 8, "work_seconds": 0.1, "wait_seconds": 0.2, "trained": true}
{"kind": "steps", "label": "1", "images": 4, "steps": [{"name": "A", "kind": "transform", "cpu_seconds": 0.1}], "files": ["/a/b/c.jpg"]}
{"kind": "sp`))
	f.Fuzz(func(t *testing.T, text []byte) {
		seen, out := parseEvents(text), &result.Result{}
		_, _ = findData(seen, newProfile(seen, 1))
		if (Request{}).summarise(seen, nil, out) != nil {
			return
		}
		if v := result.Judge(out); math.IsNaN(v.GPUWaitShare) || v.GPUWaitShare < 0 || v.GPUWaitShare > 1 {
			t.Errorf("it waits %v of the time", v.GPUWaitShare)
		}
	})
}
