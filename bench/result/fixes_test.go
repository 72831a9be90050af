package result

import (
	"fmt"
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
		"CPU fixes and slow storage":    {3000, []change{diskOf(1000, "cold"), tried("resize", 2, 0), spareCPUs}, "pack untested"},
		"storage fixes, up to the CPUs": {9000, []change{diskOf(1000, "cold"), deeper, chunks, tried("pack", 1, 3000)}, "order 4000, pack 3000, readers 2000"},
		"storage fixes and a warm disk": {9000, []change{diskOf(1000, "warm"), deeper, chunks, tried("pack", 1, 3000)}, ""},
		"a slow loader":                 {3000, []change{ownLoader(1000), tried("resize", 2, 0)}, "loader 3000, resize 2000"},
		"more workers, seen in it":      {3000, []change{ownLoader(1000), moreWorkers}, "workers 3000 your_loader, loader 3000"},
		"a loader that waits for reads": {3000, []change{diskOf(8000, "cold"), ownLoader(800), tried("resize", 2, 0)}, "loader 3000, readers 2667, resize 889"},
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
