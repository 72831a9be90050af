package meter

import (
	"time"

	"github.com/iobound/iobound/bench/internal/pipeline"
)

// consumer takes a stream's batches as fast as they come.
type consumer struct {
	stream *pipeline.Stream
	// last is when the latest batch was finished.
	last time.Time
	// stop and stopped belong to the goroutine of keepBusy.
	stop    chan struct{}
	stopped chan error
}

// take hands the next batch straight back, unless cancel is closed first.
func (c *consumer) take(cancel <-chan struct{}) error {
	b, err := c.stream.Next(cancel)
	if b != nil {
		c.last = b.Finished
		c.stream.Release(b)
	}
	return err
}

// warmUp takes batches for a time, and returns when the first was finished. Like a trial, it ends with the first
// batch after its time. Where batches come in bursts, a trial thus starts and ends at the same place in one.
func (c *consumer) warmUp(length time.Duration) (first time.Time, err error) {
	start := time.Now()
	err = c.take(nil)
	first = c.last
	for err == nil && c.last.Sub(start) < length {
		err = c.take(nil)
	}
	return first, err
}

// keepBusy takes batches until takeOver, so that the storage stays loaded and none pile up for the next trial.
func (c *consumer) keepBusy() {
	c.stop, c.stopped = make(chan struct{}), make(chan error, 1)
	go func() {
		for {
			select {
			case <-c.stop:
				c.stopped <- nil
				return
			default:
			}
			if err := c.take(c.stop); err != nil {
				c.stopped <- err
				return
			}
		}
	}()
}

// takeOver ends keepBusy, if it is at work. It is not after a trial that found the stream ended.
func (c *consumer) takeOver() error {
	if c.stop == nil {
		return nil
	}
	close(c.stop)
	err := <-c.stopped
	c.stop, c.stopped = nil, nil
	return err
}
