package bench

import "github.com/iobound/iobound/bench/result"

// interrupted returns what a stopped run had finished, or nil if that is no trial. It has no
// verdict, since a stage that was not reached may be the limit.
func (r *runner) interrupted(out *result.Result) *result.Result {
	if s := out.Storage; s != nil && s.Cold == nil && s.Warm == nil {
		out.Storage = nil
	}
	if len(out.Pipeline.Sweep) == 0 && out.Storage == nil && (out.Demand == nil || len(out.Demand.Trials) == 0) {
		return nil
	}
	if len(out.Pipeline.Sweep) == 0 {
		out.Pipeline = result.Pipeline{}
	} else {
		r.failures.report(&out.Pipeline)
	}
	out.Interrupted, out.Warnings = true, append([]string{}, r.data.Info().Warnings...)
	return out
}
