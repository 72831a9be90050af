package meter

import (
	"slices"
	"time"

	"github.com/iobound/iobound/bench/internal/calibrate"
	"github.com/iobound/iobound/bench/internal/pipeline"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/host"
)

// clocks is a reading of all clocks, at the start or the end of a trial.
type clocks struct {
	at     time.Time
	cpu    time.Duration
	mark   calibrate.Mark
	stream pipeline.Clocks
}

func readClocks(s *pipeline.Stream, sampler *calibrate.Sampler) clocks {
	return clocks{mark: sampler.Mark(), at: time.Now(), cpu: host.CPUTime(), stream: s.Clocks()}
}

// usage is where the time of all of a meter's trials went.
type usage struct {
	wall, cpu time.Duration
	stream    pipeline.Clocks
	// otherCPUSeconds and throttledSeconds are the shares of result.Point times the wall time.
	otherCPUSeconds, throttledSeconds float64
	calibration                       []result.Calibration
}

func (u *usage) add(before, after clocks) {
	wall, cpu := after.at.Sub(before.at), after.cpu-before.cpu
	u.wall += wall
	u.cpu += cpu - min(after.mark.Cost(before.mark), cpu/2) // calibrating is no work on images
	u.stream.Add(before.stream, after.stream)
	otherCPUs, throttledShare := after.mark.Load().Since(before.mark.Load())
	u.otherCPUSeconds += otherCPUs * wall.Seconds()
	u.throttledSeconds += throttledShare * wall.Seconds()
	u.calibration = append(u.calibration, after.mark.Since(before.mark))
}

// describe fills in a point that has its rate and its workers.
func (u *usage) describe(p *result.Point, onGPU bool) {
	c, wall := u.stream, max(u.wall, 1)
	p.CPUMillisPerImage = 1000 * share(u.cpu, wall) / p.ImagesPerSec
	p.StarvedShare = min(1, share(c.Starved, wall)/float64(p.Workers))
	p.MemoryWaitShare = min(1, share(c.ShortOfMemory, wall)/float64(p.Workers))
	p.OtherCPUs = u.otherCPUSeconds / wall.Seconds()
	p.ThrottledShare = u.throttledSeconds / wall.Seconds()
	p.Calibration = calibrate.Whole(slices.Clone(u.calibration))
	if onGPU {
		p.Decoded = &result.Decoded{GPU: c.OnGPU, CPU: c.OnCPU, Fallback: c.FellBack, HuffmanOnCPU: c.HuffmanOnCPU}
		p.StarvedShare = share(c.Starved, max(1, c.Starved+c.Busy+c.Blocked)) // not every worker has a turn
	}
	if c.Finished > 0 {
		p.FallbackShare = min(1, float64(c.LeftToTurbo)/float64(c.Finished))
	}
	if c.Busy > 0 {
		p.GoDecoderShare = min(1, share(c.InGoDecoders, c.Busy))
		resize := p.CPUMillisPerImage * min(1, share(c.Resizing, c.Busy))
		p.CPUMillis = result.CPUSplit{Decode: p.CPUMillisPerImage - resize, Resize: resize}
	}
	addStage := func(name string, busy, starved, blocked time.Duration) {
		if all := busy + starved + blocked; all > 0 {
			p.Stages = append(p.Stages, result.StageTime{Name: name, BusyShare: share(busy, all), StarvedShare: share(starved, all), BlockedShare: share(blocked, all)})
		}
	}
	addStage("read", c.ReadersBusy, 0, c.ReadersBlocked)
	addStage("decode", max(c.Busy, 0), c.Starved, c.Blocked+c.ShortOfMemory)
}

func share(part, whole time.Duration) float64 { return float64(part) / float64(whole) }
