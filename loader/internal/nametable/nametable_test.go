package nametable

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestSortedAgreesWithComparing(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, count := range []int{0, 1, 255, 256, 20_000} {
		var table Table
		var want, got []string
		for range count {
			name := "n0" + strings.Repeat("ILSVRC2012_", rng.IntN(3))
			for range rng.IntN(12) {
				name += []string{"a", "b", "é"}[rng.IntN(3)]
			}
			table.Add(name)
			want = append(want, name)
		}
		sorted := table.Sorted()
		for i := range sorted.Len() {
			got = append(got, sorted.At(i))
		}
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Errorf("%d names are out of order", count)
		}
	}
}
