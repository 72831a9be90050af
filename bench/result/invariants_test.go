package result

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

const (
	worlds = 10000
	// free is the rate of a stage that takes no time.
	free = 1e9
)

// world is a machine and a job whose true rates are known. Zero leaves a part out.
type world struct {
	seed                           uint64
	storage, cpus, copying, demand float64
	// loader is the share of the machine's rate that the user's loader reaches, and cpuShare that of the CPUs which the pipeline gets.
	loader, cpuShare float64
	// fromJob gives the loader's rate as that of a job with a data timer.
	probed, fromJob, onGPU bool
	hits                   float64
	ranks                  int
}

func randomWorld(seed uint64) world {
	rng := rand.New(rand.NewPCG(seed, 1))
	rate := func() float64 { return 300 * math.Exp(4*rng.Float64()) }
	oneIn := func(n int, value float64) float64 {
		if rng.IntN(n) == 0 {
			return value
		}
		return 0
	}
	return world{
		seed: seed, storage: 2 * rate(), cpus: rate(), copying: oneIn(2, 2*rate()), demand: rate(),
		loader: oneIn(2, 0.1+rng.Float64()), cpuShare: 1 - oneIn(6, 0.6*rng.Float64()),
		probed: rng.IntN(2) == 0, fromJob: rng.IntN(4) == 0, onGPU: rng.IntN(8) == 0,
		hits: oneIn(4, 0.8*rng.Float64()), ranks: int(oneIn(6, 3)),
	}
}

// measured is a result of the world. Each rate is a little off, and has an interval from narrow to useless.
func (w world) measured() *Result {
	rng := rand.New(rand.NewPCG(w.seed, 2))
	noisy := func(rate float64) Rate {
		spread := 1 + 0.01*math.Exp(6*math.Pow(rng.Float64(), 3))
		rate *= math.Pow(min(spread, 1.1), 2*rng.Float64()-1)
		return Rate{ImagesPerSec: rate, Interval: [2]float64{rate / spread, rate * spread}}
	}
	r := w.measuredMachine(noisy, 1)
	for rank := range w.ranks {
		r.Ranks = append(r.Ranks, Rank{Rank: rank, Result: *w.measuredMachine(noisy, float64(w.ranks))})
		r.Cluster = &Cluster{Synchronous: r.Pipeline.Rate}
	}
	r.Demand = &Demand{Rate: noisy(w.demand), Source: map[bool]string{true: "probe", false: "stated"}[w.probed]}
	if copying := noisy(w.copying); w.copying > 0 {
		r.Transfer = &Transfer{Rate: copying}
	}
	switch loader := noisy(w.loader * min(w.storage, w.cpus*w.cpuShare)); {
	case w.loader > 0 && w.fromJob && loader.ImagesPerSec < 0.85*w.demand:
		r.Achieved = &Achieved{Rate: loader, DataWaitShare: new(1 - loader.ImagesPerSec/w.demand)}
	case w.loader > 0:
		r.Loader = &Loader{Rate: loader, Source: "command", Workers: 4}
	}
	r.Storage.Readers, r.Storage.KneeReaders = []ReadPoint{{Readers: 256, Rate: noisy(w.storage * 3 * rng.Float64())}}, 256
	r.Storage.Orders = []ReadPoint{{Order: "chunk", Rate: noisy(w.storage * 3 * rng.Float64())}}
	for _, name := range []string{"uint8", "resize", "gpu_decode"} {
		r.Experiments = append(r.Experiments, Experiment{Name: name, Before: new(noisy(w.cpus)), After: new(noisy(w.cpus * (0.8 + 3*rng.Float64())))})
	}
	r.Experiments = append(r.Experiments, Experiment{Name: "pack", Cold: new(noisy(w.storage * 4 * rng.Float64()))})
	return r
}

// measuredMachine is for one of some equal parts of the world.
func (w world) measuredMachine(noisy func(float64) Rate, parts float64) *Result {
	storage, cpus := w.storage/parts, w.cpus*w.cpuShare/parts
	point := Point{Workers: 8, Readers: 64, Rate: noisy(min(storage, cpus)), CPUMillisPerImage: 8000 * parts / w.cpus, StarvedShare: max(0, 1-storage/cpus)}
	if w.onGPU {
		point.Decoded = &Decoded{GPU: 1}
	}
	return &Result{
		Format: Format, Dataset: Dataset{Images: 1000}, Host: Host{CPUs: 8, MachineCPUs: 32}, Settings: Settings{Pixels: "float32", Order: "shuffle"},
		Storage: &Storage{
			State: "cold", HitShare: w.hits, Cold: new(noisy(storage)), Warm: new(noisy(10 * free)),
			ColdDetail: &StorageDetail{AtLoader: ReadPoint{Readers: 4, Rate: noisy(storage)}},
		},
		Pipeline: Pipeline{Point: point, Sweep: []Point{point}, Engine: "turbo", Warm: new(noisy(cpus))},
	}
}

// forEachWorld fails if a kind of verdict is too rare to have been tested.
func forEachWorld(t *testing.T, check func(w world, r *Result, v *Verdict) string) {
	t.Helper()
	met := map[string]int{}
	for seed := range uint64(worlds) {
		w := randomWorld(seed)
		r := w.measured()
		v := Judge(r)
		met[v.Bound]++
		if problem := check(w, r, v); problem != "" {
			t.Fatalf("%s\nin %+v\nthe verdict is %+v", problem, w, v)
		}
	}
	for _, bound := range []string{"gpu", "loader", "storage", "decode", "transfer", "unclear"} {
		if met[bound] < worlds/100 {
			t.Errorf("only %d verdicts were %s", met[bound], bound)
		}
	}
}

func TestTheStageThatIsNamedIsSlowerThanDemand(t *testing.T) {
	forEachWorld(t, func(w world, r *Result, v *Verdict) string {
		// Of several ranks, the slowest sets the pace.
		slowest := func(rate func(*Result) float64) float64 {
			if r.Ranks == nil {
				return rate(r)
			}
			least := math.Inf(1)
			for i := range r.Ranks {
				least = min(least, rate(&r.Ranks[i].Result)*float64(len(r.Ranks)))
			}
			return least
		}
		var rates []float64
		switch v.Bound {
		case "storage":
			rates = []float64{slowest(func(r *Result) float64 { return r.Storage.Cold.ImagesPerSec / (1 - w.hits) })}
		case "decode":
			rates = []float64{slowest(func(r *Result) float64 { return r.Pipeline.ImagesPerSec })}
			if !w.onGPU {
				rates = append(rates, w.cpus) // or "decode-bound" would stand beside a need for fewer CPUs than there are
			}
		case "transfer":
			rates = []float64{r.Transfer.ImagesPerSec}
		case "loader":
			rates = []float64{v.SupplyImagesPerSec}
		}
		if slices.ContainsFunc(rates, func(rate float64) bool { return rate >= r.Demand.ImagesPerSec }) {
			return fmt.Sprint("the stage gives ", rates)
		}
		return ""
	})
}

func TestRemovingTheStageThatIsNamedRaisesThePrediction(t *testing.T) {
	forEachWorld(t, func(w world, _ *Result, v *Verdict) string {
		switch v.Bound {
		case "storage":
			w.storage = free
		case "decode":
			w.cpus = free
		case "transfer":
			w.copying = 0
		case "loader":
			w.loader = free
		case "gpu":
			w.demand = free
		default:
			return ""
		}
		// Two stages within the noise of each other are both the limit, and neither alone can be removed.
		original := randomWorld(w.seed)
		for _, storage := range []float64{original.storage, original.storage / (1 - w.hits)} {
			if ratio := storage / (original.cpus * original.cpuShare); ratio > 0.7 && ratio < 1/0.7 && (v.Bound == "storage" || v.Bound == "decode") {
				w.storage, w.cpus = free, free
			}
		}
		if after := Judge(w.measured()).PredictedImagesPerSec; after <= v.PredictedImagesPerSec {
			return fmt.Sprint("without it, training would do ", after)
		}
		return ""
	})
}

func TestNoFixPromisesMoreThanTheNextLimit(t *testing.T) {
	met := map[string]int{}
	forEachWorld(t, func(w world, r *Result, v *Verdict) string {
		// No measured rate is further than this from the world's.
		const offBy = 1.1 + 1e-9
		storage, cpus := offBy*w.storage/(1-w.hits), offBy*w.cpus
		for _, f := range v.Fixes {
			met[f.Name]++
			if behindLoader := r.Loader != nil || r.Achieved != nil; behindLoader && f.SeenIn == "pipeline" {
				if f.Gain != 0 || f.PredictedImagesPerSec != 0 {
					return fmt.Sprintf("%+v promises a loader what was seen in the pipeline", f)
				}
				continue
			}
			copying, limit := math.Inf(1), r.Demand.ImagesPerSec
			if r.copyRate() != nil && f.Name != "gpu_decode" {
				copying = r.Transfer.ImagesPerSec * map[bool]float64{true: 4, false: 1}[f.Name == "uint8"]
			}
			if limit = min(limit, copying); w.probed {
				limit = 1 / (1/r.Demand.ImagesPerSec + 1/copying)
			}
			switch f.Name {
			case "cpus", "resize", "uint8", "gpu_decode":
				limit = min(limit, max(storage, r.supply(r.machine()).ImagesPerSec))
			case "readers", "order", "pack":
				limit = min(limit, cpus)
			case "loader":
				limit = min(limit, storage, cpus)
			}
			if f.PredictedImagesPerSec > limit*(1+1e-9) || f.Interval[0] <= 1 || f.Gain < f.Interval[0] || f.Gain > f.Interval[1] {
				return fmt.Sprintf("%+v, where the next limit is %v", f, limit)
			}
		}
		return ""
	})
	for _, name := range []string{"cpus", "resize", "uint8", "gpu_decode", "readers", "order", "pack", "loader"} {
		if met[name] < worlds/200 {
			t.Errorf("the fix %s came up only %d times", name, met[name])
		}
	}
}

// intervals lists those of every rate that a verdict may rest on.
func intervals(r *Result) (all []*[2]float64) {
	for _, rate := range []*Rate{&r.Pipeline.Rate, &r.Pipeline.Sweep[0].Rate, r.Pipeline.Warm, r.Storage.Cold, r.Storage.Warm} {
		all = append(all, &rate.Interval)
	}
	for i := range r.Ranks {
		all = append(all, intervals(&r.Ranks[i].Result)...)
	}
	if r.Demand != nil {
		all = append(all, &r.Demand.Interval)
	}
	if r.Transfer != nil {
		all = append(all, &r.Transfer.Interval)
	}
	if r.Loader != nil {
		all = append(all, &r.Loader.Interval)
	}
	if r.Achieved != nil {
		all = append(all, &r.Achieved.Interval)
	}
	return all
}

func TestWideningAnIntervalCanOnlyMakeAVerdictUnclear(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	forEachWorld(t, func(_ world, r *Result, v *Verdict) string {
		all := intervals(r)
		for range 3 {
			wider := all[rng.IntN(len(all))]
			*wider = [2]float64{wider[0] / math.Exp(2*rng.Float64()), wider[1] * math.Exp(2*rng.Float64())}
			after := Judge(r)
			if after.Bound != v.Bound && after.Bound != "unclear" || after.PredictedImagesPerSec != v.PredictedImagesPerSec {
				return fmt.Sprintf("it became %+v", after)
			}
			v = after
		}
		return ""
	})
}

func TestEveryVerdictSurvivesJSON(t *testing.T) {
	for seed := range uint64(500) {
		r := randomWorld(seed).measured()
		r.Verdict = Judge(r)
		var file bytes.Buffer
		testkit.Check(t, r.Write(&file))
		_, err := Read(&file)
		testkit.Check(t, err)
	}
}
