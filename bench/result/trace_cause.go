package result

import "slices"

const (
	// spareCPUs is how many times its workers the CPUs must be for some to be idle.
	spareCPUs = 1.5
	// If workers wait for a lock for this share of their time, it is hardly ever free, and sets their rate.
	saturatedLock = 0.2
	// affinityGain is what a wider affinity must gain to be the cause.
	affinityGain = 1.2
)

// setUpCauses are faults in how the workers run, in the order in which they are looked for. Each is the cause
// if its fix wins back half of the lost time, or gains at least so much.
var setUpCauses = []struct {
	fix, cause string
	gain       float64
}{
	{"affinity", "affinity", affinityGain},
	{"threads", "threads", 1.2},
	{"persistent_workers", "worker_start", 1.5},
	{"pin_memory", "transfer", 1.5},
}

// cause says why a traced job waits. It is empty if the loader's steps are not known, or the trials speak against the costliest.
func (r *Result) cause(loss gain) string {
	for _, c := range setUpCauses {
		gained := r.triedGain(c.fix)
		if gained >= c.gain || gained >= waitingGain && 1-1/gained >= (1-1/loss.value)/2 {
			return c.cause
		}
	}
	t := r.Trace
	costliest, share := r.costliestWork()
	switch {
	case r.saturatesReceiver(), r.waitsForHandovers(loss):
		return "transfer"
	case t.Observed && r.hasTooFewCPUs():
		return "affinity"
	case r.queuesAtLock(), costliest != "storage" && r.lacksWorkers(loss, share):
		return "workers"
	case (costliest == "decode" || costliest == "transform") && r.clearsWork(share):
		return ""
	}
	return costliest
}

// hasTooFewCPUs is true of workers that compute enough to use more CPUs than they may run on.
// How busy they keep those is no guide, since other processes may take much of them.
func (r *Result) hasTooFewCPUs() bool {
	t := r.Trace
	usable := min(t.CPUs, float64(r.Loader.Workers)*(1-r.waitShareOfSteps()))
	return t.WorkerCPUs > 0 && len(r.Loader.Steps) > 0 && usable >= affinityGain*t.WorkerCPUs
}

func (r *Result) queuesAtLock() bool {
	return r.Loader.Workers > 1 && r.shareOfSteps(lockStep) >= saturatedLock && !r.hidesWaits()
}

func (r *Result) shareOfSteps(names ...string) (share float64) {
	for _, s := range r.Loader.Steps {
		if slices.Contains(names, s.Name) {
			share += s.Share
		}
	}
	return share
}

// clearsWork is true of a job that gets its batches in time, and that less decoding did not speed up. Loading slows its steps down
// in some other way. That also clears other work, if its share of the loader is not surely larger than decoding's.
func (r *Result) clearsWork(share float64) bool {
	triedInJob := slices.ContainsFunc(r.Loader.Tried, func(t Tried) bool { return t.Name == "resize" && !t.Alone })
	vain := triedInJob && r.triedGain("resize") < minGain
	return vain && *r.Achieved.DataWaitShare < negligibleWait && share-shareDoubt <= r.sharesByCause()["decode"]+shareDoubt
}

// sharesByCause sums the steps up by the cause that each stands for. Only waiting that leaves CPUs idle is the storage's fault.
func (r *Result) sharesByCause() map[string]float64 {
	shares := map[string]float64{}
	hidden := r.hidesWaits()
	for _, s := range r.Loader.Steps {
		if hidden {
			s.Share -= s.waitShare()
			s.WaitMillis = 0
		}
		switch {
		case s.Kind == "read":
			shares["storage"] += s.waitShare()
			shares["decode"] += s.Share - s.waitShare()
		case s.Name == sendStep:
			shares["transfer"] += s.Share
		case s.Kind == "other":
			shares["transform"] += s.Share // the data set's own code
		default:
			shares[s.Kind] += s.Share
		}
	}
	shares["storage"] = min(shares["storage"], 1-r.cpusBusyShare())
	return shares
}

func (r *Result) costliestWork() (cause string, share float64) {
	shares := r.sharesByCause()
	for _, name := range []string{"decode", "transform", "storage", "collate", "transfer"} {
		if shares[name] > share {
			cause, share = name, shares[name]
		}
	}
	return cause, share
}

// lacksWorkers reports whether their number is a better remedy than doing without the costliest step would be.
func (r *Result) lacksWorkers(loss gain, costliestShare float64) bool {
	const nearly = 0.8
	t, workers := r.Trace, float64(r.Loader.Workers)
	if len(r.Loader.Steps) > 0 {
		costliestShare = min(costliestShare, r.Loader.Steps[0].Share)
	}
	gained := r.triedGain("workers")
	if t.Observed {
		gained = min(loss.value, t.CPUs/max(workers, float64(len(t.Ranks))))
	}
	unsuited := spareCPUs*workers <= t.CPUs || workers >= spareCPUs*t.CPUs && r.waitShareOfSteps() < 0.5
	return unsuited && gained >= minStageGain && gained >= nearly*min(loss.value, 1/(1-costliestShare))
}

// triedGain is that of a change in the job's rate, or 1 if it was not tried or may gain nothing.
func (r *Result) triedGain(name string) float64 {
	at := slices.IndexFunc(r.Loader.Tried, func(t Tried) bool { return t.Name == name })
	if at < 0 {
		return 1
	}
	if g := r.gainInJob(r.Loader.Tried[at], r.lossToData()); g.low > 1 {
		return g.value
	}
	return 1
}
