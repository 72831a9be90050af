package result

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

// diskOf gives storage with a cold rate for 64 readers, which falls with fewer, and a fast cache.
func diskOf(cold float64, state string) change {
	return func(r *Result) {
		at := func(rate float64) *StorageDetail {
			return &StorageDetail{AtLoader: ReadPoint{Readers: 8, Rate: around(rate)}}
		}
		r.Storage = &Storage{
			Cold: new(around(cold)), Warm: new(around(50000)), State: state, WarmShare: 0.1, ColdDetail: at(cold / 8), WarmDetail: at(40000),
			Readers: []ReadPoint{{Readers: 64, Rate: around(cold)}}, KneeReaders: 64,
		}
		r.Settings.Order, r.Pipeline.Readers, r.Pipeline.Warm, r.Pipeline.Cold = "shuffle", 64, new(around(4000)), new(around(min(cold, 4000)))
		if state == "cold" && cold < 4000 {
			r.Pipeline.Rate, r.Pipeline.StarvedShare = around(cold), 0.75
		}
	}
}

func tried(name string, cpuGain, cold float64) change {
	return func(r *Result) {
		e := Experiment{Name: name, Before: new(around(1000)), After: new(around(1000 * cpuGain))}
		if cold > 0 {
			e.Cold = new(around(cold))
		}
		r.Experiments = append(r.Experiments, e)
	}
}

// paired adds an experiment whose trials of a second took turns.
func paired(before, after []int) change {
	rate := func(images []int) *Rate {
		var trials []Trial
		for _, count := range images {
			trials = append(trials, Trial{count, 1})
		}
		return new(Measured(trials))
	}
	return func(r *Result) {
		r.Experiments = []Experiment{{Name: "resize", Before: rate(before), After: rate(after)}}
	}
}

func TestAFixHasTheIntervalOfItsGain(t *testing.T) {
	r := busyMachine(20000)
	paired([]int{1000, 1000, 1000, 1000}, []int{1900, 2000, 2000, 2100})(r)
	// The pairs' logarithms have a standard error of 0.02044, and Student's t for 3 degrees of freedom is 3.182.
	if f := Judge(r).Fixes[0]; fmt.Sprintf("%.3f %.3f", f.Gain, f.Interval) != "2.000 [1.874 2.134]" {
		t.Errorf("%+v", f)
	}
	// At the GPU's own rate, the doubt that is left is that of the present supply.
	r.Demand.ImagesPerSec = 6000
	if f := Judge(r).Fixes[0]; fmt.Sprintf("%.3f %.3f", f.Gain, f.Interval) != "1.500 [1.429 1.579]" {
		t.Errorf("%+v", f)
	}
}

func TestFixesAreRankedByWhatTrainingGains(t *testing.T) {
	deeper := func(r *Result) {
		r.Storage.Readers, r.Storage.KneeReaders = append(r.Storage.Readers, ReadPoint{Readers: 256, Rate: around(2000)}), 256
	}
	chunks := func(r *Result) { r.Storage.Orders = []ReadPoint{{Order: "chunk", Rate: around(9000)}} }
	spareCPUs := func(r *Result) { r.Host.MachineCPUs = 64 }
	moreWorkers := func(r *Result) { r.Loader.Workers, r.Loader.MoreWorkers = 2, &Loader{Workers: 8, Rate: around(3500)} }
	for name, c := range map[string]struct {
		demand  float64
		changes []change
		want    string
	}{
		"nothing needs doing":           {3000, []change{tried("resize", 2, 0), spareCPUs}, ""},
		"nothing is advised if unclear": {4000, []change{tried("resize", 2, 0)}, ""},
		"a gain within the noise":       {9000, []change{tried("uint8", 1.1, 0)}, ""},
		"the larger gain first":         {9000, []change{tried("uint8", 1.2, 0), tried("resize", 2, 0)}, "resize 8000, uint8 4800"},
		"then the cheaper":              {6000, []change{tried("resize", 2, 0), spareCPUs}, "cpus 6000, resize 6000"},
		"a smaller copy":                {3000, []change{copies(1000), tried("uint8", 1, 0)}, "uint8 1714"},
		"even with no experiment":       {3000, []change{copies(1000), func(r *Result) { r.Settings.Pixels = "float32" }}, "uint8 1714"},
		"a gain that may be none":       {9000, []change{paired([]int{1000, 1000, 1000}, []int{2000, 900, 1400})}, ""},
		"a gain on a drifting machine":  {9000, []change{paired([]int{1000, 500, 1500}, []int{1300, 650, 1950})}, "resize 5200"},
		"CPU fixes and slow storage":    {3000, []change{diskOf(1000, "cold"), tried("resize", 2, 0), spareCPUs}, "pack untested"},
		"storage fixes, up to the CPUs": {9000, []change{diskOf(1000, "cold"), deeper, chunks, tried("pack", 1, 3000)}, "order 4000, pack 3000, readers 2000"},
		"storage fixes and a warm disk": {9000, []change{diskOf(1000, "warm"), deeper, chunks, tried("pack", 1, 3000)}, ""},
		"a slow loader":                 {3000, []change{ownLoader(1000), tried("resize", 2, 0)}, "loader 0, resize 0"},
		"more workers, seen in it":      {3000, []change{ownLoader(1000), moreWorkers}, "workers 3000 your_loader, loader 0"},
		"a loader that waits for reads": {3000, []change{diskOf(8000, "cold"), ownLoader(800), tried("resize", 2, 0)}, "loader 0, readers 0, resize 0"},
	} {
		r := busyMachine(c.demand)
		for _, change := range c.changes {
			change(r)
		}
		var got []string
		for _, f := range Judge(r).Fixes {
			text := fmt.Sprintf("%s %.0f %s", f.Name, f.PredictedImagesPerSec, f.SeenIn)
			got = append(got, strings.Replace(strings.TrimSuffix(text, " pipeline"), " 0 ", " "+f.Basis, 1))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: %q, want %s", name, got, c.want)
		}
	}
}

func TestTheVerdictIsForTheEpochsThatTrainingLivesIn(t *testing.T) {
	hits := func(share float64) change { return func(r *Result) { r.Storage.HitShare = share } }
	for name, c := range map[string]struct {
		changes []change
		// want is the bound, and the rates of the first epoch and the later ones.
		want string
	}{
		"it fits":                         {[]change{diskOf(1000, "warm")}, "gpu 1000 3000"},
		"it is far too large":             {[]change{diskOf(1000, "cold")}, "storage 1000 1000"},
		"half of the reads are cached":    {[]change{diskOf(1000, "cold"), hits(0.5)}, "storage 1000 2000"},
		"nearly all are":                  {[]change{diskOf(1000, "cold"), hits(0.9)}, "gpu 1000 3000"},
		"a loader's reads add to its CPU": {[]change{diskOf(8000, "warm"), stockLoader(1000, 1)}, "loader 506 1000"},
		"a loader that read cold":         {[]change{diskOf(8000, "warm"), ownLoader(950)}, "unclear 493 950"},
	} {
		r := busyMachine(3000)
		for _, change := range c.changes {
			change(r)
		}
		if v := Judge(r); fmt.Sprintf("%s %.0f %.0f", v.Bound, v.FirstEpoch.ImagesPerSec, v.LaterEpochs.ImagesPerSec) != c.want {
			t.Errorf("%s: %s, %+v, %+v, want %s", name, v.Bound, v.FirstEpoch, v.LaterEpochs, c.want)
		}
	}
}

func TestAStockLoaderIsPromisedWhatWasTimedInIt(t *testing.T) {
	r := busyMachine(3000)
	stockLoader(1000, 4)(r)
	tried("resize", 3, 0)(r)
	tried("uint8", 1.5, 0)(r)
	for name, gain := range map[string]float64{"resize": 1.4, "uint8": 1.01} {
		r.Loader.Tried = append(r.Loader.Tried, Tried{Name: name, Before: trialsAround(1000, 0.01, 4), After: trialsAround(1000*gain, 0.01, 4), Alone: true})
	}
	v := Judge(r)
	if f := v.Fixes[0]; f.Name != "resize" || f.SeenIn != "stock_loader" || math.Abs(f.Gain-1.4) > 0.01 || !slices.Equal(v.NoGain, []string{"uint8"}) {
		t.Errorf("%+v", v)
	}
	if rest := v.Fixes[1:]; len(rest) != 1 || rest[0].Name != "loader" || rest[0].Gain != 0 {
		t.Errorf("%+v", rest)
	}
}
