package result

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func around(rate float64) Rate {
	return Rate{ImagesPerSec: rate, Interval: [2]float64{0.95 * rate, 1.05 * rate}}
}

// busyMachine has 8 CPUs that decode 4,000 images a second, and fast storage.
func busyMachine(demand float64) *Result {
	storage := around(50000)
	point := Point{Workers: 8, Rate: around(4000), CPUMillisPerImage: 2}
	return &Result{
		Dataset: Dataset{Images: 80000}, Host: Host{CPUs: 8}, Storage: &Storage{AsFound: &storage},
		Pipeline: Pipeline{Point: point, Engine: "turbo", Sweep: []Point{point}},
		Demand:   &Demand{Rate: Rate{ImagesPerSec: demand}, Source: "stated"},
	}
}

func slowStorage(r *Result) {
	*r.Storage.AsFound, r.Pipeline.Rate, r.Pipeline.StarvedShare = around(1000), around(1010), 0.75
}

func TestVerdicts(t *testing.T) {
	for name, c := range map[string]struct {
		demand    float64
		change    func(*Result)
		want      string
		predicted float64
	}{
		"fast machine":     {3000, func(*Result) {}, "gpu", 3000},
		"slow CPUs":        {5000, func(*Result) {}, "decode", 4000},
		"supply just over": {3900, func(*Result) {}, "unclear overlap", 3900},
		"noisy demand":     {4300, func(r *Result) { r.Demand.Rate = around(4300) }, "unclear overlap", 4000},
		"one trial":        {4800, func(r *Result) { r.Pipeline.Rate = Measured([]Trial{{4000, 1}}) }, "unclear overlap", 4000},
		"two noisy trials": {10, func(r *Result) { r.Pipeline.Rate = Measured([]Trial{{3500, 1}, {4500, 1}}) }, "gpu", 10},
		"in memory":        {5000, func(r *Result) { r.Storage = nil }, "decode", 4000},

		"slow storage":             {3000, slowStorage, "storage", 1000},
		"slow storage, slower GPU": {500, slowStorage, "gpu", 500},
		"storage above the CPUs":   {9000, func(r *Result) { *r.Storage.AsFound = around(5000) }, "decode", 4000},
		"storage that had a good moment": {3000, func(r *Result) {
			slowStorage(r)
			*r.Storage.AsFound = around(2000)
		}, "storage", 1010},
		"and then outran demand": {3000, func(r *Result) {
			slowStorage(r)
			*r.Storage.AsFound = around(6000)
		}, "unclear uneven_reads", 1010},
		"CPUs that would be enough":        {3000, func(r *Result) { r.Pipeline.Rate = around(1500) }, "unclear cpus_unused", 1500},
		"more workers than CPUs wait, too": {9000, func(r *Result) { r.Pipeline.Workers, r.Pipeline.StarvedShare = 64, 0.6 }, "decode", 4000},
		"CPUs taken by another process":    {9000, func(r *Result) { r.Pipeline.Rate = around(1500) }, "decode", 1500},

		"a CPU clock too coarse to tick": {9000, func(r *Result) { r.Pipeline.CPUMillisPerImage = 0 }, "decode", 4000},

		"lower bound cleared": {3000, func(r *Result) { r.Demand.LowerBound = true }, "unclear lower_bound", 3000},
		"lower bound missed":  {5000, func(r *Result) { r.Demand.LowerBound = true }, "decode", 4000},

		"engine go is too slow":        {5000, func(r *Result) { r.Pipeline.Engine = "go" }, "unclear go_engine", 4000},
		"engine go is enough":          {3000, func(r *Result) { r.Pipeline.Engine = "go" }, "gpu", 3000},
		"engine go waits for storage":  {3000, func(r *Result) { slowStorage(r); r.Pipeline.Engine = "go" }, "storage", 1000},
		"PNG might be enough":          {8000, func(r *Result) { r.Pipeline.GoDecoderShare = 0.9 }, "unclear go_decoders", 4000},
		"memory held the workers back": {20000, func(r *Result) { r.Pipeline.MemoryWaitShare = 0.5 }, "unclear memory", 4000},
		"PNG would not be enough":      {20000, func(r *Result) { r.Pipeline.GoDecoderShare = 0.9 }, "decode", 4000},
		"few workers on a big machine": {3000, func(r *Result) { r.Pipeline.Point = Point{Workers: 2, Rate: around(1000), CPUMillisPerImage: 2} }, "gpu", 3000},
	} {
		r := busyMachine(c.demand)
		c.change(r)
		if v := Judge(r); strings.TrimSpace(v.Bound+" "+v.Unclear) != c.want || v.PredictedImagesPerSec != c.predicted {
			t.Errorf("%s: %+v, want %s at %v", name, v, c.want, c.predicted)
		}
	}
}

func TestPredictionsAndAssumptions(t *testing.T) {
	r := busyMachine(16000)
	want := &Verdict{
		Bound: "decode", SlowestStage: "decode", SupplyImagesPerSec: 4000, Workers: 8, PredictedImagesPerSec: 4000,
		GPUWaitShare: 0.75, EpochSeconds: 20, EpochImages: 80000, CoresNeeded: 32, GPUsFed: 0.25, Assumed: []string{},
	}
	if diff := cmp.Diff(want, Judge(r)); diff != "" {
		t.Error(diff)
	}
	r.Demand.Source, r.Demand.GPU, r.Demand.Network, r.Demand.NetworkDefaulted = "reference", "H100", "resnet50", true
	if got := Judge(r).Assumed; !slices.Equal(got, []string{"network: resnet50", "gpu: reference H100"}) {
		t.Errorf("assumed %q", got)
	}
	if r.Demand = nil; Judge(r) != nil {
		t.Error("a verdict without demand")
	}
}

// A change edits the result of busyMachine.
type change func(*Result)

func ownLoader(rate float64) change {
	return func(r *Result) { r.Loader = &Loader{Rate: around(rate), Source: "command"} }
}

func stockLoader(rate, cpus float64) change {
	return func(r *Result) {
		r.Loader = &Loader{Rate: around(rate), Source: "torch", Workers: 8, CPUsUsed: cpus}
		r.Demand.Source, r.Demand.CPUsUsed = "probe", 2
	}
}

func copies(rate float64) change {
	return func(r *Result) { r.Transfer, r.Demand.Source = &Transfer{Rate: around(rate)}, "probe" }
}

// job adds a log, with a data timer if a share of waiting is given.
func job(rate float64, waiting ...float64) change {
	return func(r *Result) {
		if r.Achieved = (&Achieved{Rate: around(rate)}); waiting != nil {
			r.Achieved.DataWaitShare = &waiting[0]
		}
	}
}

// demandFromJob is for a log with no probe beside it.
func demandFromJob(r *Result) {
	r.Demand = &Demand{Rate: r.Achieved.Rate, Source: "log", Log: Log{Origin: "a.log"}, LowerBound: r.Achieved.DataWaitShare == nil}
	if !r.Demand.LowerBound {
		r.Demand.Rate = r.Demand.times(1 / (1 - *r.Achieved.DataWaitShare))
	}
}

func TestVerdictsWithTheUsersSide(t *testing.T) {
	wide := func(r *Result) { r.Achieved.Interval = [2]float64{60, 5000} }
	engineGo := func(r *Result) { r.Pipeline.Engine = "go" }
	for name, c := range map[string]struct {
		demand  float64
		changes []change
		// want is the bound, why it is unclear, the stage that the job runs at, and the predicted rate.
		want string
	}{
		"a slow loader on a fast machine":  {3000, []change{ownLoader(1000)}, "loader 1000"},
		"a slow loader on a slow machine":  {9000, []change{ownLoader(1000)}, "loader 1000"},
		"a loader as fast as the CPUs":     {9000, []change{ownLoader(3800)}, "decode 3800"},
		"a loader as slow as the storage":  {3000, []change{slowStorage, ownLoader(950)}, "storage 950"},
		"a loader far above the storage":   {3000, []change{slowStorage, ownLoader(3900)}, "unclear unlike_cache 3000"},
		"a loader that keeps up":           {500, []change{ownLoader(1000)}, "gpu 500"},
		"a loader that beats the pipeline": {6000, []change{ownLoader(8000), engineGo}, "gpu 6000"},
		"a loader just enough":             {1000, []change{ownLoader(1020)}, "unclear overlap 1000"},
		"a loader with CPUs to spare":      {3000, []change{stockLoader(1000, 6)}, "loader 1000"},
		"a loader that needs all the CPUs": {3000, []change{stockLoader(1000, 8)}, "loader 800"},
		"enough alone, too slow beside it": {900, []change{stockLoader(1000, 8)}, "loader 800"},
		"a slow copy":                      {3000, []change{copies(1000), ownLoader(2000)}, "transfer 750"},
		"copies take turns with the steps": {1000, []change{copies(19000)}, "gpu 950"},
		"a faster loader gains nothing":    {4000, []change{copies(8000), ownLoader(3200)}, "gpu 2667"},
		"a loader just under the CPUs":     {3900, []change{ownLoader(3500)}, "loader 3500"},
		"a job that stalls in bursts":      {0, []change{job(560, 0.9), demandFromJob, wide}, "unclear noisy 560"},
		"a job at the GPU's speed":         {3000, []change{job(2900)}, "gpu 3000"},
		"a job well below it":              {3000, []change{job(1500)}, "unclear job_slower 3000"},
		"and its loader is fast":           {3000, []change{job(1500), ownLoader(3900)}, "unclear job_slower 3000"},
		"and its loader is the cause":      {3000, []change{job(1500), ownLoader(1550)}, "loader at loader 1550"},
		"and slower than its slow loader":  {3000, []change{job(500), ownLoader(1550)}, "unclear job_slower 1550"},
		"a job above the probe":            {1000, []change{job(2000)}, "unclear job_faster 1000"},
		"a job above the storage":          {3000, []change{slowStorage, job(2000)}, "unclear job_faster 1000"},
		"a job above the stand-in":         {3000, []change{job(2950), stockLoader(1000, 6)}, "gpu 3000"},
		"a job that waits":                 {3000, []change{job(1500, 0.5)}, "loader 1500"},
		"and the stand-in is fast":         {3000, []change{job(1500, 0.5), stockLoader(3900, 6)}, "loader 1500"},
		"and its own loader is fast":       {3000, []change{job(1500, 0.5), ownLoader(3900)}, "unclear data_timer 3000"},
		"and yet fills the GPU":            {1520, []change{job(1500, 0.5)}, "unclear data_timer 1500"},
		"a job that waits for storage":     {3000, []change{slowStorage, job(980, 0.6)}, "storage at storage 980"},
		"no wait, and below the probe":     {3000, []change{job(1500, 0.01)}, "unclear data_timer 3000"},
		"no wait behind slow storage":      {0, []change{slowStorage, job(3000, 0.01), demandFromJob}, "unclear data_timer 1000"},
		"a timer alone: no wait":           {0, []change{job(990, 0.01), demandFromJob}, "gpu 1000"},
		"a timer alone: some wait":         {0, []change{job(880, 0.12), demandFromJob}, "loader 880"},
		"a timer alone: much wait":         {0, []change{job(500, 0.5), demandFromJob}, "loader 500"},
		"a rate alone":                     {0, []change{job(1000), demandFromJob}, "unclear lower_bound 1000"},
		"a rate alone, at the loader's":    {0, []change{job(1000), demandFromJob, ownLoader(1030)}, "unclear overlap at loader 1000"},
		"a rate alone, at the storage's":   {0, []change{slowStorage, job(990), demandFromJob, ownLoader(1000)}, "unclear overlap at storage 990"},
		"a rate alone, above engine go":    {0, []change{engineGo, job(9000), demandFromJob}, "unclear go_engine 4000"},
		"a job that stayed on the CPU":     {10, []change{func(r *Result) { r.Watch = &Watch{CPUOnly: true} }}, "unclear cpu_only 10"},
	} {
		r := busyMachine(c.demand)
		for _, change := range c.changes {
			change(r)
		}
		v := Judge(r)
		if v.RunningAt != "" {
			v.RunningAt = "at " + v.RunningAt
		}
		if got := strings.Join(strings.Fields(fmt.Sprintf("%s %s %s %.0f", v.Bound, v.Unclear, v.RunningAt, v.PredictedImagesPerSec)), " "); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestTheGPUIsNeverBlamedAgainstTheEvidence(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	rate := func() float64 { return 200 + 6000*rng.Float64() }
	blamed := 0
	for range 5000 {
		r := busyMachine(rate())
		for _, change := range []change{slowStorage, ownLoader(rate()), stockLoader(rate(), 8), copies(3 * rate()), job(rate()), job(rate(), rng.Float64()/2)} {
			if rng.IntN(3) == 0 {
				change(r)
			}
		}
		if r.Achieved != nil && rng.IntN(2) == 0 {
			demandFromJob(r)
		}
		v, demand := Judge(r), r.Demand.ImagesPerSec
		if v.PredictedImagesPerSec > min(demand, v.SupplyImagesPerSec) {
			t.Fatalf("%+v", v)
		}
		if v.Bound != "gpu" {
			continue
		}
		blamed++
		if r.Demand.LowerBound || r.Achieved.waits() || r.Achieved != nil && r.Achieved.ImagesPerSec < 0.9*v.PredictedImagesPerSec ||
			r.Loader != nil && r.Loader.Source != "torch" && r.Loader.ImagesPerSec <= v.PredictedImagesPerSec || r.Transfer != nil && r.Transfer.ImagesPerSec < demand {
			t.Fatalf("%+v of %+v", v, r)
		}
	}
	if blamed < 500 {
		t.Errorf("only %d cases were GPU-bound", blamed)
	}
}
