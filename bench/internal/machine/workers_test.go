package machine

import (
	"slices"
	"testing"
)

func TestTheCountsOfWorkersThatAreMeasured(t *testing.T) {
	for _, c := range []struct {
		cpus    int
		request Request
		want    []int
	}{
		{16, Request{Workers: []int{16}, FewerWorkers: true}, []int{1, 2, 4, 8, 16}},
		{96, Request{Workers: []int{96}, FewerWorkers: true}, []int{4, 8, 16, 32, 64, 96}},
		{6, Request{Workers: []int{3}, AllCPUs: true, FewerWorkers: true}, []int{1, 2, 3, 4, 6}},
		{8, Request{Workers: []int{3, 12}}, []int{3, 12}},
		{8, Request{Workers: []int{1, 2}}, []int{1, 2}},
		// Another rank has CPUs to spare.
		{2, Request{Workers: []int{2}, AllCPUs: true}, []int{2, 2}},
	} {
		if got := c.request.workerCounts(c.cpus); !slices.Equal(got, c.want) {
			t.Errorf("%+v: %v", c, got)
		}
	}
}
