package result

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// measuredBy names the way in which a result's loader was timed.
func (r *Result) measuredBy() string {
	switch {
	case r.Trace == nil:
		return "iobound's pipeline"
	case r.Trace.Observed:
		return "a job that was watched"
	}
	return "a job's own loader"
}

// unlikeTraces leaves the loader's own settings out: they are the user's code, which the guard is for.
func unlikeTraces(baseline, candidate *Result) []Change {
	var l changeList
	l.add("what was measured", baseline.measuredBy(), candidate.measuredBy())
	if l == nil {
		l.add("ranks", len(baseline.Trace.Ranks), len(candidate.Trace.Ranks))
	}
	return l
}

func traceChanges(baseline, candidate *Result) []Change {
	if baseline.Trace == nil || candidate.Trace == nil {
		return nil
	}
	var l changeList
	old, now := baseline.Trace.DataLoader, candidate.Trace.DataLoader
	l.add("data set", old.Dataset, now.Dataset)
	l.add("samples", old.Samples, now.Samples)
	l.add("shape", baseline.Settings.shapeText(), candidate.Settings.shapeText())
	l.add("batch_size", old.BatchSize, now.BatchSize)
	l.add("num_workers", old.Workers, now.Workers)
	l.add("prefetch_factor", old.PrefetchFactor, now.PrefetchFactor)
	l.add("persistent_workers", old.PersistentWorkers, now.PersistentWorkers)
	l.add("pin_memory", old.PinMemory, now.PinMemory)
	l.addKnown("loader's libraries", baseline.Loader.Software, candidate.Loader.Software)
	l.addKnown("CPU", baseline.Host.CPUModel, candidate.Host.CPUModel)
	l.add("usable CPUs", baseline.Trace.CPUs, candidate.Trace.CPUs)
	return l
}

// slowerSteps names the steps that account for a loader's loss, or is empty.
func slowerSteps(old, now *Loader, before, after series) string {
	if old.Steps == nil || now.Steps == nil {
		return ""
	}
	speed := machineSpeedOver(old.Steps, now.Steps)
	if before.calibrated && after.calibrated && len(now.Steps) < fewestStepsForSpeed {
		speed = math.Exp(after.machine.speed - before.machine.speed)
	}
	type rise struct {
		name string
		// to is what measured would be on the machine as it was.
		from, to, measured float64
	}
	var rises []rise
	total := 0.0
	for _, s := range now.Steps {
		one := rise{name: s.Name, measured: s.MillisPerImage, to: (s.MillisPerImage-s.WaitMillis)*speed + s.WaitMillis}
		if at := slices.IndexFunc(old.Steps, func(o Step) bool { return o.Name == s.Name }); at >= 0 {
			one.from = old.Steps[at].MillisPerImage
		}
		rises = append(rises, one)
		total += one.to
	}
	slices.SortStableFunc(rises, func(a, b rise) int { return cmp.Compare(b.to-b.from, a.to-a.from) })
	// A step must explain a good part of the time that was added.
	least := total * (1 - after.rate/before.rate) / 4
	var causes []string
	for _, one := range rises {
		switch {
		case one.to-one.from < max(least, total*shareDoubt):
		case one.from == 0:
			causes = append(causes, fmt.Sprintf("%s is new, and takes %.3g ms per image", one.name, one.measured))
		default:
			causes = append(causes, fmt.Sprintf("%s takes %.3g ms per image, against %.3g", one.name, one.measured, one.from))
		}
	}
	return strings.Join(causes, "; ")
}

const fewestStepsForSpeed = 5

// machineSpeedOver takes the median step for unchanged. It was timed at the same moment as the others, which no calibration was.
func machineSpeedOver(old, now []Step) float64 {
	var speeds []float64
	for _, s := range now {
		at := slices.IndexFunc(old, func(o Step) bool { return o.Name == s.Name })
		if at >= 0 && s.MillisPerImage > s.WaitMillis && old[at].MillisPerImage > old[at].WaitMillis {
			speeds = append(speeds, (old[at].MillisPerImage-old[at].WaitMillis)/(s.MillisPerImage-s.WaitMillis))
		}
	}
	if len(now) < fewestStepsForSpeed || speeds == nil {
		return 1
	}
	slices.Sort(speeds)
	return speeds[len(speeds)/2]
}

func (c comparison) tracedHeadroom(least float64) Finding {
	r := c.candidate
	if r.Trace.Observed {
		return Finding{Name: "min_headroom", Outcome: undecided, Limit: least, Reason: "the job was only watched; run without --observe"}
	}
	return c.gate("min_headroom", r.Loader.Rate, r.Demand.Rate, least)
}
