package reports

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

// shownWarnings keeps a comment or a picture short; the JSON has all.
const shownWarnings = 6

var (
	// markup is what Markdown, or GitHub or GitLab on top of it, would act on.
	markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|~$&{}!]")
	// A mention, a reference, an emoji or an address is found even after unescaping, so an invisible joiner breaks it up.
	reference = regexp.MustCompile(`[@#]|:[/\w]|www\.`)
)

func escapeMarkdown(text string) string {
	text = reference.ReplaceAllStringFunc(human.Plain(text), func(found string) string { return found[:1] + "\u2060" + found[1:] })
	return markup.ReplaceAllString(text, `\$0`)
}

// markdown is for a pull request: the guard first, if there is one, and then the rates.
func markdown(w io.Writer, r *result.Result) error {
	var text strings.Builder
	table := func(rows [][]string) {
		for i, row := range rows {
			for _, cell := range row {
				text.WriteString("| " + escapeMarkdown(cell) + " ")
			}
			if text.WriteString("|\n"); i == 0 {
				text.WriteString(strings.Repeat("|---", len(row)) + "|\n")
			}
		}
		text.WriteString("\n")
	}
	if v := newGuardView(r.Guard); v != nil {
		sign := map[string]string{"pass": "✅ ", "fail": "❌ ", "undecided": "❔ "}[v.Outcome]
		fmt.Fprintf(&text, "### %siobound\n\n**%s**\n\n", sign, escapeMarkdown(v.Headline))
		rows := [][]string{v.Head}
		for _, row := range v.Rows {
			rows = append(rows, row.Cells)
		}
		if v.Rows != nil {
			table(rows)
		}
		for _, remark := range v.Remarks {
			fmt.Fprintf(&text, "- **%s:** %s.\n", escapeMarkdown(remark.Name), escapeMarkdown(remark.Text))
		}
		text.WriteString("\n<details><summary>The candidate's run</summary>\n\n")
	} else {
		text.WriteString("### iobound\n\n")
	}
	text.WriteString(escapeMarkdown(markdownVerdict(r)) + "\n\n")
	rows := [][]string{{"rate", "img/s", "of"}}
	for _, stage := range allRates(r) {
		rows = append(rows, []string{stage.name, strings.TrimSpace(human.Number(stage.rate.ImagesPerSec) + " " + margin(stage.rate)), stage.rate.Basis + ": " + stage.detail})
	}
	table(rows)
	about := slices.Concat(logFacts(r), clusterFacts(r), withText([]fact{{"Data", dataLine(r.Dataset)}, {"Read as", r.Dataset.Understood}, {"Machine", machineLine(r)}}))
	if r.Trace != nil {
		about = jobFacts(r)
	}
	if r.Trace != nil && r.Loader.Steps != nil {
		rows = [][]string{{"step", "per image", "share", "where"}}
		for _, step := range stepViews(r.Loader.Steps, shownSteps) {
			rows = append(rows, []string{step.Name, step.Time, human.Percent(step.Share), step.Note})
		}
		table(rows)
	}
	for _, f := range about {
		fmt.Fprintf(&text, "- %s: %s\n", capitalised(f.Name), escapeMarkdown(f.Text))
	}
	for _, warning := range r.Warnings[:min(len(r.Warnings), shownWarnings)] {
		text.WriteString("- Warning: " + escapeMarkdown(warning) + "\n")
	}
	if r.Guard != nil {
		text.WriteString("\n</details>\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}
