package student

import (
	"math"
	"testing"
)

func TestIntervalsAgreeWithStudentsTable(t *testing.T) {
	for name, c := range map[string]struct{ got, want float64 }{
		"5 values at 95%":  {Critical(5, 0.95), 2.776},
		"5 values at 99%":  {Critical(5, 0.99), 4.604},
		"a deviation of 1": {HalfWidth([]float64{1, 2, 3}, 0.95), 4.303 / math.Sqrt(3)},
		"a shared swing":   {PairedHalfWidth([]float64{1, 5, 9}, []float64{2, 6, 10}, 0.95), 0},
		// The slope is 0.6, with a standard error of 0.2828 on 3 degrees of freedom.
		"a slope": {SteepestSlope([]float64{1, 2, 3, 4, 5}, []float64{2, 4, 5, 4, 5}, 0.95), 1.5},
	} {
		if math.Abs(c.got-c.want) > 0.001 {
			t.Errorf("%s: %v, want %v", name, c.got, c.want)
		}
	}
}

func TestTooLittleShowsNoSlope(t *testing.T) {
	for _, x := range [][]float64{nil, {1, 2}, {3, 3, 3}} {
		if slope := SteepestSlope(x, x, 0.95); !math.IsInf(slope, 1) {
			t.Errorf("%v: %v", x, slope)
		}
	}
}
