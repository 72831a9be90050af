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
	return r.Achieved.ImagesPerSec < (1-noticeableWait)*r.fedRate(1)
}

// contradiction holds a verdict against what the user's job did, and names any disagreement.
func (r *Result) contradiction(v *Verdict, s supply, m machine) string {
	job := r.Achieved
	timed, dataBound := job.DataWaitShare != nil, v.Bound != "gpu" && v.Bound != "unclear"
	switch {
	case v.Unclear == "go_engine" || v.Unclear == "go_decoders" || v.Unclear == "unlike_cache":
		return ""
	case job.waits() && (v.Bound == "gpu" || r.Demand.Origin == "" && !r.Demand.LowerBound && !r.fallsShort()):
		return "data_timer" // it waits, though the loader is fast enough or the GPUs are full
	case timed && !job.waits() && (dataBound || r.fallsShort()):
		return "data_timer" // it does not wait, though it should have to or the GPUs are not full
	case s.clearlyBelow(job.Rate), s.from == "job" && m.clearlyBelow(job.Rate):
		return "job_faster"
	case !r.Demand.LowerBound && r.Demand.clearlyBelow(job.Rate):
		return "job_faster"
	case v.Bound == "gpu" && r.fallsShort(), !timed && r.fallsShort() && job.clearlyBelow(s.Rate):
		return "job_slower"
	}
	return ""
}
