package reports

import (
	"testing"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/testkit"
)

func TestALoaderThatWaitsForObjectsIsNotBlamedOnItsDecoder(t *testing.T) {
	atLoader := result.ReadPoint{Readers: 2, Rate: result.Rate{ImagesPerSec: 60}}
	r := &result.Result{
		Host:    result.Host{CPUs: 2},
		Storage: &result.Storage{State: "cold", FileSystem: result.ObjectFileSystem, ColdDetail: &result.StorageDetail{AtLoader: atLoader}},
		Loader:  &result.Loader{Source: "torch", Workers: 2},
		Demand:  &result.Demand{Rate: result.Rate{ImagesPerSec: 240}},
		Verdict: &result.Verdict{Bound: "loader", SupplyFrom: "loader", SupplyImagesPerSec: 48, MachineImagesPerSec: 1000},
	}
	testkit.WantText(t, advice(r), "waits for object storage about 80% of the time", "240 img/s takes at least 10 reads in flight")
	r.Verdict.SupplyImagesPerSec = 10
	testkit.WantText(t, advice(r), "a faster decoder")
}
