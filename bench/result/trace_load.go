package result

import "cmp"

const (
	// Workers or CPUs that are at work for this share of the time are held up by nothing else.
	fullyBusy = 0.8
	// Workers that are asleep for less of their time have no waits worth speaking of.
	notableSleep = 0.2
)

// cpusBusyShare is the share of the workers' CPUs that the loader's steps take, at the loader's own rate.
func (r *Result) cpusBusyShare() float64 {
	var computing float64
	for _, s := range r.Loader.Steps {
		computing += s.MillisPerImage - s.WaitMillis
	}
	return r.Loader.ImagesPerSec / 1000 * computing / max(cmp.Or(r.Trace.WorkerCPUs, r.Trace.CPUs), 1)
}

// workersBusyShare is the share of the loader's time that its steps account for. The rest goes on starting workers, or on their waiting for each other.
func (r *Result) workersBusyShare() float64 {
	if !r.holdsWorkersBack(r.Loader.ImagesPerSec) {
		return 1
	}
	return r.workersLoad()
}

// workersLoad is the share of the workers' time or of their CPUs, whichever is more, that the steps take at the loader's own rate.
func (r *Result) workersLoad() float64 {
	var whole float64
	for _, s := range r.Loader.Steps {
		whole += s.MillisPerImage
	}
	workers := float64(max(r.Loader.Workers, len(r.Trace.Ranks)))
	return max(r.Loader.ImagesPerSec/1000*whole/workers, r.cpusBusyShare())
}

// holdsWorkersBack is true of a rate at which the workers have time to spare.
func (r *Result) holdsWorkersBack(imagesPerSec float64) bool {
	return r.workersLoad()*imagesPerSec/r.Loader.ImagesPerSec < fullyBusy
}

func (r *Result) waitShareOfSteps() (share float64) {
	for _, s := range r.Loader.Steps {
		share += s.waitShare()
	}
	return share
}

// waitShare is the part of its Share for which the worker is asleep.
func (s Step) waitShare() float64 {
	return s.Share * s.WaitMillis / max(s.MillisPerImage, 1e-9)
}

// hidesWaits is true of workers that sleep much, and are so many that the others fill the CPUs meanwhile.
func (r *Result) hidesWaits() bool {
	return r.waitShareOfSteps() >= notableSleep && r.cpusBusyShare() >= fullyBusy
}
