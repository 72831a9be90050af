package reports

import (
	"fmt"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

const (
	machineLimit = "this machine's limit"
	workersTitle = "iobound's pipeline (not your loader), by workers"
)

// keyRates are the few that the answer rests on: the user's own first, then demand, and then the machine's.
func keyRates(r *result.Result) (rates []stageRate) {
	if r.Trace != nil {
		return jobRates(r)
	}
	if a := r.Achieved; a != nil {
		rates = append(rates, stageRate{name: "achieved", rate: a.Rate, caption: "your job now"})
	}
	if l := r.Loader; l != nil && l.Source == "torch" {
		rates = append(rates, stageRate{name: "loader", rate: l.Rate, caption: "a stock DataLoader"})
	} else if l != nil {
		rates = append(rates, stageRate{name: "loader", rate: l.Rate, caption: "your loader alone"})
	}
	// A job's own rate, as a lower bound on demand, would be the same bar twice.
	if d := r.Demand; d != nil && (r.Achieved == nil || d.ImagesPerSec != r.Achieved.ImagesPerSec) {
		caption := "training needs"
		if d.LowerBound {
			caption += " at least"
		}
		rates = append(rates, stageRate{name: "demand", rate: d.Rate, caption: caption})
	}
	if r.Pipeline.ImagesPerSec > 0 {
		rates = append(rates, machineRates(r)...)
	}
	return rates
}

// machineRates are the machine's limit, and the variants of it that matter to the answer.
func machineRates(r *result.Result) []stageRate {
	limit := stageRate{name: "pipeline", rate: limitRate(r), caption: machineLimit}
	v, p := r.Verdict, r.Pipeline
	switch {
	case r.Cluster != nil:
		limit.caption = fmt.Sprintf("these %d ranks' limit", len(r.Ranks))
	case onGPU(r):
		limit.caption = "iobound, engine " + p.Engine
	case v == nil || v.Bound == "unclear":
		limit.caption = "iobound's pipeline"
	}
	rates := []stageRate{limit}
	if v != nil && v.SupplyFrom == "" && r.Achieved == nil && r.Cluster == nil && tooFewWorkers(r) {
		rates = append(rates, stageRate{name: "variant", rate: p.Rate, caption: "with only " + human.Count(p.Workers, "worker")})
	}
	if p.Fast != nil {
		rates = append(rates, stageRate{name: "variant", rate: p.Fast.Rate, caption: "with --engine fast"})
	}
	return rates
}

// limitRate is the machine's limit, with the interval of the measurement that it comes from.
func limitRate(r *result.Result) result.Rate {
	measured := []*result.Rate{&r.Pipeline.Rate, r.Storage.Rate()}
	if r.Cluster != nil {
		measured[0] = &r.Cluster.Synchronous
	}
	if r.Verdict == nil {
		return *measured[0]
	}
	measured = append(measured, new(judgedPoint(r).Rate))
	if r.Transfer != nil {
		measured = append(measured, &r.Transfer.Rate)
	}
	for _, rate := range measured {
		if rate != nil && rate.ImagesPerSec == machineRate(r.Verdict) {
			return *rate
		}
	}
	return result.Rate{ImagesPerSec: machineRate(r.Verdict), Basis: "derived"}
}

// rateNote is a rate's margin, or where it comes from if it was not measured.
func rateNote(rate result.Rate) string {
	if rate.Basis == "stated" || rate.Basis == "reference" || rate.Interval[1] == 0 && rate.Basis != "measured" {
		return rate.Basis
	}
	return margin(rate)
}

// workerRates are the pipeline's rates by its number of workers. There are none without a sweep.
func workerRates(r *result.Result) (rates []stageRate) {
	if len(r.Pipeline.Sweep) < 2 {
		return nil
	}
	for _, p := range r.Pipeline.Sweep {
		rates = append(rates, stageRate{name: "pipeline", rate: p.Rate, caption: human.Count(p.Workers, "worker")})
	}
	return rates
}
