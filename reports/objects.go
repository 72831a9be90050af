package reports

import (
	"fmt"
	"math"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

// objectsLine is how fast object storage answered.
func objectsLine(r *result.Result) string {
	o := r.ObjectStorage
	if o == nil {
		return ""
	}
	line := "first byte after " + latencyText(&o.FirstByteMillis)
	if o.BytesPerSec > 0 {
		line += fmt.Sprintf(", %s/s", human.Bytes(int64(o.BytesPerSec)))
	}
	s := r.Storage
	if !s.InObjectStorage() {
		return line
	}
	if d := s.ColdDetail; d != nil {
		line += fmt.Sprintf("; %s img/s to a loader's %s", human.Number(d.AtLoader.ImagesPerSec), human.Count(d.AtLoader.Readers*max(1, len(r.Ranks)), "worker"))
	}
	separator := "; by reads in flight,"
	for _, p := range s.Readers {
		line += fmt.Sprintf("%s %d: %s", separator, p.Readers, human.Number(p.ImagesPerSec))
		separator = "  "
	}
	return line
}

// trafficLine is what the user pays for.
func trafficLine(o *result.ObjectStorage) string {
	if o == nil {
		return ""
	}
	return fmt.Sprintf("%s (%s retried, %s throttled) and %s, of at most %s and %s", human.Count(int(o.Requests), "request"),
		human.Number(int(o.Retries)), human.Number(int(o.Throttled)), human.Bytes(o.Bytes), human.Number(int(o.MaxRequests)), human.Bytes(o.MaxBytes))
}

// interruption starts the headline of a run that ended early.
func interruption(r *result.Result) string {
	if o := r.ObjectStorage; o != nil && o.CapReached {
		return "The run was stopped by its cap on object storage"
	}
	return "The run was interrupted"
}

// waitingLoaderAdvice is for a loader whose workers mostly wait for object storage, and is empty for any other.
func waitingLoaderAdvice(r *result.Result, reach float64) string {
	const mostly = 0.5
	if !r.Storage.InObjectStorage() || r.Storage.ColdDetail == nil {
		return ""
	}
	supply, atLoader := r.Verdict.SupplyImagesPerSec, r.Storage.ColdDetail.AtLoader
	if atLoader.ImagesPerSec <= 0 || supply < mostly*atLoader.ImagesPerSec {
		return ""
	}
	inFlight := float64(atLoader.Readers*max(1, len(r.Ranks))) * reach / min(supply, atLoader.ImagesPerSec)
	return fmt.Sprintf("With one read at a time in each worker, the loader waits for object storage about %s of the time. "+
		"%s img/s takes at least %s reads in flight: use threads, or more workers than CPUs.",
		human.Percent(min(1, supply/atLoader.ImagesPerSec)), human.Number(reach), human.Number(int(math.Ceil(min(inFlight, 1e9)))))
}
