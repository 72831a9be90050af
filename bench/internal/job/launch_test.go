package job

import (
	"testing"
	"time"

	"github.com/iobound/iobound/bench/internal/calibrate"
	"github.com/iobound/iobound/bench/result"
)

func TestRatesThatCameAtOnceAreCalibratedOnlyByALongLaunch(t *testing.T) {
	sampler := calibrate.StartBeside()
	defer sampler.Stop()
	clock := startLaunchClock(sampler)
	for sampler.MarkOther(0).Since(clock.atLaunch) == (result.Calibration{}) {
		time.Sleep(10 * time.Millisecond)
	}
	clock.watch(0.05)

	clock.began = time.Now()
	if got := clock.calibration(); got != (result.Calibration{}) {
		t.Errorf("a brief launch was calibrated as %+v", got)
	}
	clock.began = time.Now().Add(-briefLaunch)
	if got := clock.calibration(); got.Speed <= 0 || got.CPUsUsed <= 0 {
		t.Errorf("a long launch was calibrated as %+v", got)
	}
}
