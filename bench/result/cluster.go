package result

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// Rank is one process's part of a run of several: its shard, its share of a node, and its own rates.
type Rank struct {
	Rank int    `json:"rank"`
	Node string `json:"node"`
	// GPUs are the CUDA ids that fell to it.
	GPUs []int `json:"gpus,omitempty"`
	Result
}

// Alone is what a rank measured while others were idle.
type Alone struct {
	// Pipeline is in the run's cache state, and Cold is reading only.
	Pipeline *Rate `json:"pipeline,omitempty"`
	Cold     *Rate `json:"cold,omitempty"`
	// NodeCold is its reading while only the ranks of its own node read.
	NodeCold *Rate `json:"node_cold,omitempty"`
}

// Cluster holds the ranks of a run against each other.
type Cluster struct {
	Launcher string `json:"launcher"`
	Nodes    int    `json:"nodes"`
	// Synchronous is the pipeline of SlowestRank, with the most workers that were measured, times the ranks.
	Synchronous Rate        `json:"synchronous"`
	SlowestRank int         `json:"slowest_rank"`
	Stragglers  []Straggler `json:"stragglers,omitempty"`
	// TypicalRank is the one with the median rate, and Alone is its own.
	TypicalRank int         `json:"typical_rank"`
	Alone       *Alone      `json:"alone,omitempty"`
	Projection  *Projection `json:"projection,omitempty"`
}

// Straggler is a rank that is clearly slower than the median one.
type Straggler struct {
	Rank int `json:"rank"`
	// Part is "pipeline" or "loader", and Share its rate over the median.
	Part  string  `json:"part"`
	Share float64 `json:"share"`
	// Cause is "own" if it is slow alone too, or "contention" if not. Only the slowest is timed alone.
	Cause string `json:"cause,omitempty"`
}

// Projection says at how many nodes like these the storage saturates, for reads that no cache serves.
type Projection struct {
	// Basis is "projection".
	Basis string  `json:"basis"`
	Nodes float64 `json:"nodes"`
	// Saturated is set if the ranks slowed each other's reads. If not, Nodes is a lower bound.
	Saturated bool `json:"saturated"`
	// StorageImagesPerSec is what all ranks read together, and NodeImagesPerSec what one node draws in training.
	StorageImagesPerSec float64 `json:"storage_images_per_sec"`
	NodeImagesPerSec    float64 `json:"node_images_per_sec"`
	// NodeLimit is what keeps a node to that: "demand" or "decode".
	NodeLimit string `json:"node_limit"`
	// Local is set if the data is on no file server that iobound knows, so that each node may bring a disk of its own.
	Local bool `json:"local,omitempty"`
}

// slowestMachine is what the ranks' hardware delivers when each waits for the slowest.
func (r *Result) slowestMachine() machine {
	each := r.rankMachines()
	m, total := each[0], 0.0
	for _, own := range each {
		total += own.ImagesPerSec
	}
	ranks := float64(len(each))
	m.Rate = r.inStep(m.Rate, total, "pipeline")
	m.full = r.onAllCPUs()
	m.decoding *= ranks
	if m.reading != nil {
		m.reading = new(m.reading.times(ranks))
	}
	return m
}

// rankMachines has the slowest first.
func (r *Result) rankMachines() (each []machine) {
	for i := range r.Ranks {
		each = append(each, r.Ranks[i].machine())
	}
	slices.SortStableFunc(each, func(a, b machine) int { return cmp.Compare(a.ImagesPerSec, b.ImagesPerSec) })
	return each
}

// inStep is the slowest rank's rate times the ranks. In training the fast ranks wait, and so leave it more of
// what they share. So the range that a verdict must hold over reaches up to the total or, for a rank that
// is slow by itself, up to what it gained by being alone.
func (r *Result) inStep(slowest Rate, total float64, part string) Rate {
	rate := slowest.times(float64(len(r.Ranks)))
	if s := r.ownStraggler(); s != nil && part == "pipeline" {
		if own := &r.Ranks[s.Rank]; own.Alone != nil && own.Alone.Pipeline != nil {
			total = min(total, rate.ImagesPerSec*own.Alone.Pipeline.ImagesPerSec/own.onAllCPUs().ImagesPerSec)
		}
	}
	low, high := rate.bounds()
	rate.Interval = [2]float64{low, max(high, total)}
	return rate
}

// ownStraggler is the slowest rank, if it was slow alone too.
func (r *Result) ownStraggler() *Straggler {
	if c := r.Cluster; c != nil && len(c.Stragglers) > 0 && c.Stragglers[0].Cause == "own" {
		return &c.Stragglers[0]
	}
	return nil
}

// paceOf is a rate that each rank has, at the pace of the slowest. Where they do not, it is the whole's own.
func (r *Result) paceOf(part string, of func(*Result) *Rate) Rate {
	var slowest *Rate
	for i := range r.Ranks {
		own := of(&r.Ranks[i].Result)
		if own == nil {
			return *of(r)
		} else if slowest == nil || own.ImagesPerSec < slowest.ImagesPerSec {
			slowest = own
		}
	}
	if slowest == nil {
		return *of(r)
	}
	// A loader that lags just where the pipeline does has the same cause.
	if s := r.ownStraggler(); s != nil && slowest == of(&r.Ranks[s.Rank].Result) {
		part = "pipeline"
	}
	return r.inStep(*slowest, of(r).ImagesPerSec, part)
}

// loaderPace needs a loader.
func (r *Result) loaderPace() Rate {
	return r.paceOf("loader", func(r *Result) *Rate {
		if r.Loader == nil {
			return nil
		}
		return &r.Loader.Rate
	})
}

func (a *advisor) tryStragglers() {
	s := a.ownStraggler()
	if s == nil || a.verdict.Bound == "loader" || a.verdict.Bound == "transfer" {
		return
	}
	each := a.rankMachines()
	// Storage that the ranks share gives no more in all once the slow ones keep up.
	rate := each[len(each)/2].times(float64(len(each)))
	if p := a.Cluster.Projection; p != nil && p.Saturated && a.Storage != nil && a.Storage.State == "cold" {
		rate = rate.with(Rate{ImagesPerSec: p.StorageImagesPerSec / (1 - a.hitShare())}, math.Min)
	}
	setting := fmt.Sprintf("Make rank %d on %s as fast as the others (its limit is %s), or leave that node out", s.Rank, a.Ranks[s.Rank].Node, each[0].slowest)
	if more := len(slices.DeleteFunc(slices.Clone(a.Cluster.Stragglers), func(s Straggler) bool { return s.Part != "pipeline" })) - 1; more > 0 {
		setting += fmt.Sprintf(", and do the same for %d more", more)
	}
	a.offer(Fix{Name: "straggler", Basis: "derived", SeenIn: "pipeline", Setting: setting}, gainOf(rate, each[0].times(float64(len(each)))), a.fed)
}

// damagedRanks names what reports and the verdict need of several ranks, and a file lacks.
func (r *Result) damagedRanks() string {
	c := r.Cluster
	if r.Ranks == nil && (c == nil || r.Trace != nil) {
		return ""
	}
	known := func(rank int) bool { return rank >= 0 && rank < len(r.Ranks) }
	if c == nil || !known(c.SlowestRank) || !known(c.TypicalRank) || c.Synchronous.ImagesPerSec <= 0 || len(r.Pipeline.Sweep) == 0 ||
		slices.ContainsFunc(c.Stragglers, func(s Straggler) bool { return !known(s.Rank) }) {
		return "cluster"
	}
	for i, own := range r.Ranks {
		if own.Rank != i || own.Ranks != nil || own.Cluster != nil || len(own.Pipeline.Sweep) == 0 || own.Pipeline.ImagesPerSec <= 0 {
			return fmt.Sprintf("ranks[%d]", i)
		}
	}
	return ""
}
