package ratelog

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
)

const (
	// maxPoints bounds a series' memory. The latest are kept.
	maxPoints  = 1 << 17
	maxStreams = 1024
	// Ranks that print the same step do so within this many lines of each other.
	repeatReach = 8
	// Outside these, a figure is no rate. A clock may count from 1970.
	minCost, maxCost, maxClock = 1e-12, 1e6, 1e15
)

// series is the lines of one kind.
type series struct {
	traits
	streams map[string][]point
	// lines counts the new rates, and kept those that are in the streams.
	lines, kept int
	// trains is set once a line has shown that they are of training.
	trains bool
	// unreadable counts the lines with a problem, and problem describes the first.
	unreadable int
	problem    error
	// leadingZeros counts the rates of zero before any other, which are start-up.
	leadingZeros int
	// pauses is the parser's count at the latest line.
	pauses int
}

// add reports whether the entry is a new rate.
func (s *series) add(e entry) bool {
	s.trains = s.trains || e.trains
	if e.problem != "" {
		s.unreadable++
		s.problem = cmp.Or(s.problem, lineError(e.line, e.problem))
		return false
	}
	points, known := s.streams[e.stream]
	if !e.isSane() || !known && len(s.streams) == maxStreams || e.repeats(points) {
		return false
	}
	if len(points) > 0 {
		last := points[len(points)-1]
		e.pass = last.pass
		if e.epoch != last.epoch || e.step <= last.step && e.step > 0 {
			e.pass++
		}
	} else if e.stalled() {
		s.leadingZeros++
		return false
	}
	// A substring would keep its whole line alive.
	e.stream = strings.Clone(e.stream)
	e.epoch = strings.Clone(e.epoch)
	e.line = strings.Clone(clip(e.line))
	s.streams[e.stream] = append(points, e.point)
	s.lines++
	s.kept++
	if s.kept > maxPoints {
		s.forgetOlderHalf()
	}
	return true
}

// isSane is written so that NaN fails.
func (e entry) isSane() bool {
	most := maxCost
	if e.doubt&bareTime != 0 {
		most = maxClock
	}
	hasCost := e.cost.value > minCost && e.cost.value < most || e.stalled() && e.total.value == 0 && !e.timed
	return hasCost && e.wait >= 0 && e.wait < maxCost && e.total.value < maxClock && e.images < maxClock && e.imagesInWait < maxClock
}

// repeats reports whether another rank, or an earlier drawing of a bar, has given this step.
func (p point) repeats(points []point) bool {
	if p.step == 0 || len(points) == 0 {
		return false
	}
	// Where only the last line of each bar was saved, another time is another epoch.
	last := points[len(points)-1]
	isLone := len(points) == 1 || !last.continues(points[len(points)-2])
	if p.step == p.length && isLone && p.epoch == "" && math.Abs(p.total.value-last.total.value) > 2*(p.total.slack+last.total.slack) {
		return false
	}
	reach := 1
	if p.epoch != "" {
		reach = repeatReach
	}
	return slices.ContainsFunc(points[max(0, len(points)-reach):], func(old point) bool { return old.epoch == p.epoch && old.step == p.step })
}

func (s *series) forgetOlderHalf() {
	for name, points := range s.streams {
		s.kept -= len(points) / 2
		s.streams[name] = slices.Delete(points, 0, len(points)/2)
	}
}

// byLength gives the streams, the longest first.
func (s *series) byLength() (streams [][]point) {
	for _, name := range slices.Sorted(maps.Keys(s.streams)) {
		streams = append(streams, s.streams[name])
	}
	slices.SortStableFunc(streams, func(a, b []point) int { return len(b) - len(a) })
	return streams
}

func (s *series) longest() []point { return s.byLength()[0] }

func (s *series) latest() point {
	points := s.longest()
	return points[len(points)-1]
}

// showsBatch reports whether the lines have a rate beside their step time, and so say how many images a step has.
func (s *series) showsBatch() bool {
	return s.lines > 0 && medianOf(s.longest(), func(p point) float64 { return p.images }) > 0
}
