package gpu

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/iobound/iobound/bench/result"
)

const (
	copyTrials    = 6
	copyTrialTime = 50 * time.Millisecond
	// maxCopyBytes is far past the size at which a copy's rate stops rising.
	maxCopyBytes = 256 << 20
)

// Link is a buffer on a GPU and two on the host, one pinned and one pageable.
type Link interface {
	// Copy returns once the bytes have arrived.
	Copy(pinned bool) error
	Close() error
}

// MeasureTransfer times the copy of batches to all the GPUs at once, since they may share a bus.
func MeasureTransfer(ctx context.Context, driver Driver, ids []int, imageBytes, batchPerGPU int) (*result.Transfer, error) {
	batch := max(1, min(batchPerGPU, maxCopyBytes/imageBytes))
	return patiently(ctx, func() (_ *result.Transfer, err error) {
		var links []Link
		defer func() {
			for _, link := range links {
				err = errors.Join(err, link.Close())
			}
		}()
		for _, id := range ids {
			link, err := driver.Connect(id, batch*imageBytes)
			if err != nil {
				return nil, err
			}
			links = append(links, link)
		}
		pinned, err := timeCopies(links, true, batch)
		if err != nil {
			return nil, err
		}
		pageable, err := timeCopies(links, false, batch)
		if err != nil {
			return nil, err
		}
		return &result.Transfer{
			Rate: pinned, ImageBytes: imageBytes, GPUs: len(ids),
			PinnedBytesPerSec: pinned.ImagesPerSec * float64(imageBytes), PageableBytesPerSec: pageable.ImagesPerSec * float64(imageBytes),
		}, nil
	})
}

func timeCopies(links []Link, pinned bool, batch int) (result.Rate, error) {
	trials := make([]result.Trial, 1+copyTrials)
	for i := range trials {
		var copies atomic.Int64
		var group errgroup.Group
		start := time.Now()
		for _, link := range links {
			group.Go(func() (err error) {
				for first := true; err == nil && (first || time.Since(start) < copyTrialTime); first = false {
					err = link.Copy(pinned)
					copies.Add(1)
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return result.Rate{}, err
		}
		trials[i] = result.Trial{Images: int(copies.Load()) * batch, Seconds: time.Since(start).Seconds()}
	}
	return result.Measured(trials[1:]), nil // the first wakes the link
}
