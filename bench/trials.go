package bench

import (
	"context"
	"errors"
	"time"

	"github.com/iobound/iobound/bench/result"
)

const (
	maxWarmUp = 500 * time.Millisecond
	// A trial spans whole batches, so very slow data stretches it. Trials stop at two once
	// they are this far over their planned time.
	maxOverrun = 30 * time.Second
)

// errNowCached means that the data ran out in the middle of measuring: trials before that
// may have read the disk and trials after it the page cache, so they cannot be compared.
var errNowCached = errors.New("the data set is now cached")

// stage is one rate to measure.
type stage struct {
	name     string
	layout   layout
	order    *order
	trials   int
	duration time.Duration
}

// skip takes a batch, hands it straight back, and returns when it was finished.
func (p *pipeline) skip() (time.Time, error) {
	b, err := p.next()
	if err != nil {
		return time.Time{}, err
	}
	defer p.ring.release(b)
	return b.finished, nil
}

// warmUp lets the queues settle, and returns the end of the last batch that does not count.
func (p *pipeline) warmUp(length time.Duration) (last time.Time, err error) {
	start := time.Now()
	for batches := 0; err == nil && (batches < 2 || last.Sub(start) < length); batches++ {
		if last, err = p.skip(); last.Sub(start) > maxOverrun/10 {
			break
		}
	}
	return last, err
}

// measure times a stage's trials. They follow each other without a pause, and each runs
// from the end of one batch to the end of another, so nothing made beforehand is counted.
// With an error it returns any trials that were finished.
func (r *runner) measure(ctx context.Context, s stage) (result.Point, error) {
	p, err := r.start(ctx, s.layout, s.order)
	if err != nil {
		return result.Point{}, err
	}
	defer p.stop()
	return r.timeTrials(p, s)
}

func (r *runner) timeTrials(p *pipeline, s stage) (result.Point, error) {
	last, err := p.warmUp(min(s.duration/2, maxWarmUp))
	if err != nil {
		return result.Point{}, err
	}
	if r.timedTrials == 0 {
		r.cached = r.order.looped()
	}
	before, planned := p.totals(), s.duration*time.Duration(s.trials)
	var trials []result.Trial
	for len(trials) < s.trials && (len(trials) < 2 || last.Sub(before.at) < 2*planned+maxOverrun) {
		start, images := last, 0
		for last.Sub(start) < s.duration {
			previous := last
			if last, err = p.skip(); err != nil && trials != nil {
				return p.point(trials, before, p.totals()), err
			} else if err != nil {
				return result.Point{}, err
			}
			images += p.batchSize
			if r.config.Progress != nil {
				done := (float64(len(trials)) + min(1, last.Sub(start).Seconds()/s.duration.Seconds())) / float64(s.trials)
				r.config.Progress(Progress{Stage: s.name, Done: done, Images: p.batchSize, Elapsed: last.Sub(previous)})
			}
		}
		trials = append(trials, result.Trial{Images: images, Seconds: last.Sub(start).Seconds()})
		if err := r.moveOn(s.order); err != nil {
			return result.Point{}, err
		}
	}
	return p.point(trials, before, p.totals()), nil
}

// moveOn takes an order to where the next trial should read.
func (r *runner) moveOn(o *order) error {
	if r.state != asFound {
		o.jump()
		return nil
	}
	if o.looped() != r.cached {
		return errNowCached
	}
	r.timedTrials++
	o.skipTo(float64(r.timedTrials) / float64(r.plannedTrials))
	return nil
}
