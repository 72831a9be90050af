package ranks

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/rates"
)

const namedFailures = 100

// Combine makes one result of every rank's. Its rates are totals, and it has no verdict yet. demand is
// the whole job's, or nil. What only rank 0 found out, such as the gains of fixes, is kept as it is.
func (g *Group) Combine(each []*result.Result, demand *result.Demand) *result.Result {
	whole := *each[0]
	whole.Demand, whole.Verdict, whole.Warnings = demand, nil, mergeWarnings(each)
	whole.Settings.BatchSize *= len(each)
	whole.Dataset.Images = sum(each, func(r *result.Result) int { return r.Dataset.Images })
	whole.Dataset.Bytes = sum(each, func(r *result.Result) int64 { return r.Dataset.Bytes })
	whole.Dataset.Estimated = slices.ContainsFunc(each, func(r *result.Result) bool { return r.Dataset.Estimated })
	whole.Host = g.allHosts(each)
	whole.Pipeline = sumPipelines(parts(each, func(r *result.Result) *result.Pipeline { return &r.Pipeline }))
	whole.Storage = sumStorage(parts(each, func(r *result.Result) *result.Storage { return r.Storage }))
	whole.ObjectStorage = sumObjectStorage(parts(each, func(r *result.Result) *result.ObjectStorage { return r.ObjectStorage }))
	whole.Loader = sumLoaders(parts(each, func(r *result.Result) *result.Loader { return r.Loader }))
	whole.Sharing = sumSharing(parts(each, func(r *result.Result) *result.Sharing { return r.Sharing }))
	whole.Transfer = sumTransfers(each)
	for rank, r := range each {
		own := result.Rank{Rank: rank, Node: g.Allocations[rank].Name, GPUs: g.Allocations[rank].GPUs, Result: *r}
		own.Dataset.Profile, own.Experiments, own.Verdict, own.Dumped = nil, nil, nil, nil
		whole.Ranks = append(whole.Ranks, own)
	}
	whole.Alone, whole.Cluster = nil, g.compare(&whole)
	return &whole
}

// parts is one part of each whole, or nil unless all have it.
func parts[Whole, Part any](wholes []*Whole, of func(*Whole) *Part) (all []*Part) {
	for _, whole := range wholes {
		if all = append(all, of(whole)); of(whole) == nil {
			return nil
		}
	}
	return all
}

func sum[T any, N int | int64 | float64](all []T, of func(T) N) (total N) {
	for _, one := range all {
		total += of(one)
	}
	return total
}

func sumRates[T any](all []*T, of func(*T) *result.Rate) *result.Rate {
	var each []result.Rate
	for _, rate := range parts(all, of) {
		each = append(each, *rate)
	}
	if each == nil {
		return nil
	}
	return new(rates.Sum(each))
}

// sideBySide sums lists that every rank has, place by place.
func sideBySide[T, Item any](all []*T, list func(*T) []Item, sumItems func([]*Item) Item) (sums []Item) {
	for i := range list(all[0]) {
		items := parts(all, func(one *T) *Item {
			if i >= len(list(one)) {
				return nil
			}
			return &list(one)[i]
		})
		if items != nil {
			sums = append(sums, sumItems(items))
		}
	}
	return sums
}

// allHosts counts each node once. Its memory is the least that a node has, since no node's cache serves another.
func (g *Group) allHosts(each []*result.Result) result.Host {
	h := each[0].Host
	cpus := sum(g.Allocations, func(s Allocation) float64 { return s.CPUs })
	if h.CPUs, h.CPUShare, h.MachineCPUs = max(1, int(math.Round(cpus))), 0, 0; h.CPUQuota > 0 {
		h.CPUQuota = cpus
	}
	memory := map[int]int64{}
	for rank, r := range each {
		node := g.Allocations[rank].Node
		if _, counted := memory[node]; !counted {
			h.MachineCPUs += r.Host.MachineCPUs
		}
		memory[node] += r.Host.MemoryShareBytes
	}
	h.MemoryBytes = slices.Min(slices.Collect(maps.Values(memory)))
	h.MemoryShareBytes = 0
	return h
}

func sumPipelines(all []*result.Pipeline) result.Pipeline {
	p := result.Pipeline{
		Point: sumPoints(parts(all, func(p *result.Pipeline) *result.Point { return &p.Point })), Engine: all[0].Engine, Library: all[0].Library,
		Sweep: sideBySide(all, func(p *result.Pipeline) []result.Point { return p.Sweep }, sumPoints),
		Cold:  sumRates(all, func(p *result.Pipeline) *result.Rate { return p.Cold }),
		Warm:  sumRates(all, func(p *result.Pipeline) *result.Rate { return p.Warm }),
	}
	if len(p.Sweep) > 1 {
		p.KneeWorkers = rates.Knee(p.Sweep, func(p result.Point) float64 { return p.ImagesPerSec }).Workers
	}
	if fast := parts(all, func(p *result.Pipeline) *result.FastEngine { return p.Fast }); fast != nil {
		p.Fast = &result.FastEngine{
			Point:  sumPoints(parts(fast, func(f *result.FastEngine) *result.Point { return &f.Point })),
			Before: *sumRates(fast, func(f *result.FastEngine) *result.Rate { return &f.Before }),
		}
	}
	for _, own := range all {
		p.Failed, p.Tried, p.FailedShare = p.Failed+own.Failed, p.Tried+own.Tried, p.FailedShare+own.FailedShare*float64(own.Tried)
		p.Failures, p.FirstBatchSeconds = append(p.Failures, own.Failures...), latest(p.FirstBatchSeconds, own.FirstBatchSeconds)
	}
	p.FailedShare, p.Failures = p.FailedShare/float64(max(1, p.Tried)), p.Failures[:min(len(p.Failures), namedFailures)]
	return p
}

// latest is for the time to a first batch: training starts once every rank has one.
func latest(a, b []float64) []float64 {
	if all := slices.Concat(a, b); all != nil {
		return []float64{slices.Max(all)}
	}
	return nil
}

func sumPoints(all []*result.Point) result.Point {
	p := result.Point{Rate: *sumRates(all, func(p *result.Point) *result.Rate { return &p.Rate }), Readers: all[0].Readers}
	for _, own := range all {
		byImage, byRank := own.ImagesPerSec/p.ImagesPerSec, 1/float64(len(all))
		p.Workers, p.BatchesInFlight, p.BatchMemoryBytes = p.Workers+own.Workers, p.BatchesInFlight+own.BatchesInFlight, p.BatchMemoryBytes+own.BatchMemoryBytes
		p.CPUMillisPerImage += byImage * own.CPUMillisPerImage
		p.CPUMillis.Read += byImage * own.CPUMillis.Read
		p.CPUMillis.Decode += byImage * own.CPUMillis.Decode
		p.CPUMillis.Resize += byImage * own.CPUMillis.Resize
		p.StarvedShare += byRank * own.StarvedShare
		p.MemoryWaitShare += byRank * own.MemoryWaitShare
		p.GoDecoderShare += byRank * own.GoDecoderShare
		p.FallbackShare += byImage * own.FallbackShare
		p.ThrottledShare += byRank * own.ThrottledShare
	}
	p.Stages = sideBySide(all, func(p *result.Point) []result.StageTime { return p.Stages }, func(stages []*result.StageTime) result.StageTime {
		mean, count := result.StageTime{Name: stages[0].Name}, float64(len(stages))
		for _, s := range stages {
			mean.BusyShare, mean.StarvedShare, mean.BlockedShare = mean.BusyShare+s.BusyShare/count, mean.StarvedShare+s.StarvedShare/count, mean.BlockedShare+s.BlockedShare/count
		}
		return mean
	})
	for _, d := range parts(all, func(p *result.Point) *result.Decoded { return p.Decoded }) {
		p.Decoded = cmp.Or(p.Decoded, &result.Decoded{})
		p.Decoded.GPU += d.GPU
		p.Decoded.CPU += d.CPU
		p.Decoded.Fallback += d.Fallback
		p.Decoded.HuffmanOnCPU += d.HuffmanOnCPU
	}
	return p
}

func sumStorage(all []*result.Storage) *result.Storage {
	if all == nil {
		return nil
	}
	s := *all[0]
	s.AsFound, s.Calibration = nil, nil
	s.Cold = sumRates(all, func(s *result.Storage) *result.Rate { return s.Cold })
	s.Warm = sumRates(all, func(s *result.Storage) *result.Rate { return s.Warm })
	s.ColdDetail = sumDetails(parts(all, func(s *result.Storage) *result.StorageDetail { return s.ColdDetail }))
	s.WarmDetail = sumDetails(parts(all, func(s *result.Storage) *result.StorageDetail { return s.WarmDetail }))
	s.Orders = sideBySide(all, func(s *result.Storage) []result.ReadPoint { return s.Orders }, sumReads)
	if s.Readers = sideBySide(all, func(s *result.Storage) []result.ReadPoint { return s.Readers }, sumReads); s.Readers != nil {
		s.KneeReaders = rates.Knee(s.Readers, func(p result.ReadPoint) float64 { return p.ImagesPerSec }).Readers
	}
	for _, own := range all {
		if s.WarmShare = min(s.WarmShare, own.WarmShare); own.ColdProof != nil && !own.ColdProof.Proved {
			s.ColdProof = own.ColdProof
		}
		if own.Cache != nil && (s.Cache == nil || own.Cache.Bytes < s.Cache.Bytes) {
			s.Cache = own.Cache
		}
	}
	return &s
}

// sumReads keeps the readers of one rank, as --readers counts them.
func sumReads(all []*result.ReadPoint) result.ReadPoint {
	return result.ReadPoint{Order: all[0].Order, Readers: all[0].Readers, Rate: *sumRates(all, func(p *result.ReadPoint) *result.Rate { return &p.Rate })}
}

func sumDetails(all []*result.StorageDetail) *result.StorageDetail {
	if all == nil {
		return nil
	}
	d := &result.StorageDetail{AtLoader: sumReads(parts(all, func(d *result.StorageDetail) *result.ReadPoint { return &d.AtLoader }))}
	for _, own := range all {
		d.BytesPerSec, d.OpenMillis, d.ReadMillis = d.BytesPerSec+own.BytesPerSec, worse(d.OpenMillis, own.OpenMillis), worse(d.ReadMillis, own.ReadMillis)
	}
	return d
}

func worse(a, b *result.Latency) *result.Latency {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return &result.Latency{P50: max(a.P50, b.P50), P99: max(a.P99, b.P99)}
}

func sumLoaders(all []*result.Loader) *result.Loader {
	if all == nil {
		return nil
	}
	l := *all[0]
	l.Rate, l.Calibration = *sumRates(all, func(l *result.Loader) *result.Rate { return &l.Rate }), nil
	l.MoreWorkers = sumLoaders(parts(all, func(l *result.Loader) *result.Loader { return l.MoreWorkers }))
	for _, own := range all[1:] {
		l.Workers, l.Processes, l.ImagesRead, l.CPUsUsed = l.Workers+own.Workers, l.Processes+own.Processes, l.ImagesRead+own.ImagesRead, l.CPUsUsed+own.CPUsUsed
		l.StartSeconds = latest(l.StartSeconds, own.StartSeconds)
	}
	return &l
}

func sumSharing(all []*result.Sharing) *result.Sharing {
	if all == nil {
		return nil
	}
	return &result.Sharing{
		Decoding: *sumRates(all, func(s *result.Sharing) *result.Rate { return &s.Decoding }), Training: *sumRates(all, func(s *result.Sharing) *result.Rate { return &s.Training }),
		CostShare: sum(all, func(s *result.Sharing) float64 { return s.CostShare }) / float64(len(all)),
	}
}

// sumTransfers is nil unless the copy to every GPU was timed. Of ranks that share one, only one times it.
func sumTransfers(each []*result.Result) *result.Transfer {
	probers := slices.DeleteFunc(slices.Clone(each), func(r *result.Result) bool { return r.Transfer == nil && r.Demand != nil && r.Demand.GPUs == 0 })
	all := parts(probers, func(r *result.Result) *result.Transfer { return r.Transfer })
	if all == nil {
		return nil
	}
	t := &result.Transfer{Rate: *sumRates(all, func(t *result.Transfer) *result.Rate { return &t.Rate }), ImageBytes: all[0].ImageBytes}
	for _, own := range all {
		t.PinnedBytesPerSec, t.PageableBytesPerSec, t.GPUs = t.PinnedBytesPerSec+own.PinnedBytesPerSec, t.PageableBytesPerSec+own.PageableBytesPerSec, t.GPUs+own.GPUs
	}
	return t
}
