package ratelog

import (
	"fmt"
	"slices"

	"github.com/iobound/iobound/internal/human"
)

// describe lets the user check the reading: it gives a line that was used, what was read from it, and what was left out.
func (r *Reading) describe(s *series, m measured, job steady, rateLines int) {
	all := sum(job.windows)
	shown := all.last
	if i := slices.IndexFunc(job.windows, func(w window) bool { return w.steps > 0 }); shown.stalled() {
		shown = job.windows[i].last
	}
	r.Log.Line = shown.line
	r.Log.ReadAs = readAs(*shown, m, s.timed)
	r.Log.LinesUsed = all.lines
	r.Log.LinesLeftOut = rateLines - all.lines
	if shown.lastResort != "" {
		r.warn("its only rates are for %s, so the steady rate may be another.", shown.lastResort)
	}
	if s.source == fromBar && !s.trains && s.role == either && s.perBatch {
		r.warn("nothing says that the bar %q is the right one. If it is not, use --rate-regex.", shown.line)
	}
	if warning := stampWarning(m.streams[0]); m.perBatch && s.source == fromFields && warning != "" {
		r.warn("%s", warning)
	}
	switch r.Log.Unfinished {
	case "silent":
		r.warn("it fell silent after %s with a rate, so it may have hung. Its rate leaves that time out.", human.Count(rateLines, "line"))
	case "time_limit":
		r.warn("it reached --cmd-timeout before it had printed enough, so its rate may miss stalls.")
	}
	if job.firstEpoch > 0 {
		r.Log.FirstEpochImagesPerSec = r.Rate.ImagesPerSec / job.firstEpoch
		r.warn("its first epoch ran at %s img/s and the later ones at %s, which is the rate that was used. A first epoch often reads from a cold cache.",
			human.Number(r.Log.FirstEpochImagesPerSec), human.Number(r.Rate.ImagesPerSec))
	}
}

func readAs(p point, m measured, timed bool) string {
	text := human.Number(1/p.cost.value) + " img/s"
	if m.perBatch {
		text = human.Seconds(p.cost.value) + " per batch"
	}
	if timed {
		text += fmt.Sprintf(" with %s of the time spent on data", human.Percent(min(1, p.wait/p.cost.value)))
	}
	return text + ", " + m.said
}
