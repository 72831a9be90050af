package ratelog

import (
	"cmp"
	"math"
	"slices"
)

const (
	// maxRounding is the share of a window's time that may be due to the rounding of its two lines.
	maxRounding = 0.03
	// The start of a log is left out: one window in startUpShare, and at most maxStartUp.
	startUpShare = 7
	maxStartUp   = 50
	// A line after other work holds that work's time if it is slower than the usual one by this factor.
	pauseFactor = 1.5
	// A first epoch that is slower than the rest by this factor is set apart.
	firstEpochFactor = 1.25
	// A line counts for as many usual ones as it has steps, up to this. A longer gap is a hole in the log.
	mostWeight = 10
)

// window is a stretch of steps, with the sums of their costs and their waits.
type window struct {
	steps, cost, wait float64
	// slack is how far rounding may have moved the cost, where that does not cancel out between windows.
	slack float64
	// lines is how many it rests on, and last the last of them.
	lines int
	last  *point
}

func (w window) plus(other window) window {
	return window{w.steps + other.steps, w.cost + other.cost, w.wait + other.wait, w.slack + other.slack, w.lines + other.lines, other.last}
}

func sum(windows []window) (all window) {
	for _, w := range windows {
		all = all.plus(w)
	}
	return all
}

// pace is the cost of a step.
func (w window) pace() float64 { return w.cost / w.steps }

// steady is a stream without its start-up and its pauses.
type steady struct {
	windows []window
	// firstEpoch is how many times slower that was, if it was set apart.
	firstEpoch float64
}

func steadyWindows(points []point) steady {
	if good := slices.DeleteFunc(slices.Clone(points), func(p point) bool { return p.lastResort != "" }); len(good) > 0 {
		points = good
	}
	windows := allWindows(withRarePauses(points))
	later := slices.IndexFunc(windows, func(w window) bool { return w.last.pass != windows[0].last.pass })
	if later > 0 {
		first := sum(windows[:later])
		rest := sum(windows[later:])
		if factor := first.pace() / rest.pace(); factor > firstEpochFactor && 2*rest.steps >= first.steps && first.steps > 0 {
			return steady{windows[later:], factor}
		}
	}
	if len(windows) >= 3 {
		if rest := windows[min(max(1, len(windows)/startUpShare), maxStartUp):]; sum(rest).steps > 0 {
			windows = rest
		}
	}
	return steady{windows: windows}
}

// withRarePauses takes back the signs of a pause if most lines have one, since they are then a part of the usual output.
func withRarePauses(points []point) []point {
	paused := 0
	for _, p := range points[1:] {
		if p.paused {
			paused++
		}
	}
	if 2*paused <= len(points) {
		return points
	}
	return each(points, func(p point) point {
		p.paused = false
		return p
	})
}

func allWindows(points []point) []window {
	switch {
	case slices.ContainsFunc(points, point.stalled):
		return equallyLong(points)
	case points[len(points)-1].total.value == 0 || forgets(points):
		return oneEach(points)
	}
	if windows := differences(points); windows != nil {
		return windows
	}
	return finalMeans(points)
}

// oneEach is for lines that each cover the steps since the line before.
func oneEach(points []point) (windows []window) {
	usual := medianOf(points, func(p point) float64 { return p.cost.value })
	gap := stepsApart(points)
	for i, p := range points {
		if p.paused && p.cost.value > pauseFactor*usual {
			continue
		}
		weight := 1.0
		if i > 0 && p.continues(points[i-1]) && !p.paused {
			weight = min(float64(p.step-points[i-1].step)/gap, mostWeight)
		}
		windows = append(windows, window{weight, weight * p.cost.value, weight * p.wait, weight * p.cost.slack, 1, &points[i]})
	}
	return windows
}

// equallyLong is for lines with a rate of zero among them. Only a program that prints by the clock has those.
func equallyLong(points []point) (windows []window) {
	seconds := slices.MinFunc(points, func(a, b point) int { return cmp.Compare(a.cost.value, b.cost.value) }).cost.value
	for i, p := range points {
		if p.stalled() && p.paused {
			continue
		}
		w := window{cost: seconds, lines: 1, last: &points[i]}
		if !p.stalled() {
			w.steps = seconds / p.cost.value
			w.slack = w.steps * p.cost.slack
		}
		windows = append(windows, w)
	}
	return windows
}

// forgets reports whether means that seemed to cover the whole epoch cover less: their sum falls.
func forgets(points []point) bool {
	for i, p := range points[1:] {
		if before := points[i]; p.length == 0 && p.continues(before) && p.total.value+p.total.slack+before.total.slack+p.cost.value < before.total.value {
			return true
		}
	}
	return false
}

// differences recovers windows from running means, which lag and include start-up. Each
// window is as long as it takes for the rounding of its two lines not to matter.
func differences(points []point) (windows []window) {
	start := 0
	for i := 1; i < len(points); i++ {
		p := points[i]
		from := points[start]
		cost := p.total.value - from.total.value
		if !p.continues(points[i-1]) || p.paused {
			start = i
		} else if cost > 0 && p.total.slack+from.total.slack <= maxRounding*cost {
			wait := p.wait*float64(p.step) - from.wait*float64(from.step)
			windows = append(windows, window{steps: float64(p.step - from.step), cost: cost, wait: wait, lines: i - start, last: &points[i]})
			start = i
		}
	}
	return windows
}

// finalMeans takes each epoch's last mean, where the lines are too few or too coarse for differences.
func finalMeans(points []point) (windows []window) {
	for _, p := range passEnds(points) {
		steps := float64(max(p.step, 1))
		windows = append(windows, window{steps, steps * p.cost.value, steps * p.wait, steps * p.cost.slack, 1, &p})
	}
	return windows
}

func passEnds(points []point) (ends []point) {
	for i, p := range points {
		if i+1 == len(points) || !points[i+1].continues(p) {
			ends = append(ends, p)
		}
	}
	return ends
}

// regroup joins neighbours until there are count windows, or fewer: a stall alone has no rate.
func regroup(windows []window, count int) []window {
	for ; ; count-- {
		groups := make([]window, count)
		for i, w := range windows {
			groups[i*count/len(windows)] = groups[i*count/len(windows)].plus(w)
		}
		if count == 1 || !slices.ContainsFunc(groups, func(w window) bool { return w.steps == 0 }) {
			return groups
		}
	}
}

// inParallel is the window of two nodes that work at once: their rates add up.
func inParallel(a, b window) window {
	steps := a.steps + b.steps
	cost := steps / (a.steps/a.cost + b.steps/b.cost)
	return window{steps: steps, cost: cost, slack: cost * math.Max(a.slack/a.cost, b.slack/b.cost), lines: a.lines + b.lines, last: a.last}
}
