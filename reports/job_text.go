package reports

import (
	"fmt"
	"math"

	"github.com/iobound/iobound/internal/human"
)

const timelineCells, stepNameColumns = 72, 33

// writeJob adds what only a traced job has.
func (s summary) writeJob() {
	v := newJobView(s.r)
	if t := v.Timeline; t != nil && s.timeline {
		s.gap()
		s.wrap("", t.Title+" (█ training, ░ "+t.Lost+")")
		s.line("  %s", timelineGlyphs(t.lostShares(max(1, min(timelineCells, s.columns-2)))))
		s.wrap("  ", t.Note)
	}
	s.writeRows(v.Epochs)
	s.writeRows(v.Ranks)
	s.writeSteps(v.LoaderTitle, stepViews(s.r.Loader.Steps, s.steps))
	if s.r.ObjectStorage != nil {
		s.gap()
		s.wrap("Object storage: ", "in addition to the job's own, iobound made "+trafficLine(s.r.ObjectStorage))
	}
}

func timelineGlyphs(waits []float64) string {
	glyphs := []rune("█▓▒░")
	var line []rune
	for _, share := range waits {
		at := int(math.Round(share * float64(len(glyphs)-1)))
		line = append(line, glyphs[min(max(at, 0), len(glyphs)-1)])
	}
	return string(line)
}

func (s summary) writeSteps(title string, steps []stepView) {
	const figureColumns = len("  " + " 0.0012 ms" + " 100%")
	if steps == nil {
		return
	}
	s.gap()
	s.wrapAs(bold, "", title)
	names := 0
	for _, step := range steps {
		names = max(names, width(human.Plain(step.Name)))
	}
	names = max(1, min(names, stepNameColumns, s.columns-figureColumns))
	for _, step := range steps {
		line := fmt.Sprintf("  %-*s %9s %3.0f%%", names, shortened(step.Name, names), step.Time, 100*step.Share)
		if width(line+"  "+step.Note) <= s.columns {
			s.line("%s  %s", line, step.Note)
			continue
		}
		s.styled(unstyled, line)
		s.wrap("    ", step.Note)
	}
}
