package demand

import (
	"context"
	"errors"
	"time"

	"github.com/iobound/iobound/bench/internal/gpuengine"
	"github.com/iobound/iobound/bench/internal/job/pytorch"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/rates"
)

// Sharing is a probe whose GPUs also decode a workload. If only the decoding fails, the probe can go on alone.
type Sharing struct {
	probe *Probe
	// gpuShare is the share of the images that the GPU decodes. The workload holds only those.
	gpuShare           float64
	training, decoding pytorch.Trials
}

// Beside loads a workload into the paused probe's processes, in place of any earlier one.
// The workload's rate must come from the probe's present Demand, so it needs at least one trial.
func (p *Probe) Beside(ctx context.Context, w *gpuengine.Workload) (*Sharing, error) {
	if len(p.trials) == 0 {
		return nil, errors.New("the probe has no trial to compare with")
	}
	if err := p.group.Do(ctx, "load_decoding", pytorch.Arguments{"workload": w}); err != nil {
		return nil, err
	}
	d, _ := p.Demand()
	return &Sharing{probe: p, gpuShare: w.ImagesPerSec * float64(d.GPUs) / d.ImagesPerSec}, nil
}

// Resume returns when every GPU trains and decodes at full speed.
func (s *Sharing) Resume(ctx context.Context) error {
	return s.stopOn(ctx, s.probe.group.Do(ctx, "resume", pytorch.Arguments{"decode": true}))
}

// Trial takes one more trial of both, on all GPUs at once.
func (s *Sharing) Trial(ctx context.Context, length time.Duration) error {
	trial, err := s.probe.group.Trial(ctx, length)
	if err == nil && len(trial.Beside) < len(trial.Each) {
		err = errors.New("the probe reported no decoding")
	}
	if err != nil {
		return s.stopOn(ctx, err)
	}
	s.training = append(s.training, trial)
	s.decoding = append(s.decoding, pytorch.Trial{Each: trial.Beside})
	return nil
}

// Pause returns when the GPUs are idle.
func (s *Sharing) Pause(ctx context.Context) error { return s.probe.group.Do(ctx, "pause", nil) }

// stopOn pauses after an error, since decoding may have failed on one GPU and still run on the others.
func (s *Sharing) stopOn(ctx context.Context, err error) error {
	if err != nil {
		_ = s.Pause(ctx) // the probe's next call meets the same failure
	}
	return err
}

// Result gives a fresh value from all trials so far, compared with the probe's own. It is nil before the first trial.
func (s *Sharing) Result() *result.Sharing {
	if len(s.training) == 0 {
		return nil
	}
	alone, _ := s.probe.Demand()
	training := rates.Scaled(s.training.Total(), s.probe.scale())
	return &result.Sharing{
		Training:  training,
		Decoding:  rates.Scaled(s.decoding.Total(), s.probe.scale()/s.gpuShare),
		CostShare: max(0, 1-training.ImagesPerSec/alone.ImagesPerSec),
	}
}
