package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

const (
	// The JSON and the page have every rank.
	listedRanks      = 16
	listedStragglers = 4
)

// here names the hardware that a result is for.
func here(r *result.Result) string {
	if r.Cluster == nil {
		return "this machine"
	}
	return fmt.Sprintf("these %d ranks", len(r.Ranks))
}

func rankCount(r *result.Result) int {
	if r.Trace != nil {
		return len(r.Trace.Ranks)
	}
	return len(r.Ranks)
}

// fullSpeed is the pipeline of a rank, or of all, with the most workers that were measured.
func fullSpeed(p result.Pipeline) result.Point { return p.Sweep[len(p.Sweep)-1] }

func rankName(r *result.Result, rank int) string {
	return fmt.Sprintf("rank %d on %s", rank, r.Ranks[rank].Node)
}

// straggler names a rank that holds training back, and is empty if there is none.
func straggler(r *result.Result) string {
	v := r.Verdict
	if r.Cluster == nil || v.Bound == "gpu" || v.SupplyFrom == "job" {
		return ""
	}
	part := cmp.Or(v.SupplyFrom, "pipeline")
	if at := slices.IndexFunc(r.Cluster.Stragglers, func(s result.Straggler) bool { return s.Part == part }); at >= 0 {
		return rankName(r, r.Cluster.Stragglers[at].Rank)
	}
	return ""
}

// betweenPaceAndTotal reports whether the ranks meet demand in all, and not at the slowest one's pace.
func betweenPaceAndTotal(r *result.Result) (total float64, between bool) {
	if r.Cluster == nil || r.Verdict.SupplyFrom == "job" {
		return 0, false
	}
	if total = fullSpeed(r.Pipeline).ImagesPerSec; r.Verdict.SupplyFrom == "loader" {
		total = r.Loader.ImagesPerSec
	}
	return total, r.Verdict.SupplyImagesPerSec < r.Demand.ImagesPerSec && r.Demand.ImagesPerSec < total
}

func synchronousRate(r *result.Result) []stageRate {
	if r.Cluster == nil {
		return nil
	}
	return []stageRate{{"in step", r.Cluster.Synchronous, "synchronous",
		fmt.Sprintf("synchronous, the slowest pipeline (rank %d) times %d ranks", r.Cluster.SlowestRank, len(r.Ranks))}}
}

func clusterFacts(r *result.Result) []fact {
	if r.Cluster == nil || r.Trace != nil {
		return nil
	}
	return withText([]fact{{"ranks", ranksLine(r)}, {"lagging", stragglerLine(r)}, {"alone", aloneLine(r)}, {"scaling", projectionLine(r)}})
}

func ranksLine(r *result.Result) string {
	c := r.Cluster
	line := fmt.Sprintf("%d on %s, by %s. ", len(r.Ranks), human.Count(c.Nodes, "node"), c.Launcher)
	if len(r.Ranks) > listedRanks {
		fastest := slices.MaxFunc(r.Ranks, func(a, b result.Rank) int {
			return cmp.Compare(fullSpeed(a.Pipeline).ImagesPerSec, fullSpeed(b.Pipeline).ImagesPerSec)
		})
		return line + fmt.Sprintf("From %s to %s img/s each, median %s", human.Number(fullSpeed(r.Ranks[c.SlowestRank].Pipeline).ImagesPerSec),
			human.Number(fullSpeed(fastest.Pipeline).ImagesPerSec), human.Number(fullSpeed(r.Ranks[c.TypicalRank].Pipeline).ImagesPerSec))
	}
	var each []string
	for _, rank := range r.Ranks {
		each = append(each, fmt.Sprintf("%d: %s", rank.Rank, human.Number(fullSpeed(rank.Pipeline).ImagesPerSec)))
	}
	return line + "Rank " + strings.Join(each, "; ") + " img/s"
}

func stragglerLine(r *result.Result) string {
	all := r.Cluster.Stragglers
	if len(all) == 0 {
		return "no stragglers"
	}
	var each []string
	for _, s := range all[:min(len(all), listedStragglers)] {
		why := map[string]string{"own": ". It is slow alone too", "contention": ". It is not slow alone, so the other ranks take its share. That happens less in training"}[s.Cause]
		each = append(each, fmt.Sprintf("%s, at %s of the median %s%s", rankName(r, s.Rank), human.Percent(s.Share), s.Part, why))
	}
	if len(all) > listedStragglers {
		each = append(each, fmt.Sprintf("%d more", len(all)-listedStragglers))
	}
	return human.Count(len(all), "straggler") + ": " + strings.Join(each, "; ")
}

func aloneLine(r *result.Result) string {
	c := r.Cluster
	if c.Alone == nil || c.Alone.Pipeline == nil {
		return ""
	}
	times := func(together float64, alone *result.Rate) string {
		return fmt.Sprintf("%s img/s alone, and all %d together %sx that", human.Number(alone.ImagesPerSec), len(r.Ranks), twoDigits(together/alone.ImagesPerSec))
	}
	line := fmt.Sprintf("rank %d delivers %s", c.TypicalRank, times(fullSpeed(r.Pipeline).ImagesPerSec, c.Alone.Pipeline))
	if c.Alone.Cold != nil && r.Storage != nil && r.Storage.Cold != nil {
		line += "; uncached, it reads " + times(r.Storage.Cold.ImagesPerSec, c.Alone.Cold)
	}
	return line
}

func projectionLine(r *result.Result) string {
	c, p := r.Cluster, r.Cluster.Projection
	if p == nil {
		return ""
	}
	draw := fmt.Sprintf("a node %s %s", map[bool]string{true: "consumes", false: "can decode"}[p.NodeLimit == "demand"], human.Number(p.NodeImagesPerSec))
	storage := fmt.Sprintf("%s img/s (%s/s)", human.Number(p.StorageImagesPerSec), bytesPerSecond(r, p.StorageImagesPerSec))
	line := fmt.Sprintf("the storage saturates at about %s nodes like these, as cold reads level off at %s and %s", twoDigits(p.Nodes), storage, draw)
	switch {
	case !p.Saturated:
		line = fmt.Sprintf("the storage does not saturate below %s nodes like these, as cold reads reached %s without levelling off and %s", twoDigits(p.Nodes), storage, draw)
	case c.Nodes == 1 && !p.Local:
		line += ". With one node, that may be the limit of its network link"
	}
	if p.Local {
		line += ". That assumes that they share this local disk"
	}
	if r.Storage != nil && r.Storage.Fits && r.Storage.State == "warm" {
		line += ". The page cache serves later epochs"
	}
	return "projection, not measured: " + line
}

// rankBars has one for each rank, and one for the typical rank alone.
func rankBars(r *result.Result) []barView {
	if r.Cluster == nil {
		return nil
	}
	var all []stageRate
	for _, rank := range r.Ranks {
		detail := fmt.Sprintf("%s, %s CPUs", human.Count(rank.Dataset.Images, "image"), twoDigits(rank.Host.CPUShare))
		if rank.GPUs != nil {
			detail += ", GPU " + strings.Trim(fmt.Sprint(rank.GPUs), "[]")
		}
		if rank.Storage != nil && rank.Storage.Cold != nil {
			detail += "; cold reads " + human.Number(rank.Storage.Cold.ImagesPerSec)
		}
		if rank.Loader != nil {
			detail += "; loader " + human.Number(rank.Loader.ImagesPerSec)
		}
		all = append(all, stageRate{fmt.Sprint("rank ", rank.Rank), fullSpeed(rank.Pipeline).Rate, rank.Node, detail})
	}
	if alone := r.Cluster.Alone; alone != nil && alone.Pipeline != nil {
		all = append(all, stageRate{"alone", *alone.Pipeline, fmt.Sprint("rank ", r.Cluster.TypicalRank), "while the other ranks were idle"})
	}
	views := bars(all, all)
	for i := range views {
		if views[i].Stage = "pipeline"; i == len(r.Ranks) {
			views[i].Stage = "storage"
		} else if lags(r, i) {
			views[i].Stage, views[i].Caption = "achieved", views[i].Caption+", a straggler"
		}
	}
	return views
}

func lags(r *result.Result, rank int) bool {
	return slices.ContainsFunc(r.Cluster.Stragglers, func(s result.Straggler) bool { return s.Rank == rank && s.Part == "pipeline" })
}
