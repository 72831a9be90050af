package ranks

import "github.com/iobound/iobound/bench/result"

// sumObjectStorage adds the caps up too, since each rank has its own.
func sumObjectStorage(all []*result.ObjectStorage) *result.ObjectStorage {
	if all == nil {
		return nil
	}
	total := &result.ObjectStorage{}
	for _, own := range all {
		total.Requests += own.Requests
		total.Retries += own.Retries
		total.Throttled += own.Throttled
		total.Bytes += own.Bytes
		total.MaxRequests += own.MaxRequests
		total.MaxBytes += own.MaxBytes
		total.BytesPerSec += own.BytesPerSec
		total.FirstByteMillis = *worse(&total.FirstByteMillis, &own.FirstByteMillis)
	}
	return total
}
