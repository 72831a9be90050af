package ranks

import (
	"cmp"
	"slices"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/rates"
)

// ShareDemand takes what this rank found, or nil if another probed its GPU. It returns the rank's part, and the whole job's.
func (g *Group) ShareDemand(found *result.Demand) (own, whole *result.Demand, err error) {
	all, err := Gather(g, "demand", found)
	if err != nil {
		return nil, nil, err
	}
	each, whole := shareDemand(all, g.Allocations)
	return each[g.Rank], whole, nil
}

func shareDemand(found []*result.Demand, allocations []Allocation) (each []*result.Demand, whole *result.Demand) {
	ranks := float64(len(found))
	// A stated rate, and one from a log, are the whole job's already.
	ofGPUs := func(d *result.Demand) bool { return d.Source == "probe" || d.Source == "reference" }
	for rank, allocation := range allocations {
		d := *found[allocation.Prober]
		if ofGPUs(&d) {
			d.Rate = rates.Scaled(d.Rate, 1/float64(allocation.Sharers))
		} else {
			d.Rate = rates.Scaled(d.Rate, 1/ranks)
		}
		if allocation.Prober != rank {
			d.GPUs, d.Devices, d.CPUsUsed = 0, nil, 0
		}
		each = append(each, &d)
	}
	// Where a GPU could not be probed, those that were are a better guide than a table or a log.
	counted := slices.DeleteFunc(slices.Clone(each), func(d *result.Demand) bool { return d.Source != "probe" })
	if len(counted) == 0 && !ofGPUs(each[0]) {
		return each, found[0]
	} else if len(counted) == 0 {
		counted = each
	}
	whole = new(*slices.MinFunc(counted, func(a, b *result.Demand) int { return cmp.Compare(a.ImagesPerSec, b.ImagesPerSec) }))
	if whole.Rate = inStep(whole.Rate, len(each)); whole.Source == "reference" {
		whole.Basis = each[0].Basis
	}
	whole.GPUs, whole.Devices, whole.CPUsUsed = 0, nil, 0
	for _, d := range each {
		whole.GPUs, whole.Devices, whole.CPUsUsed = whole.GPUs+d.GPUs, append(whole.Devices, d.Devices...), whole.CPUsUsed+d.CPUsUsed
	}
	return each, whole
}
