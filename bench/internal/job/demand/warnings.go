package demand

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

// evenShare is the share of the fastest GPU's rate below which another is named.
const evenShare = 0.9

func (p *Probe) warnings(d *result.Demand) (warnings []string) {
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	if d.LowerBound {
		warn("%s, which may have slowed the probe, so demand is a lower bound. Run again when it is idle.", cmp.Or(p.busy, "A GPU held another process's memory"))
	} else if p.busy != "" {
		probed := "1 GPU was"
		if len(d.Devices) > 1 {
			probed = fmt.Sprint(len(d.Devices), " GPUs were")
		}
		warn("%s, so only %s probed, and the rest assumed to be as fast. Name those that you train on with --gpus.", p.busy, probed)
	}
	if p.request.TotalBatch == 0 && d.BatchPerGPU < DefaultBatch {
		warn("The probe used %s per GPU, as %d of this size are too many for its memory. Give your own with --batch-size.", human.Count(d.BatchPerGPU, "image"), DefaultBatch)
	}
	byRate := func(a, b result.DeviceDemand) int { return cmp.Compare(a.ImagesPerSec, b.ImagesPerSec) }
	slow := slices.MinFunc(d.Devices, byRate)
	fast := slices.MaxFunc(d.Devices, byRate)
	if slow.ImagesPerSec < evenShare*fast.ImagesPerSec {
		warn("GPU %d takes %s img/s and GPU %d only %s. Demand is their sum, but synchronous training moves at the slowest one's pace: %s img/s in total.",
			fast.CUDAID, human.Number(fast.ImagesPerSec), slow.CUDAID, human.Number(slow.ImagesPerSec), human.Number(slow.ImagesPerSec*float64(d.GPUs)))
	}
	return warnings
}
