package ranks

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/testkit"
)

func steady(rate float64) *result.Rate {
	return new(result.Measured([]result.Trial{{Images: 1000, Seconds: 1001 / rate}, {Images: 1000, Seconds: 999 / rate}}))
}

// decoding is a rank whose 4 CPUs are its limit.
func decoding(rate float64) *result.Result {
	point := result.Point{Workers: 4, Rate: *steady(rate), CPUMillisPerImage: 4000 / rate, Readers: 64}
	return &result.Result{
		Format: 1, Dataset: result.Dataset{Images: 100, Bytes: 1e7}, Host: result.Host{CPUs: 4, CPUShare: 4, MachineCPUs: 8},
		Pipeline: result.Pipeline{Point: point, Sweep: []result.Point{point}, Engine: "turbo"},
		Storage:  &result.Storage{State: "cold", Cold: steady(20 * rate), FileSystem: "nfs4"},
	}
}

// reading is a rank whose CPUs could decode 2,000 img/s, and which the storage gives less.
func reading(rate float64) *result.Result {
	r := decoding(rate)
	r.Pipeline.CPUMillisPerImage, r.Pipeline.StarvedShare, r.Storage.Cold = 2, 1-rate/2000, steady(rate)
	r.Pipeline.Sweep[0] = r.Pipeline.Point
	return r
}

func alone(r *result.Result, pipeline, cold float64) *result.Result {
	r.Alone = &result.Alone{Pipeline: steady(pipeline), Cold: steady(cold)}
	return r
}

// judged puts two ranks on a node, and passes the result through its file.
func judged(t *testing.T, demand float64, each ...*result.Result) *result.Result {
	t.Helper()
	g := &Group{}
	for rank := range each {
		g.Allocations = append(g.Allocations, Allocation{Name: fmt.Sprint("node", rank/2), Node: rank / 2, CPUs: 4})
	}
	var file bytes.Buffer
	testkit.Check(t, g.Combine(each, &result.Demand{Rate: result.Rate{ImagesPerSec: demand}, Source: "stated"}).Write(&file))
	r, err := result.Read(&file)
	testkit.Check(t, err)
	r.Verdict = result.Judge(r)
	return r
}

func TestTheVerdictIsForThePaceOfTheSlowestRank(t *testing.T) {
	slowNode := func() []*result.Result {
		return []*result.Result{decoding(2000), alone(decoding(2000), 2000, 9000), decoding(2000), alone(reading(500), 510, 510)}
	}
	losingOut := func() []*result.Result {
		return []*result.Result{reading(1000), alone(reading(1000), 1900, 3500), reading(1000), alone(reading(500), 1900, 3500)}
	}
	for _, c := range []struct {
		demand float64
		each   []*result.Result
		want   string
	}{
		{7000, []*result.Result{decoding(2000), decoding(2100), decoding(2050), decoding(2000)}, "gpu 7000 []"},
		{9000, []*result.Result{decoding(2000), decoding(2100), decoding(2050), decoding(2000)}, "decode 8000 []"},
		// The total of 6,500 would pass for enough.
		{6000, slowNode(), "storage 2000 [{3 pipeline 0.25 own}] straggler 6000"},
		{1500, slowNode(), "gpu 1500 [{3 pipeline 0.25 own}]"},
		// In step, the fast ranks would leave the slow one more of the storage.
		{3000, losingOut(), "unclear 2000 [{3 pipeline 0.5 contention}]"},
		{3000, append(losingOut()[:3], alone(reading(500), 1000, 1000)), "unclear 2000 [{3 pipeline 0.5 own}]"},
		{4000, losingOut(), "storage 2000 [{3 pipeline 0.5 contention}] pack 0"},
	} {
		r := judged(t, c.demand, c.each...)
		got := fmt.Sprintf("%s %.0f %v", r.Verdict.Bound, r.Verdict.PredictedImagesPerSec, r.Cluster.Stragglers)
		if fixes := r.Verdict.Fixes; fixes != nil {
			got += fmt.Sprintf(" %s %.0f", fixes[0].Name, fixes[0].PredictedImagesPerSec)
		}
		if got != c.want {
			t.Errorf("%s, want %s", got, c.want)
		}
	}
}

func TestStragglersAreThoseClearlyBehindAndAllThatAreSlowerStill(t *testing.T) {
	erratic := func(rate float64) result.Rate { return result.Rate{ImagesPerSec: rate, Interval: [2]float64{1, 5000}} }
	for want, slow := range map[string][]result.Rate{
		"[]": {erratic(750), *steady(900)}, "[0]": {erratic(500), *steady(900)}, "[0 1]": {erratic(750), *steady(800)}, "[1]": {erratic(800), *steady(750)},
	} {
		if _, _, lagging := Standings(append(slow, *steady(1000), *steady(1000), *steady(1000))); fmt.Sprint(lagging) != want {
			t.Errorf("%v, want %s", lagging, want)
		}
	}
}

func TestOneSlowLoaderHoldsAllRanksBack(t *testing.T) {
	each := []*result.Result{decoding(2000), decoding(2000), decoding(2000)}
	for rank, rate := range []float64{1200, 300, 1200} {
		each[rank].Loader = &result.Loader{Rate: *steady(rate), Source: "command", Workers: 4}
	}
	r := judged(t, 4000, each...)
	if got := fmt.Sprintf("%s %.0f %.0f %v", r.Verdict.Bound, r.Verdict.PredictedImagesPerSec, r.Loader.ImagesPerSec, r.Cluster.Stragglers); got != "loader 900 2700 [{1 loader 0.25 }]" {
		t.Error(got)
	}
}

func TestTotalsAreSumsAndEachNodeCountsOnce(t *testing.T) {
	each := []*result.Result{decoding(1000), decoding(1500), decoding(2000)}
	each[1].Pipeline.Failed, each[1].Pipeline.FailedShare, each[1].Pipeline.Tried, each[2].Pipeline.Tried = 2, 0.1, 100, 300
	r := judged(t, 1, each...)
	p := r.Pipeline
	got := fmt.Sprintf("%.0f %.0f %.0f %d %d %d %d %d %.3f %.2f", p.ImagesPerSec, r.Cluster.Synchronous.ImagesPerSec, r.Storage.Cold.ImagesPerSec,
		r.Dataset.Images, r.Host.CPUs, r.Host.MachineCPUs, p.Workers, p.Failed, p.FailedShare, p.CPUShare(r.Host.CPUs))
	if want := "4500 3000 90000 300 12 16 12 2 0.025 1.00"; got != want || r.Cluster.Nodes != 2 || r.Ranks[2].Node != "node1" || r.Ranks[2].Dataset.Images != 100 {
		t.Errorf("%s, want %s", got, want)
	}
}

func TestEngineFastIsSummedToo(t *testing.T) {
	first, second := decoding(100), decoding(100)
	first.Pipeline.Fast = &result.FastEngine{Point: result.Point{Rate: *steady(300)}, Before: *steady(90)}
	second.Pipeline.Fast = &result.FastEngine{Point: result.Point{Rate: *steady(100), FallbackShare: 1}, Before: *steady(110)}
	if f := judged(t, 1000, first, second).Pipeline.Fast; f.ImagesPerSec != 400 || f.Before.ImagesPerSec != 200 || f.FallbackShare != 0.25 {
		t.Errorf("%+v", f)
	}
}

func TestTheProjectionTellsTheStoragesLimitFromANodes(t *testing.T) {
	for _, c := range []struct {
		demand, rankAlone, nodeAlone float64
		want                         string
	}{
		// One node alone read as much as both together.
		{2000, 4000, 4000, "4.0 true demand"},
		{90000, 4000, 4000, "1.0 true decode"},
		// A node's ranks slow each other on its link, and a second node brings as much again.
		{2000, 2000, 2000, "4.0 false demand"},
		{2000, 1000, 2000, "4.0 false demand"},
		{90000, 1000, 2000, "2.0 false decode"},
	} {
		each := []*result.Result{reading(1000), reading(1000), alone(reading(1000), 1000, c.rankAlone), reading(1000)}
		each[3].Alone = &result.Alone{NodeCold: steady(c.nodeAlone / 2)}
		each[2].Alone.NodeCold = steady(c.nodeAlone / 2)
		p := judged(t, c.demand, each...).Cluster.Projection
		if got := fmt.Sprintf("%.1f %v %s", p.Nodes, p.Saturated, p.NodeLimit); got != c.want || p.Basis != "projection" || p.Local {
			t.Errorf("%+v: %+v", c, p)
		}
	}
}

func TestAStragglerIsNoSignOfSaturation(t *testing.T) {
	if p := judged(t, 9000, reading(1000), alone(reading(1000), 1000, 1000), reading(1000), alone(reading(100), 100, 100)).Cluster.Projection; p.Saturated {
		t.Errorf("%+v", p)
	}
}

func TestTheGuardSeesOneRankGettingSlower(t *testing.T) {
	cluster := func(size int, last float64) *result.Result {
		return judged(t, 1, append(slices.Repeat([]*result.Result{decoding(2000)}, size-1), decoding(last))...)
	}
	outcomes := map[string]string{}
	for _, f := range result.Check(cluster(16, 2000), cluster(16, 1000), result.Limits{MinRate: 20000}).Findings {
		outcomes[f.Name] = f.Outcome
	}
	if outcomes["pipeline"] != "pass" || outcomes["synchronous"] != "fail" || outcomes["min_rate"] == "pass" {
		t.Error(outcomes)
	}
	if g := result.Check(cluster(2, 2000), cluster(4, 2000), result.Limits{}); g.Outcome != "undecided" || g.Unlike[0].What != "ranks" {
		t.Errorf("%+v", g)
	}
}

func TestDemandIsTheSlowestGPUsTimesTheRanks(t *testing.T) {
	found := func(source string, rate float64) *result.Demand {
		return &result.Demand{Rate: *steady(rate), Source: source, GPUs: 1}
	}
	own := []Allocation{{Sharers: 1}, {Sharers: 1, Prober: 1}}
	for _, c := range []struct {
		found       []*result.Demand
		allocations []Allocation
		last, whole float64
		gpus        int
	}{
		{[]*result.Demand{found("probe", 4000), found("probe", 3000)}, own, 3000, 6000, 2},
		{[]*result.Demand{found("probe", 4000), found("reference", 900)}, own, 900, 8000, 2},
		{[]*result.Demand{found("reference", 900), found("reference", 900)}, own, 900, 1800, 2},
		{[]*result.Demand{found("probe", 4000), nil}, []Allocation{{Sharers: 2}, {Sharers: 2}}, 2000, 4000, 1},
		{[]*result.Demand{found("stated", 4000), found("stated", 4000)}, own, 2000, 4000, 1},
	} {
		each, whole := shareDemand(c.found, c.allocations)
		if math.Abs(each[1].ImagesPerSec-c.last) > 1e-6 || math.Abs(whole.ImagesPerSec-c.whole) > 1e-6 || whole.GPUs != c.gpus {
			t.Errorf("%+v: %+v of %+v", c, each[1], whole)
		}
	}
}

func TestAWarningIsGivenOnceWithItsRanks(t *testing.T) {
	got := mergeWarnings([]*result.Result{
		{Warnings: []string{"For all.", "Left out 1 record, such as a.jpg."}},
		{Warnings: []string{"For all.", "Left out 12 records, such as b.png.", "For two."}},
		{Warnings: []string{"For two.", "For all."}},
	})
	if want := []string{"For all.", "On rank 0 (and likewise rank 1): Left out 1 record, such as a.jpg.", "On ranks 1 and 2: For two."}; !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}

func TestANodesMemoryIsThatOfAllItsPods(t *testing.T) {
	var each []*result.Result
	for _, share := range []int64{60, 60, 50, 40} {
		r := decoding(2000)
		r.Host.MemoryBytes = share
		r.Host.MemoryShareBytes = share
		each = append(each, r)
	}
	if got := judged(t, 1, each...).Host; got.MemoryBytes != 90 || got.MemoryShareBytes != 0 {
		t.Errorf("%+v", got)
	}
}
