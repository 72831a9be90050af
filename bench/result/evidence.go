package result

// runningAt names what the job's rate matches, unless the job is known to run at the GPUs' own speed.
func (r *Result) runningAt(s supply, m machine) string {
	job := r.Achieved
	switch {
	case !r.Demand.LowerBound && !r.fallsShort(), job.DataWaitShare != nil && !job.waits():
		return ""
	case m.slowest != "decode" && job.near(m.Rate):
		return m.slowest
	case s.from == "loader" && job.near(s.Rate):
		return "loader"
	case job.near(m.Rate) && r.Pipeline.Engine != "go":
		return m.slowest
	}
	return ""
}

// fallsShort reports whether the job is well below what the GPUs could do if they were fed.
func (r *Result) fallsShort() bool {
	fed := r.Demand.ImagesPerSec
	if r.Demand.Source == "probe" {
		fed = r.fedRate(1).ImagesPerSec
	}
	return r.Achieved.ImagesPerSec < (1-noticeableWait)*fed
}

// contradiction holds a verdict against what the user's job did, and names any disagreement.
func (r *Result) contradiction(v *Verdict, s supply, m machine) string {
	job := r.Achieved
	timed, dataBound := job.DataWaitShare != nil, v.Bound != "gpu" && v.Bound != "unclear"
	switch {
	case v.Unclear == "go_engine" || v.Unclear == "go_decoders" || v.Unclear == "unlike_cache" || v.Unclear == "memory":
		return ""
	case job.waits() && (v.Bound == "gpu" || r.Demand.Origin == "" && !r.Demand.LowerBound && !r.fallsShort()):
		return "data_timer" // it waits, though the loader is fast enough or the GPUs are full
	case timed && !job.waits() && (dataBound || r.fallsShort()):
		return "data_timer" // it does not wait, though it should have to or the GPUs are not full
	case s.wellBelow(job.Rate):
		return unlessNoise(s.Rate, job.Rate, "job_faster")
	case s.from == "job" && m.wellBelow(job.Rate):
		return unlessNoise(m.Rate, job.Rate, "job_faster")
	case !r.Demand.LowerBound && r.Demand.wellBelow(job.Rate):
		return unlessNoise(r.Demand.Rate, job.Rate, "job_faster")
	case v.Bound == "gpu" && r.fallsShort():
		return "job_slower"
	case !timed && r.fallsShort() && job.wellBelow(s.Rate):
		return unlessNoise(job.Rate, s.Rate, "job_slower")
	}
	return ""
}

// unlessNoise is the reason that two rates give by differing, or "noisy" if their intervals overlap.
func unlessNoise(lower, higher Rate, reason string) string {
	if lower.below(higher) {
		return reason
	}
	return "noisy"
}
