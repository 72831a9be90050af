package result

import (
	"cmp"
	"fmt"
	"math"
	"strings"
)

const (
	// startFloor is the least delay that counts: a tenth of a start-up is often a few milliseconds.
	startFloor = 1.0
	// failedFloor is added to the rise that is tolerated, since a tenth of no failures is none.
	failedFloor = 0.005
	// ampleStorage is the multiple of the pipeline's rate from which a doubt about cached reads holds up no build.
	ampleStorage = 5
	// noticeable is the change in a share of the time, or of the CPUs, that is named as a cause.
	noticeable = 0.08
)

func (c comparison) compareMachineStages() {
	old, now := &c.baseline.Pipeline, &c.candidate.Pipeline
	before, after := c.pipelinePair()
	pipeline := c.compareRates("pipeline", before, after, false)
	if pipeline.Outcome == failed {
		pipeline.Reason = c.pipelineCause(before, after)
	}
	c.add(pipeline)
	// One slow rank of many hardly shows in the total.
	if old, now := c.baseline.Cluster, c.candidate.Cluster; old != nil && now != nil {
		f := c.compareRates("synchronous", c.baseline.series(old.Synchronous, nil, 0), c.candidate.series(now.Synchronous, nil, 0), false)
		if f.Outcome == failed {
			f.Reason = fmt.Sprintf("the slowest is rank %d", now.SlowestRank)
		}
		c.add(f)
	}
	if c.candidate.Settings.Cache == "" && max(old.StarvedShare, now.StarvedShare) > mostlyStarved {
		c.note("Reading slowed the pipeline, and the page cache was left as it was found, which may differ between the runs. Give both --cache warm or --cache cold.")
	}
	c.compareStorage()
	if old.FirstBatchSeconds != nil && now.FirstBatchSeconds != nil {
		c.add(c.compareStarts("first_batch", old.FirstBatchSeconds, now.FirstBatchSeconds, before, after))
	}
	c.add(c.compareFailures(old, now))
}

func (c comparison) compareStorage() {
	old, now := c.baseline.Storage, c.candidate.Storage
	if old.Rate() == nil || now.Rate() == nil {
		if old.Rate() != nil || now.Rate() != nil {
			c.note("Storage was not checked on its own: only one of the results has its rate.")
		}
		return
	}
	f := c.compareRates("storage", c.baseline.storageSeries(), c.candidate.storageSeries(), false)
	// Copying from the page cache swings with the neighbours' use of memory, which nothing cancels.
	if times := now.Rate().ImagesPerSec / c.candidate.Pipeline.ImagesPerSec; f.Outcome == undecided && f.Value != nil && now.Calibration != nil && now.State == "warm" && times >= ampleStorage {
		f.Outcome, f.Reason = unchecked, fmt.Sprintf("reads from the page cache are too noisy to tell, and at %.0f times the pipeline's rate they are not the limit", times)
	}
	if before, after := old.Detail(), now.Detail(); f.Outcome == failed && before != nil && after != nil {
		f.Reason = fmt.Sprintf("it reads %.1f MB/s, against %.1f", after.BytesPerSec/1e6, before.BytesPerSec/1e6)
		if before.ReadMillis != nil && after.ReadMillis != nil {
			f.Reason += fmt.Sprintf(", and a read takes %.3g ms, against %.3g", after.ReadMillis.P50, before.ReadMillis.P50)
		}
	}
	c.add(f)
	if now.State == "warm" && old.Cold != nil && now.Cold != nil {
		c.note(fmt.Sprintf("Storage was checked from a warm cache. Cold reads gave %.0f img/s, against %.0f, in trials too brief to judge; --cache cold guards those.",
			now.Cold.ImagesPerSec, old.Cold.ImagesPerSec))
	}
}

// pipelineCause names the steps that slowed.
func (c comparison) pipelineCause(before, after series) string {
	old, now := c.baseline.Pipeline, c.candidate.Pipeline
	var causes []string
	if now.StarvedShare > old.StarvedShare+noticeable && now.CPUShare(c.candidate.Host.CPUs) < old.CPUShare(c.baseline.Host.CPUs)-noticeable {
		causes = append(causes, fmt.Sprintf("reading slowed: the workers wait for it %.0f%% of the time, against %.0f%%", 100*now.StarvedShare, 100*old.StarvedShare))
	}
	speed := 1.0
	if before.calibrated && after.calibrated {
		speed = math.Exp(after.machine.speed - before.machine.speed)
	}
	step := func(name string, old, now float64) {
		if now *= speed; old > 0 && now-old > c.Tolerance/4*c.baseline.Pipeline.CPUMillisPerImage {
			causes = append(causes, fmt.Sprintf("%s takes %.3g ms of CPU per image, against %.3g", name, now, old))
		}
	}
	step("decoding", old.CPUMillis.Decode, now.CPUMillis.Decode)
	step("resizing", old.CPUMillis.Resize, now.CPUMillis.Resize)
	step("reading", old.CPUMillis.Read, now.CPUMillis.Read)
	if causes == nil {
		return cpuCause(before, after)
	}
	return strings.Join(causes, "; ")
}

// cpuCause tells more work from more waiting.
func cpuCause(before, after series) string {
	if !before.calibrated || !after.calibrated || before.used < noticeable {
		return ""
	}
	if after.used/after.free < (1-noticeable)*before.used/before.free {
		return fmt.Sprintf("it waits more: it keeps %.2g of %.2g free CPUs busy, against %.2g of %.2g", after.used, after.free, before.used, before.free)
	}
	speed := math.Exp(after.machine.speed - before.machine.speed)
	return fmt.Sprintf("it takes %.3g ms of CPU per image, against %.3g", 1000*speed*after.used/after.rate, 1000*before.used/before.rate)
}

// ownLoader is nil for a stand-in, which holds none of the user's code.
func (r *Result) ownLoader() *Loader {
	if r == nil || r.Loader == nil || r.Loader.Source == "torch" {
		return nil
	}
	return r.Loader
}

func (c comparison) compareLoaders() {
	from, old, now := c.baseline, c.baseline.ownLoader(), c.candidate.ownLoader()
	paired := now != nil && now.Baseline != nil
	switch {
	case paired:
		from, old = c.candidate, now.Baseline
	case now == nil && old != nil:
		c.note("Your loader's code was not checked: the baseline has its rate, and the candidate does not. Measure it in the candidate's run too.")
		return
	case now == nil:
		c.note("Your loader's code was not checked, since its rate was not measured. iobound run --test-io -- python train.py does that.")
		return
	case old == nil:
		if c.baseline != nil {
			c.note("Your loader's code was not checked: the baseline does not have its rate. Make a new baseline with the same command.")
		}
		return
	}
	before, after := from.loaderSeries(old), c.candidate.loaderSeries(now)
	f := c.compareRates("loader", before, after, paired)
	if f.Outcome == failed {
		f.Reason = cmp.Or(slowerSteps(old, now, before, after), cpuCause(before, after))
	}
	c.add(f)
	if old.StartSeconds != nil && now.StartSeconds != nil {
		c.add(c.compareStarts("loader_start", old.StartSeconds, now.StartSeconds, before, after))
	}
}

// compareStarts is for the seconds before a first batch. The rates that followed tell of the machine.
func (c comparison) compareStarts(name string, old, now []float64, oldRate, nowRate series) Finding {
	before, after := seriesOfTimes(old), seriesOfTimes(now)
	if before.damaged || after.damaged {
		return damagedFinding(name)
	}
	d := difference{centre: math.Log(after.rate / before.rate), before: before.logs, after: after.logs}
	if oldRate.calibrated && nowRate.calibrated {
		// A start is some of each, computing and waiting.
		d.cancel(oldRate.machine, nowRate.machine, sensitivity{speed: span{0, 1}, free: span{0, 1}}, 0)
	}
	f := c.judge(name, d, min(1-c.Tolerance, 1/(1+startFloor*before.rate)))
	f.Baseline, f.Candidate = new(1/before.rate), new(1/after.rate)
	// Starts are few, and vary much. That alone should hold up no build, unless they look bad.
	switch {
	case f.Outcome != undecided:
	case min(len(old), len(now)) == 1 && f.Interval[1] >= f.Limit:
		f.Outcome, f.Reason = unchecked, "it was timed only once"
	case *f.Value >= f.Limit:
		f.Outcome, f.Reason = unchecked, "it does not look slower, and varies too much to be sure"
	}
	return f
}

// compareFailures uses Newcombe's interval for a difference of shares, which holds down to none.
func (c comparison) compareFailures(old, now *Pipeline) Finding {
	f := Finding{Name: "failed_share", Baseline: new(old.FailedShare), Candidate: new(now.FailedShare), Limit: failedFloor + c.Tolerance*old.FailedShare}
	if min(old.FailedShare, now.FailedShare) < 0 || max(old.FailedShare, now.FailedShare) > 1 {
		return damagedFinding(f.Name)
	}
	z := math.Sqrt2 * math.Erfinv(c.Confidence)
	oldDown, oldUp := wilson(old.FailedShare, old.tried(), z)
	nowDown, nowUp := wilson(now.FailedShare, now.tried(), z)
	rise := now.FailedShare - old.FailedShare
	f.Value, f.Interval = &rise, [2]float64{rise - math.Hypot(nowDown, oldUp), rise + math.Hypot(nowUp, oldDown)}
	switch {
	case now.FailedShare == 0 || f.Interval[1] <= f.Limit:
		f.Outcome = passed
	case f.Interval[0] > 0 && rise > f.Limit:
		f.Outcome = failed
	default:
		f.Outcome, f.Reason, f.Trials = undecided, "too few records were tried", len(now.Trials)
		// The interval narrows with the root of the records tried.
		margin := max(math.Abs(f.Limit-rise), f.Limit*finestShare)
		f.TrialsNeeded = enoughTrials(f.Trials, margin, func(trials int) float64 { return (f.Interval[1] - rise) * math.Sqrt(float64(f.Trials)/float64(trials)) })
		f.BaselineTooNoisy = oldDown > margin
	}
	if f.Outcome == failed && len(now.Failures) > 0 {
		f.Reason = "such as " + newFailure(old.Failures, now.Failures)
	}
	return f
}

func newFailure(old, now []Failure) string {
	known := map[string]bool{}
	for _, f := range old {
		known[f.Name] = true
	}
	example := now[0]
	for _, f := range now {
		if !known[f.Name] {
			example = f
			break
		}
	}
	return example.Name + ": " + example.Reason
}

func (p *Pipeline) tried() float64 {
	images := 0.0
	for _, trial := range p.Trials {
		images += float64(trial.Images)
	}
	if p.Tried > 0 {
		return float64(p.Tried)
	}
	return max(1, images)
}

// wilson gives how far a share's interval reaches down and up.
func wilson(share, count, z float64) (down, up float64) {
	centre := (share + z*z/(2*count)) / (1 + z*z/count)
	half := z * math.Sqrt(share*(1-share)/count+z*z/(4*count*count)) / (1 + z*z/count)
	return share - (centre - half), centre + half - share
}
