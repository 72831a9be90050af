package result

const (
	// goDecoderHandicap allows for a framework's PNG or WebP decoder being this much faster than Go's.
	goDecoderHandicap = 4
	// A loader that outruns slow storage by this factor was not reading from it.
	cachedFactor = 1.5
	// A loader whose interval reaches below this share of the machine's rate may be the limit itself.
	surelyNear = 0.7
)

// bound names what limits training, and the reason if that is "unclear". The rates alone choose
// the answer. Their intervals can only withdraw it, so noise never picks a stage.
func (r *Result) bound(s supply, m machine) (bound, why string) {
	fed := r.fedRate(1)
	// A job that does nothing but wait gives no demand beyond its own rate.
	onlyWaits := r.demandFollows(s) && r.Demand.LowerBound
	switch {
	case s.from == "loader" && m.slowest == "storage" && s.ImagesPerSec > cachedFactor*m.ImagesPerSec && m.ImagesPerSec < fed.ImagesPerSec:
		why = "unlike_cache"
	case s.ImagesPerSec >= fed.ImagesPerSec && !onlyWaits:
		bound, why = r.boundIfFed(s, fed)
	case !s.below(fed) && !r.demandFollows(s):
		why = "overlap"
	case r.mayHaveBeenCold(s):
		why = "unlike_cache"
	case r.loaderIsSlowest(s, m, fed):
		bound, why = "loader", r.doubtOfLoader(s, m, fed)
	default:
		bound, why = m.slowest, r.doubtOfStage(s, m, fed)
	}
	if why != "" {
		return "unclear", why
	}
	return bound, ""
}

// demandFollows reports whether demand was derived from the job that gives supply. The two then
// rise and fall together, so their intervals say nothing of the gap between them.
func (r *Result) demandFollows(s supply) bool { return s.from == "job" && r.Demand.Origin != "" }

// boundIfFed is for loading that keeps up, which leaves the GPUs and the copy to them.
func (r *Result) boundIfFed(s supply, fed Rate) (bound, why string) {
	copying := r.copyRate()
	switch {
	case !fed.below(s.Rate):
		return "", "overlap"
	case copying != nil && copying.below(r.Demand.Rate):
		return "transfer", ""
	case copying != nil && !r.Demand.below(*copying):
		return "", "overlap"
	case r.Demand.LowerBound:
		return "", "lower_bound"
	}
	return "gpu", ""
}

// loaderIsSlowest reports whether a better loader would speed training up on this machine.
func (r *Result) loaderIsSlowest(s supply, m machine, fed Rate) bool {
	return s.from != "" && (s.wellBelow(m.Rate) || m.ImagesPerSec >= fed.ImagesPerSec || r.bypassesEngine(s, m))
}

// bypassesEngine reports whether the slow stage is the GPU's decoder, which is no limit to a loader that does not use it.
func (r *Result) bypassesEngine(s supply, m machine) bool {
	return s.from == "loader" && r.Loader.Source == "torch" && r.onGPU() && m.slowest == "decode"
}

func (r *Result) doubtOfLoader(s supply, m machine, fed Rate) string {
	if s.below(m.Rate) || fed.below(m.Rate) || r.bypassesEngine(s, m) {
		return ""
	}
	return "noisy"
}

// doubtOfStage is empty if the machine's slowest stage is surely too slow, and by itself.
func (r *Result) doubtOfStage(s supply, m machine, fed Rate) string {
	supplyLow, _ := s.bounds()
	withFasterDecoders := m.times(1 / (1 - m.full.GoDecoderShare*(1-1.0/goDecoderHandicap)))
	decoding := m.slowest == "decode"
	switch {
	case m.full.SlowedByMemory(r.Host.CPUs) && (decoding || m.reading.ImagesPerSec >= fed.ImagesPerSec):
		return "memory"
	case decoding && r.Pipeline.Engine == "go":
		return "go_engine"
	case !m.below(fed), s.from != "" && supplyLow < surelyNear*m.ImagesPerSec:
		return "noisy"
	case decoding && s.from == "" && !withFasterDecoders.below(fed):
		return "go_decoders"
	case decoding && m.decoding >= fed.ImagesPerSec && r.ownStraggler() == nil:
		return "cpus_unused"
	case decoding:
		return ""
	case m.reading.ImagesPerSec >= fed.ImagesPerSec:
		return "uneven_reads"
	case !m.reading.below(fed):
		return "noisy"
	}
	return ""
}
