package ranks

import (
	"cmp"
	"slices"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/internal/rates"
)

const (
	// alike is the ratio down to which two ranks count as equally fast.
	alike = 0.85
	// Below farBehind a rank lags however its trials scatter, as they do when it stalls now and then.
	farBehind = 2.0 / 3
)

// Standings gives the rank in the middle, the slowest, and the stragglers from the slowest on.
func Standings(each []result.Rate) (typical, slowest int, lagging []int) {
	order := indexes(len(each))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(each[a].ImagesPerSec, each[b].ImagesPerSec) })
	typical, slowest = order[len(order)/2], order[0]
	for place, rank := range order {
		if lagsBehind(each[rank], each[typical]) || each[rank].ImagesPerSec < farBehind*each[typical].ImagesPerSec {
			lagging = order[:place+1] // any that is slower than a straggler is one too
		}
	}
	return typical, slowest, lagging
}

func lagsBehind(rate, other result.Rate) bool {
	return rate.ImagesPerSec < alike*other.ImagesPerSec && rate.Interval[1] < other.ImagesPerSec
}

// FullSpeed is the pipeline with the most workers, which use all of a rank's CPUs if there is to be a verdict.
func FullSpeed(p *result.Pipeline) result.Point { return p.Sweep[len(p.Sweep)-1] }

// compare holds the ranks of a combined result against each other.
func (g *Group) compare(whole *result.Result) *result.Cluster {
	c := &result.Cluster{Launcher: g.Launcher}
	var pipelines, loaders []result.Rate
	for rank, r := range whole.Ranks {
		c.Nodes, pipelines = max(c.Nodes, g.Allocations[rank].Node+1), append(pipelines, FullSpeed(&r.Pipeline).Rate)
		if whole.Loader != nil {
			loaders = append(loaders, r.Loader.Rate)
		}
	}
	typical, slowest, _ := Standings(pipelines)
	c.Synchronous, c.SlowestRank, c.TypicalRank = inStep(pipelines[slowest], len(pipelines)), slowest, typical
	c.Stragglers = stragglers("pipeline", pipelines)
	for i, s := range c.Stragglers {
		c.Stragglers[i].Cause = cause(whole.Ranks[s.Rank].Alone, whole.Ranks[typical].Alone, pipelines[s.Rank])
	}
	if loaders != nil {
		c.Stragglers = append(c.Stragglers, stragglers("loader", loaders)...)
	}
	if c.Alone = whole.Ranks[typical].Alone; c.Alone != nil && c.Alone.Cold != nil {
		c.Projection = project(whole, c, g.nodeAlone(whole, typical))
	}
	return c
}

// inStep is the rate of some ranks that all keep to one's pace.
func inStep(slowest result.Rate, ranks int) result.Rate {
	rate := rates.Scaled(slowest, float64(ranks))
	rate.Basis, rate.Trials = "derived", slices.Clone(slowest.Trials)
	for i := range rate.Trials {
		rate.Trials[i].Images *= ranks
	}
	return rate
}

// stragglers has the slowest first.
func stragglers(part string, each []result.Rate) (found []result.Straggler) {
	typical, _, lagging := Standings(each)
	for _, rank := range lagging {
		found = append(found, result.Straggler{Rank: rank, Part: part, Share: each[rank].ImagesPerSec / each[typical].ImagesPerSec})
	}
	return found
}

// cause tells a rank that is slow by itself from one that loses out to the others.
func cause(alone, typicalAlone *result.Alone, together result.Rate) string {
	switch {
	case alone == nil || alone.Pipeline == nil || typicalAlone == nil || typicalAlone.Pipeline == nil:
		return ""
	case lagsBehind(*alone.Pipeline, *typicalAlone.Pipeline) || alike*alone.Pipeline.ImagesPerSec < together.ImagesPerSec:
		return "own"
	}
	return "contention"
}

// nodeAlone is what the ranks of one node read while all others were idle, or zero if that was not measured.
func (g *Group) nodeAlone(whole *result.Result, typical int) (rate float64) {
	for rank, r := range whole.Ranks {
		if g.Allocations[rank].Node == g.Allocations[typical].Node && r.Alone != nil && r.Alone.NodeCold != nil {
			rate += r.Alone.NodeCold.ImagesPerSec
		}
	}
	return rate
}

// project divides the most that the storage was seen to give by what a node draws in training. The storage's limit was
// met if the nodes, or on a single node its ranks, read clearly less together than they would if each kept its rate alone.
func project(whole *result.Result, c *result.Cluster, nodeAlone float64) *result.Projection {
	together, apart := *whole.Storage.Cold, rates.Scaled(*c.Alone.Cold, float64(len(whole.Ranks)))
	if nodeAlone > 0 {
		apart = result.Rate{ImagesPerSec: nodeAlone * float64(c.Nodes)}
	}
	// Ranks that are slow by themselves lower the total without any limit being met.
	ownShortfall := 0.0
	for _, s := range c.Stragglers {
		if s.Part == "pipeline" && c.Stragglers[0].Cause == "own" {
			ownShortfall += (1 - s.Share) / float64(len(whole.Ranks))
		}
	}
	apart = rates.Scaled(apart, 1-ownShortfall)
	// A node takes no more than its GPUs consume, nor than it can decode.
	full := FullSpeed(&whole.Pipeline)
	drawn := max(full.ImagesPerSec, cmp.Or(whole.Pipeline.Warm, &full.Rate).ImagesPerSec)
	if full.Decoded == nil && (whole.Pipeline.Warm == nil || !lagsBehind(*whole.Pipeline.Warm, *whole.Storage.Warm)) {
		drawn = max(drawn, float64(whole.Host.CPUs)*1000/max(full.CPUMillisPerImage, 1e-6))
	}
	p := &result.Projection{Basis: "projection", Saturated: lagsBehind(together, apart), NodeLimit: "decode", Local: !host.FileSystem{Type: whole.Storage.FileSystem}.Served()}
	if whole.Demand != nil && whole.Demand.ImagesPerSec < drawn {
		drawn, p.NodeLimit = whole.Demand.ImagesPerSec, "demand"
	}
	p.StorageImagesPerSec, p.NodeImagesPerSec = together.ImagesPerSec, drawn/float64(c.Nodes)
	// Nodes that only wait for each read's latency get less than they could draw, and yet fit.
	if p.Nodes = p.StorageImagesPerSec / p.NodeImagesPerSec; !p.Saturated {
		p.Nodes = max(p.Nodes, float64(c.Nodes))
	}
	return p
}
