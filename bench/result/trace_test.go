package result

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

// tracedJob has 8 workers on 8 CPUs, which are at work all of the time.
func tracedJob(achieved, demand float64, steps ...Step) *Result {
	for i := range steps {
		steps[i].MillisPerImage = steps[i].Share * 8000 / achieved
		steps[i].WaitMillis *= steps[i].MillisPerImage
	}
	return &Result{
		Format:   Format,
		Trace:    &Trace{DataLoader: DataLoader{Workers: 8, BatchSize: 64}, Ranks: []JobRank{{}}, CPUs: 8},
		Achieved: &Achieved{Rate: trialsAround(achieved, 0.01, 4), DataWaitShare: new(max(0, 1-achieved/demand))},
		Demand:   &Demand{Rate: trialsAround(demand, 0.01, 4), Source: "replay", GPUs: 1},
		Loader:   &Loader{Rate: trialsAround(achieved, 0.01, 6), Source: "job", Workers: 8, Steps: steps},
	}
}

func elasticJob() *Result {
	return tracedJob(100, 2000, Step{Name: "ElasticTransform", Kind: "transform", Share: 0.82}, Step{Name: "decode", Kind: "decode", Share: 0.18})
}

// sharingJob spends a share of its workers' time asleep in a step, and the rest on Warp.
func sharingJob(step string, share float64) *Result {
	return tracedJob(100, 900, Step{Name: "Warp", Kind: "transform", Share: 1 - share}, Step{Name: step, Kind: "other", Share: share, WaitMillis: 1})
}

// crowdedJob has more workers than its 8 CPUs. They are asleep in a step for a share of their time, and spend the rest on Warp.
func crowdedJob(workers int, step Step) *Result {
	step.WaitMillis = 1
	r := tracedJob(100, 9000, step, Step{Name: "Warp", Kind: "transform", Share: 1 - step.Share})
	r.Loader.Workers, r.Trace.DataLoader.Workers = workers, workers
	rate := 100 * min(float64(workers)/8, 0.9/(1-step.Share))
	r.Achieved.Rate, r.Loader.Rate = trialsAround(rate, 0.01, 4), trialsAround(rate, 0.01, 6)
	return r
}

func (r *Result) withTried(name string, gain float64) *Result {
	rate := r.Achieved.ImagesPerSec
	r.Loader.Tried = append(r.Loader.Tried, Tried{Name: name, Before: trialsAround(rate, 0.01, 4), After: trialsAround(gain*rate, 0.01, 4)})
	return r
}

// withWorkersBusy shortens the steps to a share of the workers' time.
func (r *Result) withWorkersBusy(share float64) *Result {
	for i := range r.Loader.Steps {
		r.Loader.Steps[i].MillisPerImage *= share
		r.Loader.Steps[i].WaitMillis *= share
	}
	return r
}

func (r *Result) with(change func(*Result)) *Result {
	change(r)
	return r
}

func TestTheCauseOfATracedJob(t *testing.T) {
	ceiling := func(rate float64) func(*Result) {
		return func(r *Result) {
			r.Host.CPUs = 8
			r.Pipeline = Pipeline{Point: Point{Rate: around(rate), Workers: 8, CPUMillisPerImage: 8000 / rate}, Engine: "turbo"}
		}
	}
	decoding := func() *Result { return tracedJob(500, 2000, Step{Name: "decode", Kind: "decode", Share: 1}) }
	neverWaits := func(r *Result) { r.Achieved.DataWaitShare = new(0.005) }
	watchedOn := func(cpus float64) func(*Result) {
		return func(r *Result) { r.Trace.Observed, r.Trace.WorkerCPUs = true, cpus }
	}
	for _, c := range []struct {
		want string
		job  *Result
	}{
		{"loader transform", elasticJob().withTried("resize", 1.02).withTried("workers", 1.1)},
		{"loader decode", decoding().with(ceiling(3000))},
		{"loader ", decoding().with(neverWaits).withTried("resize", 1.03)},
		{"loader decode", decoding().with(neverWaits).withTried("resize", 1.6)},
		{"loader transform", elasticJob().with(neverWaits).withTried("resize", 1.03)},
		{"decode decode", decoding().with(ceiling(520))},
		{"loader storage", tracedJob(100, 900, Step{Kind: "read", Share: 0.8, WaitMillis: 0.9}, Step{Kind: "decode", Share: 0.2}).withTried("workers", 4)},
		{"loader decode", tracedJob(100, 900, Step{Kind: "read", Share: 0.8}, Step{Kind: "transform", Share: 0.2})}, // from the page cache
		{"loader collate", tracedJob(100, 900, Step{Kind: "collate", Share: 0.7}, Step{Kind: "decode", Share: 0.3})},
		{"loader workers", decoding().with(func(r *Result) { r.Trace.CPUs = 64 }).withTried("workers", 3.9)},
		{"loader workers", sharingJob(lockStep, 0.25)},
		{"loader transform", sharingJob(lockStep, 0.15)},
		{"loader transform", sharingJob(managerStep, 0.8)},
		{"loader worker_start", elasticJob().withTried("persistent_workers", 2)},
		{"loader threads", elasticJob().withTried("threads", 1.5)},
		{"loader affinity", elasticJob().withTried("affinity", 7)},
		{"loader transform", elasticJob().with(func(r *Result) { r.Trace.WorkerCPUs = 2 }).withTried("affinity", 1)},
		{"loader affinity", elasticJob().with(watchedOn(2))},
		{"loader affinity", elasticJob().withWorkersBusy(0.125).with(watchedOn(2))}, // other processes take half of the two
		{"loader ", tracedJob(100, 900).with(watchedOn(2))},
		{"loader transform", elasticJob().with(watchedOn(7))},
		{"loader transform", elasticJob().with(watchedOn(0))},
		{"loader storage", tracedJob(100, 900, Step{Kind: "read", Share: 0.95, WaitMillis: 1}, Step{Kind: "decode", Share: 0.05}).with(watchedOn(2))},
		{"loader transfer", elasticJob().withWorkersBusy(0.4).with(func(r *Result) { r.Trace.ReceiveShare = 0.95 })},
		{"loader transform", elasticJob().withWorkersBusy(0.9).with(func(r *Result) { r.Trace.ReceiveShare = 0.95 })},
		{"transfer transfer", tracedJob(1000, 1000).withTried("pin_memory", 1.3)},
		{"gpu ", tracedJob(2009, 2052).withTried("pin_memory", 1.01)},
		{"unclear ", elasticJob().with(func(r *Result) {
			r.Achieved.Rate = Measured([]Trial{{Images: 900, Seconds: 1}, {Images: 3000, Seconds: 1}, {Images: 1000, Seconds: 1}, {Images: 2200, Seconds: 1}})
			r.Loader.Rate = r.Achieved.Rate
		})},
		{"unclear ", elasticJob().with(func(r *Result) { r.Trace.Observed, r.Trace.GPUBusyShare = true, new(0.99) })},
	} {
		if v := Judge(c.job); v.Bound+" "+v.Cause != c.want {
			t.Errorf("%s %s, want %s", v.Bound, v.Cause, c.want)
		}
	}
}

func TestWaitsAreToBlameOnlyAsFarAsTheyLeaveCPUsIdle(t *testing.T) {
	for _, c := range []struct {
		workers      int
		step         Step
		cause, basis string
		hidden       bool
	}{
		{8, Step{Kind: "read", Share: 0.7}, "storage", "derived", false},
		{16, Step{Kind: "read", Share: 0.7}, "storage", "derived", false},   // free reads give 1.67x, and no Warp 1.43x
		{14, Step{Kind: "read", Share: 0.6}, "transform", "derived", false}, // 1.43x and 1.67x
		{64, Step{Kind: "read", Share: 0.7}, "transform", "untested", true},
		{256, Step{Kind: "read", Share: 0.89}, "transform", "untested", true},
		{64, Step{Kind: "read", Share: 0.1}, "transform", "derived", false},
		{64, Step{Name: lockStep, Kind: "other", Share: 0.3}, "transform", "untested", true},
	} {
		v := Judge(crowdedJob(c.workers, c.step))
		if v.Cause != c.cause || v.WaitsHidden != c.hidden || v.Fixes[0].Name != "drop_transform" || v.Fixes[0].Basis != c.basis {
			t.Errorf("%+v: %+v", c, v)
		}
	}
	decoding := crowdedJob(64, Step{Name: lockStep, Kind: "other", Share: 0.6})
	decoding.Loader.Steps[1].Kind = "decode"
	if v := Judge(decoding); v.Cause != "decode" {
		t.Errorf("with a lock's waits hidden by decoding: %+v", v)
	}
}

func TestSlowHandoversAreNotBlamedOnTheWorkersSteps(t *testing.T) {
	// It loses a quarter of its time, and the workers mostly read.
	job := func(busy float64, ranks ...JobRank) *Result {
		r := tracedJob(150, 200, Step{Kind: "read", Share: 0.7, WaitMillis: 1}, Step{Name: "Warp", Kind: "transform", Share: 0.3})
		r.Trace.Ranks = ranks
		return r.withWorkersBusy(busy)
	}
	slow, quick := JobRank{WaitShare: 0.25, HandoverShare: 0.22}, JobRank{WaitShare: 0.25, HandoverShare: 0.05}
	const handovers, steps = "transfer: collate untested", "storage: drop_transform derived, pack untested"
	for name, c := range map[string]struct {
		want string
		job  *Result
	}{
		"idle workers":               {handovers, job(0.2, slow)},
		"a loader that is far ahead": {handovers, job(0.2, slow).with(func(r *Result) { r.Loader.Rate = trialsAround(750, 0.01, 6) })},
		"a watched job":              {handovers, job(0.2, slow).with(func(r *Result) { r.Trace.Observed = true })},
		"the rank that waits most":   {handovers, job(0.2, JobRank{}, slow)},
		"another rank":               {steps, job(0.7, JobRank{WaitShare: 0.2, HandoverShare: 0.2}, quick)},
		"busy workers":               {steps, job(0.9, slow)},
		"quick hand-overs":           {steps, job(0.7, quick)},
		"a small part of the loss":   {steps, job(0.7, JobRank{WaitShare: 0.06, HandoverShare: 0.05})},
		"no workers":                 {steps, job(0.7, slow).with(func(r *Result) { r.Trace.DataLoader.Workers = 0 })},
	} {
		v := Judge(c.job)
		if got := v.Cause + ": " + strings.Join(basesOfFixes(v), ", "); got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}

func TestAFedJobWithAnIdleGPUIsBoundByItsTrainingProcess(t *testing.T) {
	for busy, want := range map[float64]bool{0.3: true, 0.95: false} {
		if v := Judge(tracedJob(1000, 1010).with(func(r *Result) { r.Trace.GPUBusyShare = &busy })); v.TrainerBound != want {
			t.Errorf("busy %v: %+v", busy, v)
		}
	}
}

func TestATracedJobIsPromisedOnlyWhatItsOwnLoaderShowed(t *testing.T) {
	v := Judge(elasticJob().withTried("resize", 1.01).withTried("decode", 1.13))
	if len(v.Fixes) != 2 || !slices.Equal(v.NoGain, []string{"resize"}) {
		t.Fatalf("%+v", v)
	}
	for i, want := range []Fix{{Name: "drop_transform", Basis: "derived", Gain: 1 / 0.18}, {Name: "decode", Basis: "measured", Gain: 1.13}} {
		if got := v.Fixes[i]; got.Name != want.Name || got.Basis != want.Basis || math.Abs(got.Gain/want.Gain-1) > 0.02 {
			t.Errorf("%+v, want %+v", got, want)
		}
	}
	if watched := Judge(elasticJob().with(func(r *Result) { r.Trace.Observed = true })).Fixes; len(watched) != 1 || watched[0].Gain != 0 {
		t.Errorf("a job that was only watched got %+v", watched)
	}
}

func TestWorkersThatWaitForEachOtherArePromisedNoDerivedGain(t *testing.T) {
	for _, c := range []struct {
		want []string
		job  *Result
	}{
		{[]string{"decode measured", "lock untested", "drop_transform untested"}, sharingJob(lockStep, 0.25).withTried("decode", 1.2)},
		{[]string{"drop_transform untested"}, sharingJob(managerStep, 0.5)},
		{[]string{"drop_transform derived"}, sharingJob(lockStep, 0.02)},
	} {
		if got := basesOfFixes(Judge(c.job)); !slices.Equal(got, c.want) {
			t.Errorf("%q, want %q", got, c.want)
		}
	}
}

func TestWorkThatATrialSpeaksAgainstIsNeitherBlamedNorPromisedAGain(t *testing.T) {
	// These are the rates and shares of a Hugging Face Trainer job.
	job := func(waitShare float64) *Result {
		r := tracedJob(1763, 1963,
			Step{Name: "decode", Kind: "decode", Share: 0.42}, Step{Name: "RandomResizedCrop", Kind: "transform", Share: 0.28},
			Step{Name: "ToTensor", Kind: "transform", Share: 0.16}, Step{Name: "collate", Kind: "collate", Share: 0.14})
		r.Achieved.DataWaitShare = &waitShare
		return r
	}
	noisy := func(r *Result) {
		r.Loader.Tried[0].After = Measured([]Trial{{Images: 1500, Seconds: 1}, {Images: 2300, Seconds: 1}, {Images: 1600, Seconds: 1}, {Images: 2200, Seconds: 1}})
	}
	jitter := func(r *Result) {
		r.Loader.Steps[1].Name, r.Loader.Steps[1].Share, r.Loader.Steps[0].Share = "ColorJitter", 0.5, 0.2
	}
	for name, c := range map[string]struct {
		want string
		job  *Result
	}{
		"smaller images were no help":    {": gpu_normalize untested", job(0.005).withTried("resize", 1.02)},
		"or none that is sure":           {": gpu_normalize untested", job(0.005).withTried("resize", 1).with(noisy)},
		"they helped":                    {"transform: resize measured, gpu_normalize derived", job(0.005).withTried("resize", 1.1)},
		"they were not tried":            {"transform: gpu_normalize derived", job(0.005)},
		"batches come late":              {"transform: gpu_normalize derived", job(0.1).withTried("resize", 1.02)},
		"a transform outweighs decoding": {"transform: drop_transform derived, gpu_normalize untested", job(0.005).with(jitter).withTried("resize", 1.02)},
	} {
		v := Judge(c.job)
		if got := v.Cause + ": " + strings.Join(basesOfFixes(v), ", "); got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}

func basesOfFixes(v *Verdict) (each []string) {
	for _, f := range v.Fixes {
		each = append(each, f.Name+" "+f.Basis)
	}
	return each
}

func TestNoFixPromisesATracedJobMoreThanFreeData(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		achieved, share := 300+3000*rng.Float64(), rng.Float64()
		r := tracedJob(achieved, achieved*math.Exp(2*rng.Float64()-0.1), Step{Name: "Warp", Kind: "transform", Share: share}, Step{Kind: "decode", Share: 1 - share})
		r.withTried("workers", math.Exp(3*rng.Float64()-0.5)).withTried("resize", 1+rng.Float64())
		r.Loader.Tried[1].Alone = true
		r.Verdict = Judge(r)
		for _, f := range r.Verdict.Fixes {
			if f.PredictedImagesPerSec > 1.001*r.Demand.ImagesPerSec || !(1 < f.Interval[0] && f.Interval[0] <= f.Gain && f.Gain <= f.Interval[1]) {
				t.Fatalf("%+v, with a demand of %v", f, r.Demand.ImagesPerSec)
			}
		}
		testkit.Check(t, r.Write(&bytes.Buffer{}))
	}
}

func TestTheLoaderFixPromisesNoMoreThanItReached(t *testing.T) {
	// The job's own loader had slowed down by the time of the fix, which then ran into the GPU's limit.
	r := tracedJob(2400, 4800, Step{Name: "decode", Kind: "decode", Share: 1})
	r.Loader.Tried = []Tried{{Name: "loader", Before: trialsAround(1900, 0.01, 4), After: trialsAround(5000, 0.01, 4)}}
	if f := Judge(r).Fixes[0]; math.Abs(f.PredictedImagesPerSec/5000-1) > 0.01 || f.Interval[0] > f.Gain || f.Gain > f.Interval[1] {
		t.Errorf("%+v", f)
	}
}

func TestTheGuardNamesTheStepThatSlowed(t *testing.T) {
	job := func(blur float64) *Result {
		whole := 6 + blur
		return tracedJob(8000/whole, 9000, Step{Name: "decode", Kind: "decode", Share: 6 / whole}, Step{Name: "Blur", Kind: "transform", Share: blur / whole})
	}
	if g := Check(job(2), job(2), Limits{}); g.Outcome != "pass" {
		t.Errorf("%+v", g)
	}
	testkit.WantText(t, findingOf(t, Check(job(2), job(6), Limits{}), "loader").Reason, "Blur takes 6 ms per image, against 2")
	if g := Check(guarded(), job(2), Limits{}); g.Outcome != "undecided" || len(g.Unlike) != 1 {
		t.Errorf("against a run without a job: %+v", g)
	}
}

func TestASavedTraceOpensWholeAndADamagedOneIsRefused(t *testing.T) {
	saved := testkit.Read(t, "testdata/format1_trace.json")
	r, err := Read(bytes.NewReader(saved))
	testkit.Check(t, err)
	var again bytes.Buffer
	testkit.Check(t, r.Write(&again))
	if !bytes.Equal(again.Bytes(), saved) {
		t.Error("it is not the same once it is read and written")
	}
	for key, want := range map[string]string{"loader": "its loader", "achieved": "its achieved", "ranks": "its trace"} {
		_, err := Read(strings.NewReader(strings.ReplaceAll(string(saved), `"`+key+`":`, `"gone":`)))
		testkit.WantError(t, err, want)
	}
}
