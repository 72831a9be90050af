package ratelog

import (
	"math"
	"slices"
)

const (
	// maxRounding is the share of a window's time that may be due to the rounding of its two lines.
	maxRounding = 0.03
	// The start of a log is left out: one window in startUpShare, and at most maxStartUp.
	startUpShare = 7
	maxStartUp   = 50
)

// window is a stretch of steps, with the sums of their costs and their waits.
type window struct {
	steps, cost, wait float64
	// slack is how far rounding may have moved the cost, where that does not cancel out between windows.
	slack float64
}

func (w window) plus(other window) window {
	return window{w.steps + other.steps, w.cost + other.cost, w.wait + other.wait, w.slack + other.slack}
}

// steadyWindows turns a stream's lines into windows, without its start-up. If only lines of
// last resort were there, it says what they are.
func steadyWindows(points []point) (windows []window, lastResort string) {
	if good := slices.DeleteFunc(slices.Clone(points), func(p point) bool { return p.lastResort != "" }); len(good) > 0 {
		points = good
	}
	last := points[len(points)-1]
	if last.total.value == 0 {
		for _, p := range points {
			windows = append(windows, p.alone())
		}
	} else if windows = differences(points); windows == nil {
		windows = finalMeans(points)
	}
	if len(windows) >= 3 {
		windows = windows[min(max(1, len(windows)/startUpShare), maxStartUp):]
	}
	return windows, last.lastResort
}

func (p point) alone() window { return window{1, p.cost.value, p.wait, p.cost.slack} }

func (p point) continues(before point) bool { return p.epoch == before.epoch && p.step > before.step }

// differences recovers windows from running means, which lag and include start-up. Each
// window is as long as it takes for the rounding of its two lines not to matter.
func differences(points []point) (windows []window) {
	from := points[0]
	for i, p := range points[1:] {
		if !p.continues(points[i]) {
			from = p
		} else if cost := p.total.value - from.total.value; cost > 0 && p.total.slack+from.total.slack <= maxRounding*cost {
			windows = append(windows, window{steps: float64(p.step - from.step), cost: cost, wait: p.wait*float64(p.step) - from.wait*float64(from.step)})
			from = p
		}
	}
	return windows
}

// finalMeans takes each epoch's last mean, where the lines are too few or too coarse for differences.
func finalMeans(points []point) (windows []window) {
	for i, p := range points {
		if i+1 == len(points) || !points[i+1].continues(p) {
			steps := float64(max(p.step, 1))
			windows = append(windows, window{steps, steps * p.cost.value, steps * p.wait, steps * p.cost.slack})
		}
	}
	return windows
}

// regroup joins neighbours until there are count windows.
func regroup(windows []window, count int) []window {
	groups := make([]window, count)
	for i, w := range windows {
		groups[i*count/len(windows)] = groups[i*count/len(windows)].plus(w)
	}
	return groups
}

// inParallel is the window of two nodes that work at once: their rates add up.
func inParallel(a, b window) window {
	steps := a.steps + b.steps
	cost := steps / (a.steps/a.cost + b.steps/b.cost)
	return window{steps: steps, cost: cost, slack: cost * math.Max(a.slack/a.cost, b.slack/b.cost)}
}
