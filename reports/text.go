package reports

import (
	"fmt"
	"io"
	"strings"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

// These keep the summary to one screen; the JSON has the rest.
const (
	shownWarnings = 6
	shownFailures = 3
)

// Text writes a summary that opens with the verdict in one sentence.
func Text(w io.Writer, r *result.Result) error {
	if r.Trace != nil {
		return jobText(w, r)
	}
	var text strings.Builder
	line := func(format string, args ...any) { text.WriteString(human.Plain(fmt.Sprintf(format, args...)) + "\n") }
	const rateRow, factRow = "  %-8s %9s img/s %-5s %s: %s", "  %-8s %s"

	line("%s", headline(r))
	line("")
	rates := func(stages []stageRate) {
		for _, stage := range stages {
			line(rateRow, stage.name, human.Number(stage.rate.ImagesPerSec), margin(stage.rate), stage.rate.Basis, stage.detail)
		}
	}
	rates(stageRates(r))
	if r.Verdict != nil {
		line(rateRow, "training", human.Number(r.Verdict.PredictedImagesPerSec), "", "derived", prediction(r))
	}
	rates(achievedRate(r))
	line("")
	for _, f := range facts(r) {
		line(factRow, f.Name, f.Text)
	}
	for _, failure := range r.Pipeline.Failures[:min(len(r.Pipeline.Failures), shownFailures)] {
		line(factRow, "failed", failure.Name+": "+failure.Reason)
	}
	if r.Verdict != nil || len(r.Warnings) > 0 {
		line("")
	}
	if r.Verdict != nil {
		for i, step := range nextSteps(r) {
			line("%s %s", map[bool]string{true: "Next:", false: "     "}[i == 0], step)
		}
	}
	for i, warning := range r.Warnings {
		if i == shownWarnings && len(r.Warnings) > shownWarnings+1 {
			line("Warning: %d more are in the result's JSON.", len(r.Warnings)-i)
			break
		}
		line("Warning: %s", warning)
	}
	if r.Guard != nil {
		line("")
		_ = GuardText(&text, r.Guard) // a builder cannot fail
	}
	_, err := io.WriteString(w, text.String())
	return err
}
