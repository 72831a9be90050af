package ratelog

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// figure is a printed number, and how far rounding may have moved it.
type figure struct{ value, slack float64 }

func (f figure) times(factor float64) figure { return figure{f.value * factor, f.slack * factor} }

func (f figure) inverse() figure { return figure{1 / f.value, f.slack / (f.value * f.value)} }

// looseNumber takes digits that are grouped in any way, so that a part of them is never read as the whole.
const looseNumber = `\.?\d(?:[\d.,_'’\x{a0}\x{202f}]*\d)?(?:[eE][+-]?\d+)?`

var wellFormed = regexp.MustCompile(`^(?:\d+|[1-9]\d{0,2}(?:,\d{3})+|)(?:\.(\d*))?(?:[eE]([+-]?\d{1,3}))?$`)

// parseFigure fails on a number that could be read in two ways, such as one with a decimal comma.
func parseFigure(text string) (f figure, ok bool) {
	parts := wellFormed.FindStringSubmatch(text)
	value, err := strconv.ParseFloat(strings.ReplaceAll(text, ",", ""), 64)
	if parts == nil || err != nil {
		return figure{value: math.NaN()}, false
	}
	exponent, _ := strconv.Atoi(parts[2])
	return figure{value, math.Pow10(exponent-len(parts[1])) / 2}, true
}

// parseCount gives zero for anything but a whole number.
func parseCount(text string) int {
	n, _ := strconv.ParseInt(strings.ReplaceAll(text, ",", ""), 10, 32)
	return int(n)
}

// secondsIn gives the length of a unit of time, or zero for another word.
func secondsIn(unit string) float64 {
	switch strings.ToLower(unit) {
	case "s", "sec", "secs", "second", "seconds":
		return 1
	case "ms", "msec", "msecs", "millisecond", "milliseconds":
		return 1e-3
	case "us", "µs":
		return 1e-6
	}
	return 0
}

// medianOf gives zero without any point.
func medianOf(points []point, value func(point) float64) float64 {
	values := make([]float64, len(points))
	for i, p := range points {
		values[i] = value(p)
	}
	return median(values)
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// within reports whether two positive figures differ by no more than a factor.
func within(factor, a, b float64) bool { return a <= factor*b && b <= factor*a }

func commonDivisor(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
