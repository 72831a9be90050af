package result

// waitsForHandovers is true of a job whose workers have time to spare, and that loses most of its time in taking finished batches from them.
// Its loader alone may be far faster, since a worker that is awake hands a batch over sooner than one that has to be woken.
func (r *Result) waitsForHandovers(loss gain) bool {
	var waitsMost JobRank
	for _, rank := range r.Trace.Ranks {
		if rank.WaitShare > waitsMost.WaitShare {
			waitsMost = rank
		}
	}
	share := waitsMost.HandoverShare
	isMostOfLoss := share >= negligibleWait && share >= (1-1/loss.value)/2 && share >= waitsMost.WaitShare/2
	return r.Trace.DataLoader.Workers > 0 && isMostOfLoss && r.holdsWorkersBack(r.Achieved.ImagesPerSec)
}

// saturatesReceiver is true if receiving and pinning take a whole CPU, and the workers wait for that.
// The CPU time alone proves nothing: pinning copies with several threads.
func (r *Result) saturatesReceiver() bool {
	const saturated = 0.8
	return r.Trace.DataLoader.Workers > 0 && r.Trace.ReceiveShare >= saturated && r.holdsWorkersBack(r.Loader.ImagesPerSec)
}
