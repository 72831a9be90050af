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
	} {
		if math.Abs(c.got-c.want) > 0.001 {
			t.Errorf("%s: %v, want %v", name, c.got, c.want)
		}
	}
}
