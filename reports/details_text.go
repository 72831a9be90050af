package reports

import (
	"fmt"
	"strings"

	"github.com/iobound/iobound/internal/human"
)

// shownFailures keeps a bad data set from filling the screen; the JSON has more.
const shownFailures = 3

// writeDetails is what --verbose adds.
func (s summary) writeDetails() {
	r := s.r
	s.gap()
	s.styled(bold, "All rates")
	for _, one := range allRates(r) {
		figure := strings.TrimSpace(human.Number(one.rate.ImagesPerSec) + " img/s " + margin(one.rate))
		s.writeFact(fact{one.label(), figure + ", " + one.rate.Basis + ": " + one.detail})
	}
	var all []fact
	if r.Trace != nil {
		all = jobFacts(r)
	} else {
		s.writeFact(fact{"training", trainingLine(r)})
		all = facts(r)
	}
	s.gap()
	s.styled(bold, "Details")
	for _, f := range all {
		s.writeFact(f)
	}
	if r.Verdict != nil {
		s.writeFact(fact{"assumed", strings.Join(r.Verdict.Assumed, "; ")})
	}
	for _, failure := range r.Pipeline.Failures[:min(len(r.Pipeline.Failures), shownFailures)] {
		s.writeFact(fact{"failed", failure.Name + ": " + failure.Reason})
	}
}

func (s summary) writeFact(f fact) { s.wrap(fmt.Sprintf("  %-11s ", f.Name), f.Text) }
