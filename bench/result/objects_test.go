package result

import (
	"slices"
	"testing"
)

func TestShardsAreAdvisedOnlyWhereRequestsAreTheLimit(t *testing.T) {
	for name, c := range map[string]struct {
		withMoreReaders float64
		throttled       int64
		want            []string
	}{
		"latency":    {withMoreReaders: 390, want: []string{"pack", "cache"}},
		"bandwidth":  {withMoreReaders: 101, want: []string{"cache"}},
		"throttling": {withMoreReaders: 101, throttled: 300, want: []string{"pack", "cache"}},
	} {
		r := &Result{
			Storage: &Storage{
				State: "cold", FileSystem: ObjectFileSystem, RequestPerImage: true, Cold: &Rate{ImagesPerSec: 100},
				Readers: []ReadPoint{{Readers: 256, Rate: Rate{ImagesPerSec: c.withMoreReaders}}},
			},
			ObjectStorage: &ObjectStorage{Requests: 1000, Throttled: c.throttled},
			Pipeline:      Pipeline{Point: Point{Readers: 64}},
		}
		a := &advisor{Result: r, verdict: &Verdict{Bound: "storage"}}
		a.suggestForObjects()
		var got []string
		for _, fix := range a.fixes {
			got = append(got, fix.Name)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: the fixes are %v, want %v", name, got, c.want)
		}
	}
}
