package result

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// A change must speed its stage up by minStageGain, and training by minGain, to be worth making.
const (
	minStageGain = 1.15
	minGain      = 1.05
)

// effect is what a fix does to each stage. The zero gain is no change.
type effect struct {
	storage, cpu gain
	// loaderReads is the gain in a loader's reads, where that is not the one in storage.
	loaderReads gain
	// copying is the factor for the copy to the GPUs.
	copying float64
}

// advisor works out the training rate after a change.
type advisor struct {
	*Result
	verdict *Verdict
	supply  supply
	machine machine
	fed     Rate
	// storage and cpu are what each could deliver if the other were free.
	storage, cpu float64
	fixes        []Fix
}

// fixes lists the changes that would help, by gain. Among equals the cheapest comes first, which
// is the order in which they are tried here.
func (r *Result) fixes(v *Verdict, s supply, m machine) []Fix {
	if v.Bound == "unclear" {
		return nil
	}
	a := r.newAdvisor(v, s, m)
	a.tryWorkers()
	if v.Bound != "gpu" {
		a.tryStragglers()
		a.tryCPUs()
		a.tryReaders()
		a.tryOrder()
		a.tryUint8()
		a.tryPacking()
		a.suggestCache()
		a.suggestForObjects()
		a.tryLoader()
		a.tryGPUDecoding()
		a.offerStockChanges()
	}
	slices.SortStableFunc(a.fixes, func(x, y Fix) int { return cmp.Compare(math.Round(y.Gain*20), math.Round(x.Gain*20)) })
	a.withholdFigures()
	return a.fixes
}

func (r *Result) newAdvisor(v *Verdict, s supply, m machine) *advisor {
	a := &advisor{Result: r, verdict: v, supply: s, machine: m, fed: r.fedRate(1), storage: math.Inf(1), cpu: m.ImagesPerSec}
	switch {
	case m.slowest == "storage" && r.onGPU():
		// CPU time says nothing of a GPU's decoder, so only a rate that it has reached counts.
		a.storage = m.ImagesPerSec
		a.cpu = max(m.ImagesPerSec, cmp.Or(r.Pipeline.Warm, &m.Rate).ImagesPerSec)
	case m.slowest == "storage":
		a.storage = m.ImagesPerSec
		a.cpu = max(m.ImagesPerSec, m.decoding)
	case r.Storage.Rate() != nil:
		a.storage = max(m.ImagesPerSec, r.Storage.Rate().ImagesPerSec/(1-r.hitShare()))
	}
	if r.demandFollows(s) {
		a.supply.Rate = Rate{ImagesPerSec: s.ImagesPerSec}
		a.fed = Rate{ImagesPerSec: a.fed.ImagesPerSec}
	}
	return a
}

func (r *Result) usableCPUs() float64 {
	return min(float64(r.Host.CPUs), cmp.Or(r.Host.CPUQuota, math.Inf(1)), cmp.Or(r.Host.CPUShare, math.Inf(1)))
}

// forRanks is words that only a run of several ranks needs.
func (a *advisor) forRanks(words string) string {
	if a.Ranks == nil {
		return ""
	}
	return words
}

// supplyGain is the factor in supply once the stages have changed by these factors.
func (a *advisor) supplyGain(storage, loaderReads, cpu float64) float64 {
	now, machine := a.supply.ImagesPerSec, min(a.storage*storage, a.cpu*cpu)
	if a.verdict.Bound != "loader" {
		// A loader that outruns the pipeline gains as it does, but is promised no more than the next limit.
		return min(machine/a.machine.ImagesPerSec, max(1, machine/now))
	}
	reading := a.readShare(now)
	return min(machine/now, 1/(reading/loaderReads+(1-reading)/cpu))
}

// try offers a fix by its effect on the stages, if that is large enough.
func (a *advisor) try(name, basis string, e effect, setting string, args ...any) {
	if !e.storage.counts() && !e.cpu.counts() && !e.loaderReads.counts() && e.copying == 0 {
		return
	}
	storage, cpu := cmp.Or(e.storage, noGain), cmp.Or(e.cpu, noGain)
	reads := cmp.Or(e.loaderReads, storage)
	factor := gain{
		low:   a.supplyGain(storage.low, reads.low, cpu.low),
		value: a.supplyGain(storage.value, reads.value, cpu.value),
		high:  a.supplyGain(storage.high, reads.high, cpu.high),
	}
	ceiling := a.fed
	if e.copying > 0 && a.copyRate() != nil {
		ceiling = a.fedRate(e.copying)
	}
	a.offer(Fix{Name: name, Basis: basis, SeenIn: "pipeline", Setting: fmt.Sprintf(setting, args...)}, factor, ceiling)
}

// offer lists a fix that multiplies supply, and leaves fed training at a ceiling.
func (a *advisor) offer(f Fix, factor gain, ceiling Rate) {
	a.list(f, a.verdict.PredictedImagesPerSec, trainingGain(a.supply.Rate, factor, a.fed, ceiling))
}

// list drops a fix whose interval includes no gain.
func (a *advisor) list(f Fix, before float64, training gain) {
	if training.value >= minGain && training.low > 1 && training.high < hugeFigure {
		f.PredictedImagesPerSec = before * training.value
		f.Gain = training.value
		f.Interval = [2]float64{training.low, training.high}
		a.fixes = append(a.fixes, f)
	}
}

// suggest lists a fix without a figure.
func (a *advisor) suggest(f Fix) {
	f.Basis = "untested"
	a.fixes = append(a.fixes, f)
}
